//! Reading an operation's input. What it does not know is refused, since a misspelt filter would take every event.

use axum::extract::Request;
use http::Uri;
use landfall_admin::{Error, Result};
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

const LARGEST_BODY: usize = 64 * 1024;
const DEFAULT_LIMIT: usize = 50;
const LARGEST_LIMIT: usize = 1000;

/// No input.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Nothing {}

/// How many rows a page has at most.
#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(try_from = "usize")]
#[schemars(with = "usize", extend("minimum" = 1, "maximum" = LARGEST_LIMIT))]
pub struct Limit(pub usize);

impl Default for Limit {
    fn default() -> Self {
        Self(DEFAULT_LIMIT)
    }
}

impl TryFrom<usize> for Limit {
    type Error = String;

    fn try_from(limit: usize) -> Result<Self, String> {
        (1..=LARGEST_LIMIT)
            .contains(&limit)
            .then_some(Self(limit))
            .ok_or(format!("limit must be from 1 to {LARGEST_LIMIT}"))
    }
}

/// Which page of a list.
#[derive(Deserialize, JsonSchema)]
pub struct Paging {
    /// The `next` of the page before.
    pub cursor: Option<String>,
    /// At most this many, or else 50.
    #[serde(default)]
    pub limit: Limit,
}

/// How the document describes the value called `name` in `path`.
pub fn in_path(path: &str, name: &str) -> Value {
    let description = match name {
        "source" => "The source's name.",
        "id" if path.starts_with("/events") => {
            "The provider's id for the event, or its `hash`. Only the hash is safe if the id has a slash."
        }
        "id" => "The job's id.",
        _ => "Its name in the configuration.",
    };
    json!({"name": name, "in": "path", "required": true, "description": description, "schema": {"type": "string", "minLength": 1}})
}

/// The parameters of a query, from the schema of the type that it is read into.
pub struct Query {
    properties: Map<String, Value>,
    required: Vec<Value>,
}

impl Query {
    pub fn of<T: JsonSchema>() -> Self {
        let settings = SchemaSettings::draft2020_12().with(|it| it.inline_subschemas = true);
        let schema = settings.into_generator().into_root_schema_for::<T>().to_value();
        let mut properties = schema["properties"].as_object().cloned().unwrap_or_default();
        properties.values_mut().for_each(remove_null);
        Self { properties, required: schema["required"].as_array().cloned().unwrap_or_default() }
    }

    pub fn needs_any(&self) -> bool {
        !self.required.is_empty()
    }

    pub fn parameters(&self) -> impl Iterator<Item = Value> {
        self.properties.iter().map(|(name, schema)| {
            let required = self.required.contains(&json!(name));
            json!({"name": name, "in": "query", "required": required, "description": schema["description"], "schema": schema})
        })
    }

    pub fn read<T: DeserializeOwned>(&self, uri: &Uri) -> Result<T> {
        let mut object = Map::new();
        for (name, text) in url::form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes()) {
            let unknown = || {
                Error::Refused(landfall_config::unknown("parameter", &name, self.properties.keys().map(String::as_str)))
            };
            let value = match self.properties.get(&*name).ok_or_else(unknown)?["type"].as_str() {
                Some("array") => {
                    let earlier = object.remove(&*name).and_then(|it| it.as_array().cloned()).unwrap_or_default();
                    earlier.into_iter().chain([json!(text)]).collect()
                }
                Some("integer") => {
                    text.parse::<u32>().map_err(|_| Error::Refused(format!("{name} must be a whole number")))?.into()
                }
                _ => json!(text),
            };
            if object.insert(name.to_string(), value).is_some() {
                return Err(Error::Refused(format!("{name} is given twice")));
            }
        }
        serde_json::from_value(object.into()).map_err(|error| Error::Refused(error.to_string()))
    }
}

/// A query has no null. What is optional is left out.
fn remove_null(schema: &mut Value) {
    if let Some([only, _]) =
        schema["anyOf"].as_array().map(Vec::as_slice).filter(|all| all.last().is_some_and(|it| it["type"] == "null"))
    {
        let mut only = only.clone();
        only["description"] = schema["description"].take();
        *schema = only;
    } else if let Some(first) = schema["type"].as_array().and_then(|types| types.first()).cloned() {
        schema["type"] = first;
    }
}

/// An empty body counts as `{}`.
pub async fn read_body<T: DeserializeOwned>(request: Request) -> Result<T> {
    if request.uri().query().is_some_and(|query| !query.is_empty()) {
        return Err(Error::Refused("a POST takes its input as JSON in its body, and none in its query".into()));
    }
    let body = axum::body::to_bytes(request.into_body(), LARGEST_BODY).await;
    let body = body.map_err(|_| Error::Refused(format!("the body is cut off, or larger than {LARGEST_BODY} bytes")))?;
    let invalid = |error: serde_json::Error| Error::Refused(format!("the body is not valid: {error}"));
    // Serde would also take an array for a struct.
    let object: Map<_, _> =
        if body.is_empty() { Map::new() } else { serde_json::from_slice(&body).map_err(invalid)? };
    serde_json::from_value(object.into()).map_err(invalid)
}
