//! From a typed handler to its route, and to its part of the OpenAPI document.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::Router;
use axum::extract::rejection::RawPathParamsRejection;
use axum::extract::{RawPathParams, Request};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodFilter, MethodRouter, any, get};
use http::header::CONTENT_TYPE;
use http::{Method, StatusCode};
use landfall_admin::{Error, Result};
use landfall_gateway::heartbeat::VERSION;
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::input;
use crate::exports::Download;
use crate::problem::{self, Problem};
use crate::site::{Console, Site};

const BASE: &str = "/api/v1";
const JSON: &str = "application/json";
const PROBLEMS: [(StatusCode, &str); 6] = [
    (StatusCode::BAD_REQUEST, "The request is not valid, or cannot be carried out as things stand"),
    (StatusCode::UNAUTHORIZED, "There is no valid token"),
    (StatusCode::FORBIDDEN, "The token gives no right to this"),
    (StatusCode::NOT_FOUND, "What is named does not exist"),
    (StatusCode::INTERNAL_SERVER_ERROR, "The table, the bucket or another service has failed"),
    (StatusCode::SERVICE_UNAVAILABLE, "The issuer cannot be reached"),
];

/// What a handler answers with.
pub trait Reply: Send + 'static {
    /// Its status, and what the document has under `content`.
    fn describe(schemas: &mut SchemaGenerator) -> (StatusCode, Value);
    fn respond(self) -> Response;
}

/// A value, with the status `STATUS`.
pub struct Json<T, const STATUS: u16 = 200>(pub T);

impl<T: Serialize + JsonSchema + Send + 'static, const STATUS: u16> Reply for Json<T, STATUS> {
    fn describe(schemas: &mut SchemaGenerator) -> (StatusCode, Value) {
        (StatusCode::from_u16(STATUS).unwrap_or_default(), json!({JSON: {"schema": schemas.subschema_for::<T>()}}))
    }

    fn respond(self) -> Response {
        match serde_json::to_string(&self.0) {
            Ok(text) => {
                (StatusCode::from_u16(STATUS).unwrap_or_default(), [(CONTENT_TYPE, JSON)], text).into_response()
            }
            Err(error) => problem::answer(StatusCode::INTERNAL_SERVER_ERROR, error.to_string()),
        }
    }
}

impl Reply for Download {
    fn describe(_: &mut SchemaGenerator) -> (StatusCode, Value) {
        (StatusCode::OK, json!({Self::MEDIA_TYPE: {}}))
    }

    fn respond(self) -> Response {
        self.into_response()
    }
}

pub struct Operations {
    routes: BTreeMap<&'static str, MethodRouter<Arc<Site>>>,
    paths: Map<String, Value>,
    inputs: SchemaGenerator,
    outputs: SchemaGenerator,
}

impl Default for Operations {
    fn default() -> Self {
        let settings = || SchemaSettings::draft2020_12().with(|it| it.definitions_path = "/components/schemas".into());
        let (inputs, outputs) =
            (settings().for_deserialize().into_generator(), settings().for_serialize().into_generator());
        Self { routes: BTreeMap::new(), paths: Map::new(), inputs, outputs }
    }
}

impl Operations {
    /// The handler gets the `N` values of its `path`, and an input from the query of a GET or the body of a POST.
    pub fn add<const N: usize, Input, Output, Work>(
        &mut self,
        method: &Method,
        path: &'static str,
        id: &str,
        summary: &str,
        handler: fn(Console, [String; N], Input) -> Work,
    ) where
        Input: DeserializeOwned + JsonSchema + Send + 'static,
        Output: Reply,
        Work: Future<Output = Result<Output>> + Send + 'static,
    {
        let names = path.split('/').filter_map(|part| part.strip_prefix('{')?.strip_suffix('}'));
        let mut parameters: Vec<_> = names.map(|name| input::in_path(path, name)).collect();
        let (is_get, query) = (method == Method::GET, Arc::new(input::Query::of::<Input>()));
        let (status, content) = Output::describe(&mut self.outputs);
        let mut operation = json!({"operationId": id, "summary": summary, "responses": {}});
        operation["responses"][status.as_str()] = json!({"description": "Done", "content": content});
        for (status, _) in PROBLEMS {
            operation["responses"][status.as_str()] =
                json!({"$ref": format!("#/components/responses/{}", status.as_str())});
        }
        if is_get {
            parameters.extend(query.parameters());
        } else {
            let content = json!({JSON: {"schema": self.inputs.subschema_for::<Input>()}});
            operation["requestBody"] = json!({"required": query.needs_any(), "content": content});
            operation["description"] = "Only for an operator.".into();
        }
        operation["parameters"] = parameters.into();
        self.paths.entry(format!("{BASE}{path}")).or_insert(json!({}))[method.as_str().to_lowercase()] = operation;

        let answer = move |console: Console,
                           values: Result<RawPathParams, RawPathParamsRejection>,
                           request: Request| {
            let query = query.clone();
            async move {
                let result = async {
                    let values = values.map_err(|why| Error::Refused(why.body_text()))?;
                    let mut values = values.iter().map(|(_, value)| value.to_owned()).collect::<Vec<_>>().into_iter();
                    let input = if is_get { query.read(request.uri())? } else { input::read_body(request).await? };
                    handler(console, std::array::from_fn(|_| values.next().unwrap_or_default()), input).await
                };
                result
                    .await
                    .map_or_else(|error| problem::answer(problem::status_of(&error), error.to_string()), Reply::respond)
            }
        };
        let route = self.routes.remove(path).unwrap_or_default();
        self.routes.insert(path, route.on(if is_get { MethodFilter::GET } else { MethodFilter::POST }, answer));
    }

    pub fn document(&mut self) -> Value {
        let problem = json!({problem::MEDIA_TYPE: {"schema": self.outputs.subschema_for::<Problem>()}});
        let response = |(status, text): (StatusCode, _)| {
            (status.as_str().into(), json!({"description": text, "content": problem}))
        };
        let schemas = self.inputs.definitions().clone().into_iter().chain(self.outputs.definitions().clone());
        json!({
            "openapi": "3.1.0",
            "info": {"title": "Landfall", "version": VERSION, "description": "All that the console can do."},
            "security": [{"token": []}],
            "paths": self.paths,
            "components": {
                "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
                "responses": PROBLEMS.map(response).into_iter().collect::<Map<_, _>>(),
                "schemas": schemas.collect::<Map<_, _>>(),
            },
        })
    }

    pub fn into_router(mut self) -> Router<Arc<Site>> {
        let document = bytes::Bytes::from(self.document().to_string());
        self.routes.insert("/openapi.json", get(async move || ([(CONTENT_TYPE, JSON)], document.clone())));
        let unknown = any(async || {
            problem::answer(StatusCode::NOT_FOUND, format!("There is no such path; see {BASE}/openapi.json."))
        });
        let wrong_method = async || problem::answer(StatusCode::METHOD_NOT_ALLOWED, "This path takes another method.");
        let add = |router: Router<_>, (path, route): (_, MethodRouter<_>)| {
            router.route(&format!("{BASE}{path}"), route.fallback(wrong_method))
        };
        self.routes.into_iter().fold(Router::new().route("/api/{*rest}", unknown), add)
    }
}
