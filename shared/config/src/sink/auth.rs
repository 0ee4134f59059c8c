//! An HTTP destination's `auth`.

use landfall_core::address;
use landfall_deploy::plan::{Grant, Resource};
use serde::Deserialize;
use toml::Spanned;
use url::Url;

use super::keys::{Keys, region};
use crate::error::{Mistake, unknown};

/// The action that a signed POST to each service needs.
const ACTIONS: [(&str, &str); 5] = [
    ("appsync", "appsync:GraphQL"),
    ("es", "es:ESHttpPost"),
    ("execute-api", "execute-api:Invoke"),
    ("lambda", "lambda:InvokeFunctionUrl"),
    ("vpc-lattice-svcs", "vpc-lattice-svcs:Invoke"),
];

/// How a request says who sends it, beside its Standard Webhooks signature.
#[derive(Clone)]
pub enum AuthConfig {
    /// With a bearer token.
    OAuth2(OAuth2Config),
    /// As the processor's role.
    SigV4(SigV4Config),
}

/// The client credentials grant.
#[derive(Clone)]
pub struct OAuth2Config {
    /// Where tokens are asked for.
    pub token_url: Url,
    /// Who asks.
    pub client_id: String,
    /// The `scope` that is asked for.
    pub scope: Option<String>,
    /// The `audience`, which some servers need.
    pub audience: Option<String>,
    /// Where the client's id and secret go.
    pub credentials: CredentialsIn,
}

/// Where a token request has the client's id and secret.
#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum CredentialsIn {
    /// In `Authorization: Basic`, which every server must take.
    #[default]
    Header,
    /// In the form.
    Body,
}

/// AWS Signature Version 4.
#[derive(Clone)]
pub struct SigV4Config {
    /// The service's signing name, such as `execute-api`.
    pub service: String,
    /// Its region.
    pub region: String,
    /// What the processor's role is allowed to call. With none, that must allow the role itself.
    resources: Vec<Resource>,
}

#[derive(Deserialize)]
#[serde(expecting = "a table such as { type = \"oauth2\", token_url = \"…\", client_id = \"…\" }")]
struct Kind {
    #[serde(rename = "type")]
    name: Spanned<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RawOAuth2 {
    #[serde(rename = "type")]
    _kind: String,
    token_url: Spanned<String>,
    client_id: String,
    scope: Option<String>,
    audience: Option<String>,
    #[serde(default)]
    credentials: CredentialsIn,
    client_secret: Option<Spanned<toml::Value>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RawSigV4 {
    #[serde(rename = "type")]
    _kind: String,
    service: Spanned<String>,
    region: Spanned<String>,
    resource: Option<Spanned<String>>,
}

pub(super) fn read(keys: &Keys<'_>, url: &Url, allow_private: bool) -> Result<Option<AuthConfig>, Mistake> {
    // That is how an environment lifts the base's.
    if keys.table.get("auth").is_some_and(|value| value.get_ref().as_bool() == Some(false)) {
        return Ok(None);
    }
    let Some(Kind { name }) = keys.get("auth")?.map(Spanned::into_inner) else { return Ok(None) };
    if !url.username().is_empty() || url.password().is_some() {
        return Err(Mistake::at(&name, "auth and the login in url would both set Authorization; keep one"));
    }
    match name.get_ref().trim() {
        "oauth2" => keys.get("auth")?.map(|raw| oauth2(raw.into_inner(), allow_private)).transpose(),
        "sigv4" => keys.get("auth")?.map(|raw| sigv4(raw.into_inner(), url)).transpose(),
        other => Err(Mistake::at(&name, unknown("type of auth", other, ["oauth2", "sigv4"].into_iter()))),
    }
}

fn oauth2(raw: RawOAuth2, allow_private: bool) -> Result<AuthConfig, Mistake> {
    if let Some(secret) = &raw.client_secret {
        return Err(Mistake::at(
            secret,
            "a secret does not go in this file; the command `destinations auth` stores it",
        ));
    }
    let token_url = address::parse(raw.token_url.get_ref(), allow_private)
        .map_err(|problem| Mistake::at(&raw.token_url, format!("token_{problem}")))?;
    let RawOAuth2 { client_id, scope, audience, credentials, .. } = raw;
    Ok(AuthConfig::OAuth2(OAuth2Config { token_url, client_id: client_id.trim().into(), scope, audience, credentials }))
}

fn sigv4(raw: RawSigV4, url: &Url) -> Result<AuthConfig, Mistake> {
    let service = raw.service.get_ref().trim();
    if service.is_empty() || !service.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-') {
        return Err(Mistake::at(&raw.service, "service must be a signing name, such as \"execute-api\" or \"lambda\""));
    }
    let region = region(&raw.region)?;
    let resources = match &raw.resource {
        Some(written) if action(service).is_none() => {
            let known = ACTIONS.map(|(service, _)| service).join(", ");
            return Err(Mistake::at(written, format!("resource is only for the services {known}")));
        }
        Some(written) => {
            let arn = written.get_ref().trim();
            if !is_plain(&arn.replace('*', ""))
                || !arn.starts_with("arn:")
                || arn.split(':').nth(2).is_none_or(|it| !service.starts_with(it))
            {
                return Err(Mistake::at(
                    written,
                    format!("resource must be the ARN of what url leads to in {service}"),
                ));
            }
            vec![Resource::Arn(arn.into())]
        }
        None if service == "execute-api" => api_routes(url, region).unwrap_or_default(),
        None => Vec::new(),
    };
    Ok(AuthConfig::SigV4(SigV4Config { service: service.into(), region: region.into(), resources }))
}

fn action(service: &str) -> Option<&'static str> {
    ACTIONS.iter().find(|(known, _)| *known == service).map(|(_, action)| *action)
}

/// Whether IAM, SAM and Terraform all read `text` as itself.
fn is_plain(text: &str) -> bool {
    text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.:/$".contains(c))
}

/// POSTs to the URL's path and below it. The URL does not say whether that path starts with a stage.
fn api_routes(url: &Url, region: &str) -> Option<Vec<Resource>> {
    let (api, _) = url.host_str()?.split_once(&format!(".execute-api.{region}.amazonaws.com"))?;
    // The host of a private API may have its VPC endpoint after the id.
    let (api, path) = (api.split('-').next()?, Some(url.path().trim_matches('/')).filter(|path| is_plain(path))?);
    let (stage, below) = path.split_once('/').unwrap_or((path, ""));
    let routes = [("$default", path)].into_iter().chain((!stage.is_empty()).then_some((stage, below)));
    let routes = routes.flat_map(|(stage, path)| match path {
        "" => vec![format!("{stage}/POST/*")],
        _ => vec![format!("{stage}/POST/{path}"), format!("{stage}/POST/{path}/*")],
    });
    Some(routes.map(|route| Resource::InPartition(format!("execute-api:{region}:*:{api}/{route}"))).collect())
}

impl AuthConfig {
    /// Its `type`.
    pub fn kind(&self) -> &'static str {
        if let Self::OAuth2(_) = self { "oauth2" } else { "sigv4" }
    }

    pub(super) fn grants(&self) -> Vec<Grant> {
        let Self::SigV4(SigV4Config { service, resources, .. }) = self else { return Vec::new() };
        let Some(action) = action(service).filter(|_| !resources.is_empty()) else { return Vec::new() };
        let through_url = Grant { via_function_url: true, ..Grant::new(&["lambda:InvokeFunction"], resources.clone()) };
        [Grant::new(&[action], resources.clone())]
            .into_iter()
            .chain((service == "lambda").then_some(through_url))
            .collect()
    }

    pub(super) fn warning(&self) -> Option<String> {
        let Self::SigV4(SigV4Config { service, resources, .. }) = self else { return None };
        let fix = if action(service).is_some() { "add its ARN to auth as resource, or " } else { "" };
        resources.is_empty().then(|| {
            format!(
                "url does not say what to allow the processor's role; {fix}allow that role in the target's own policy"
            )
        })
    }
}
