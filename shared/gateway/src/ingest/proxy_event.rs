//! The event that an HTTP API or a Function URL makes of a request (payload format 2.0).
//!
//! `lambda_http` panics on an odd query or body and fails on an odd header, and strangers choose those.

use std::collections::BTreeMap;
use std::net::IpAddr;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::{HeaderName, HeaderValue, Method};
use jiff::Timestamp;
use landfall_providers::Request;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Problem;

const HOST: &str = "example.execute-api.us-east-1.amazonaws.com";

/// The parts of the event that matter.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ProxyEvent {
    raw_path: Option<String>,
    raw_query_string: Option<String>,
    headers: Option<BTreeMap<String, String>>,
    body: Option<String>,
    is_base64_encoded: Option<bool>,
    request_context: RequestContext,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct RequestContext {
    domain_name: Option<String>,
    http: Http,
    time_epoch: Option<i64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Http {
    method: String,
    source_ip: Option<String>,
}

impl ProxyEvent {
    /// The source that the path names, if it is of the form `…/webhooks/<source>`.
    pub fn named_source(&self) -> Option<&str> {
        self.raw_path.as_deref()?.trim_end_matches('/').rsplit_once("/webhooks/").map(|(_, name)| name)
    }

    /// Its method.
    pub fn method(&self) -> Result<Method, Problem> {
        self.request_context.http.method.parse().map_err(|_| Problem::WrongMethod)
    }

    /// The address that AWS took the connection from.
    pub fn address(&self) -> Option<IpAddr> {
        self.request_context.http.source_ip.as_ref()?.parse().ok()
    }

    /// The request as it was sent. It counts as received `now` only if the event has no time.
    pub fn into_request(self, now: Timestamp) -> Result<Request, Problem> {
        let (method, text) = (self.method()?, self.body.unwrap_or_default());
        let body = match self.is_base64_encoded {
            Some(true) => {
                BASE64_STANDARD.decode(text).map_err(|_| Problem::Unreadable("the body is not base64".into()))?
            }
            _ => text.into_bytes(),
        };
        let header = |(name, value): (String, String)| {
            Some((HeaderName::try_from(name).ok()?, HeaderValue::from_bytes(value.as_bytes()).ok()?))
        };
        let received = self.request_context.time_epoch.and_then(|time| Timestamp::from_millisecond(time).ok());
        // AWS sets this itself. A sender can put any name in a forwarding header.
        let host = self.request_context.domain_name.or_else(|| self.headers.as_ref()?.get("host").cloned());
        Ok(Request {
            url: format!("https://{}{}", host.unwrap_or_default(), self.raw_path.unwrap_or_default()),
            query: self.raw_query_string.unwrap_or_default(),
            method,
            headers: self.headers.into_iter().flatten().filter_map(header).take(MAX_HEADERS).collect(),
            body: body.into(),
            received: received.unwrap_or(now),
        })
    }

    /// The URL that a [captured](ProxyEvent::capture) request to `source` came to.
    pub fn captured_url(source: &str) -> String {
        format!("https://{HOST}/webhooks/{source}")
    }

    /// The event that an HTTP API would make of `request` to `source`.
    pub fn capture(source: &str, request: &Request) -> Value {
        let path = format!("/webhooks/{source}");
        let mut headers = json!({"host": HOST, "content-length": request.body.len().to_string()});
        for (name, value) in &request.headers {
            headers[name.as_str()] = String::from_utf8_lossy(value.as_bytes()).into();
        }
        let text = str::from_utf8(&request.body);
        json!({
            "version": "2.0",
            "routeKey": format!("ANY {path}"),
            "rawPath": path,
            "rawQueryString": request.query,
            "headers": headers,
            "requestContext": {
                "accountId": "123456789012",
                "apiId": "example",
                "domainName": HOST,
                "domainPrefix": "example",
                "http": {
                    "method": request.method.as_str(),
                    "path": path,
                    "protocol": "HTTP/1.1",
                    "sourceIp": "192.0.2.1",
                    "userAgent": headers["user-agent"].as_str().unwrap_or_default(),
                },
                "requestId": "example",
                "routeKey": format!("ANY {path}"),
                "stage": "$default",
                "time": request.received.strftime("%d/%b/%Y:%T +0000").to_string(),
                "timeEpoch": request.received.as_millisecond(),
            },
            "body": text.map_or_else(|_| BASE64_STANDARD.encode(&request.body), Into::into),
            "isBase64Encoded": text.is_err(),
        })
    }
}

/// A `HeaderMap` panics when it is full. No front door passes this many.
const MAX_HEADERS: usize = 10_000;
