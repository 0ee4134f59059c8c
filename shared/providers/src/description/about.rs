//! What a description has for people, and for samples.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Verb;
use crate::Locator;

/// What only a provider's documents can say.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct About {
    /// The name as its owner writes it.
    pub(crate) title: String,
    pub(crate) category: Category,
    /// What to do at the provider, between getting the URL and storing the secret.
    #[serde(default)]
    pub(crate) setup: Vec<String>,
    /// Where its scheme was read.
    #[serde(default)]
    pub(crate) sources: Vec<String>,
    #[serde(default)]
    pub(crate) evidence: Evidence,
    /// The scheme that it only sends under its own name.
    pub(crate) resells: Option<String>,
    pub(crate) secret: String,
    pub(crate) retries: String,
    #[serde(default)]
    pub(crate) published_vector: bool,
    /// The provider's own Python package, if the tests use it.
    pub(crate) sdk: Option<String>,
    /// What its order leaves open, or why it has none.
    #[serde(default)]
    pub(crate) order: String,
    /// The `keys` that an owner is likely to want.
    #[serde(default)]
    pub(crate) keys: BTreeMap<String, Locator>,
    pub(crate) note: Option<String>,
}

/// What a provider does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs, reason = "each has its heading")]
pub enum Category {
    Payments,
    Banking,
    Commerce,
    Identity,
    Messaging,
    #[default]
    Developer,
    Work,
}

impl Category {
    /// What stands above its providers in a list.
    pub fn heading(self) -> &'static str {
        match self {
            Self::Payments => "Payments and billing",
            Self::Banking => "Banking and finance",
            Self::Commerce => "Commerce and shipping",
            Self::Identity => "Identity and fraud",
            Self::Messaging => "Messaging and email",
            Self::Developer => "Developer tools and AI",
            Self::Work => "Work and CRM",
        }
    }
}

/// What a scheme was read in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Evidence {
    /// The provider's own documents or code.
    Provider,
    /// Two implementations by others, which agree.
    #[default]
    Independent,
}

impl About {
    pub fn custom() -> Self {
        Self {
            secret: "the secret, token, user:password or public key that its signature names".into(),
            ..Self::default()
        }
    }
}

/// Its texts are templates, whose placeholders `Draft::value` lists.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Sample {
    pub(crate) types: Vec<String>,
    pub(crate) method: Verb,
    pub(crate) query: String,
    pub(crate) is_form: bool,
    pub(crate) headers: BTreeMap<String, String>,
    /// Its line breaks and indentation are not sent.
    pub(crate) body: String,
    /// A document that the body or a header holds as `{payload}`, `{payload:base64}` or `{payload:jwt}`.
    pub(crate) payload: String,
}
