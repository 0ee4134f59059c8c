//! Reading the answers of Hookdeck's API, in the shape of any of its versions. No error quotes a value.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::error::{refuse, require};
use crate::{Error, Result};

/// The keys under which the API gives a secret.
const SECRET_KEYS: [&str; 9] = [
    "api_key",
    "client_secret",
    "password",
    "refresh_token",
    "secret_access_key",
    "service_account_key",
    "signing_secret",
    "token",
    "webhook_secret_key",
];
/// A shorter secret could be in a text by chance.
const SHORTEST_SECRET: usize = 8;

/// What some files of Hookdeck's JSON hold.
#[derive(Default)]
pub struct Export {
    pub(super) connections: Vec<Value>,
    /// Sources, destinations and transformations that were fetched by themselves, by their ids.
    others: BTreeMap<String, Value>,
    /// For each page of connections, whether another follows it.
    pages: Vec<bool>,
    secrets: Vec<String>,
}

impl Export {
    /// Adds the file called `name`, which has lists, pages of lists or single objects.
    pub fn add(&mut self, name: &str, bytes: &[u8]) -> Result<()> {
        let text =
            str::from_utf8(bytes).map_err(|_| Error::Refused(format!("{name} is not UTF-8; save it as that")))?;
        let text = text.trim_start_matches('\u{feff}');
        require!(!text.trim().is_empty(), "{name} is empty");
        for document in serde_json::Deserializer::from_str(text).into_iter::<Value>() {
            self.take(name, document.map_err(|error| Error::Refused(format!("{name} is not JSON: {error}")))?)?;
        }
        Ok(())
    }

    fn take(&mut self, name: &str, mut value: Value) -> Result<()> {
        if let Value::Array(items) = value {
            return items.into_iter().try_for_each(|item| self.take(name, item));
        }
        if value["models"].is_array() {
            // The empty page at a list's end does not say which list that is.
            if value["models"].get(0).is_none_or(is_connection) {
                self.pages.push(value["pagination"]["next"].is_string());
            }
            return self.take(name, value["models"].take());
        }
        self.note_secrets(&value);
        match value["id"].as_str().map(String::from) {
            Some(id) if is_connection(&value) => {
                self.connections.retain(|known| known["id"] != id);
                self.connections.push(value);
            }
            Some(id) if ["src_", "des_", "trs_"].iter().any(|kind| id.starts_with(kind)) => {
                // A list leaves out the details that one object's own answer has.
                let has_details = |it: &Value| Auth::of(it).details.as_object().is_some_and(|it| !it.is_empty());
                if has_details(&value) || !self.others.get(&id).is_some_and(has_details) {
                    self.others.insert(id, value);
                }
            }
            _ => refuse!(
                "{name} has something that is no connection, source, destination or transformation of Hookdeck's. If it \
                 is an error from the API, check the key and fetch it again: see docs/guides/hookdeck.md"
            ),
        }
        Ok(())
    }

    fn note_secrets(&mut self, model: &Value) {
        for details in [model, &model["source"], &model["destination"]].map(|it| Auth::of(it).details) {
            let secrets = SECRET_KEYS.iter().filter_map(|key| details[key].as_str());
            self.secrets.extend(secrets.filter(|secret| secret.len() >= SHORTEST_SECRET).map(String::from));
        }
    }

    /// Whether the last page of connections is missing.
    pub(super) fn is_cut_short(&self) -> bool {
        !self.pages.is_empty() && self.pages.iter().all(|has_next| *has_next)
    }

    /// Whether `text` has a secret of some source or destination.
    pub(super) fn reveals(&self, text: &str) -> bool {
        self.secrets.iter().any(|secret| text.contains(secret))
    }

    pub(super) fn find(&self, id: &Value) -> Option<&Value> {
        self.others.get(id.as_str()?)
    }

    /// The fullest copy of a connection's `source` or `destination`.
    pub(super) fn part<'a>(&'a self, connection: &'a Value, part: &str) -> &'a Value {
        self.find(&connection[part]["id"]).unwrap_or(&connection[part])
    }
}

fn is_connection(value: &Value) -> bool {
    value["source"]["id"].is_string() && value["destination"]["id"].is_string()
}

/// Whether it is from the API of 2024, which has no `config`.
pub(super) fn is_old(model: &Value) -> bool {
    model["config"].is_null()
}

/// The settings of a source or a destination.
pub(super) fn settings(model: &Value) -> &Value {
    if is_old(model) { model } else { &model["config"] }
}

/// The name of anything, or else its id.
pub(super) fn name_of(model: &Value) -> &str {
    model["name"].as_str().or(model["id"].as_str()).unwrap_or_default()
}

/// How a source verifies requests, or a destination says who sends them.
pub(super) struct Auth<'a> {
    /// In upper case.
    pub kind: Option<String>,
    pub details: &'a Value,
}

impl<'a> Auth<'a> {
    pub fn of(model: &'a Value) -> Self {
        let (kind, details) = match (&model["verification"], &model["auth_method"]) {
            (old @ Value::Object(_), _) => (&old["type"], &old["configs"]),
            (_, old @ Value::Object(_)) => (&old["type"], &old["config"]),
            _ => (&model["config"]["auth_type"], &model["config"]["auth"]),
        };
        Self { kind: kind.as_str().map(str::to_uppercase), details }
    }

    pub fn detail(&self, key: &str) -> Option<&'a str> {
        self.details[key].as_str().filter(|text| !text.is_empty())
    }
}

/// What to do about details that a list of connections leaves out.
pub(super) fn fetch_details(kind: &str, model: &Value) -> String {
    let include = if is_old(model) && kind == "sources" { "verification.configs" } else { "config.auth" };
    format!("add the answer of GET /{kind}/{}?include={include} to the files", model["id"].as_str().unwrap_or_default())
}
