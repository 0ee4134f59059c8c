//! What an owner should know about a provider. All that the engine's data can say comes from there.

use std::collections::BTreeSet;

use http::HeaderName;
use serde::Serialize;

use crate::description::{Aspect, KeyOrigin, Piece, UrlRule};
use crate::field::Field;
use crate::{Category, Evidence, Locator, OUR_HEADERS, Provider, Scheme};

const UNCHECKED: &str = "docs only";

/// A provider, for people.
#[derive(Debug, Serialize)]
pub struct Facts {
    /// Its name in `landfall.toml`.
    pub name: &'static str,
    /// Its name as its owner writes it.
    pub title: String,
    /// What it does.
    pub category: Category,
    /// What to do at the provider, given the source's URL.
    pub setup: Vec<String>,
    /// Where its public keys come from, unless the owner gives one.
    pub keys: Option<String>,
    /// Whether a source for its sandbox needs `sandbox = true`.
    pub has_sandbox: bool,
    /// Where the owner finds the secret.
    pub secret: String,
    /// The header that holds the signature, unless that is in the body.
    pub signature_header: Option<String>,
    /// What the signature covers.
    pub signed: String,
    /// Where the id comes from.
    pub id: String,
    /// Whether a change to the id breaks the signature: yes, no, or in some cases.
    pub id_signed: &'static str,
    /// What tells apart events that share an id.
    pub distinct: Vec<String>,
    /// For how many seconds the provider waits for an answer, up to ten.
    pub deadline_seconds: u64,
    /// Where the type comes from.
    #[serde(rename = "type")]
    pub event_type: String,
    /// Its order, as `landfall.toml` would have it.
    pub order: Option<String>,
    /// What that order leaves open, or why there is none.
    pub order_note: String,
    /// The `keys` that an owner is likely to want, as `landfall.toml` would have them.
    pub suggested_keys: Option<String>,
    /// Its own headers that destinations get.
    pub headers: Vec<String>,
    /// For how long a captured request verifies.
    pub replays: String,
    /// Whether and how the provider retries.
    pub retries: String,
    /// What may differ between the attempts of one event.
    pub retries_change: Vec<String>,
    /// The least retention.
    pub horizon_days: u32,
    /// How the scheme was checked.
    pub checked: String,
    /// What the scheme was read in.
    pub evidence: Evidence,
    /// Those documents or programs.
    pub sources: Vec<String>,
    /// The scheme that it only sends under its own name.
    pub resells: Option<String>,
    /// What else to know.
    pub note: Option<String>,
    /// The types that `landfall send` has a sample for.
    pub samples: Vec<String>,
}

impl Facts {
    /// Whether it has met a signature that Landfall did not make, or a verifier that is not Landfall's.
    pub fn is_checked(&self) -> bool {
        self.checked != UNCHECKED
    }
}

fn aspect_name(aspect: &Aspect) -> String {
    match aspect {
        Aspect::Body | Aspect::Field(Field::Body | Field::Hash(_)) => "raw:body".into(),
        Aspect::Query => "raw:query".into(),
        Aspect::Field(field) => field.to_string(),
    }
}

fn key_origin(origin: &KeyOrigin) -> String {
    match origin {
        KeyOrigin::List(_) => "built in".into(),
        KeyOrigin::Jwks(None) => "fetched from the source's keys_url".into(),
        KeyOrigin::Jwks(Some(url)) => format!("fetched from {}", url.text()),
        KeyOrigin::Api(api) => format!("fetched from {}", api.url.text()),
        KeyOrigin::Certificate { urls, .. } => {
            format!("fetched from {}", urls.iter().map(|url| url.text()).collect::<Vec<_>>().join(" or "))
        }
        KeyOrigin::Chain(authority) => format!("in each request, under the root {}", authority.root.common_name),
    }
}

impl Provider {
    /// What to do at the provider, given the source's URL.
    pub fn setup(&self) -> &[String] {
        &self.about.setup
    }

    /// Where the owner finds the secret.
    pub fn secret_help(&self) -> &str {
        &self.about.secret
    }

    /// The `keys` that an owner is likely to want, as `landfall.toml` would have them.
    pub fn suggested_keys(&self) -> Option<String> {
        let keys: Vec<_> = self.about.keys.iter().map(|(name, place)| format!("{name} = \"{place}\"")).collect();
        (!keys.is_empty()).then(|| format!("keys = {{ {} }}", keys.join(", ")))
    }

    /// What is unusual about it.
    pub fn note(&self) -> Option<&str> {
        self.about.note.as_deref()
    }

    /// What an owner should know.
    pub fn facts(&self) -> Facts {
        let about = &self.about;
        let locators =
            |of: fn(&crate::Case) -> &Option<Locator>, rest| self.cases.iter().map(of).chain([rest]).flatten();
        let ids: Vec<_> = locators(|case| &case.id, &self.id).collect();
        let covered = self.schemes.iter().flat_map(|scheme| match ids.is_empty() {
            true => vec![scheme.covers(&Field::Body)],
            false => ids.iter().map(|id| id.preferred_fields().all(|field| scheme.covers(field))).collect(),
        });
        let mut covered: Vec<_> = covered.collect();
        // What an id falls back on counts too, unless the request cannot do without the first choice.
        let is_loose =
            |id: &&Locator| id.preferred_fields().all(Field::is_in_body) && !id.fields().all(Field::is_in_body);
        covered.extend(ids.iter().any(is_loose).then_some(false));
        let window = match self.tolerance().as_secs() {
            seconds if seconds % 3600 == 0 => format!("within {}h", seconds / 3600),
            _ => format!("within {}", humantime::format_duration(self.tolerance())),
        };
        let replays = |scheme: &Scheme| if scheme.timestamp.is_some() { window.clone() } else { "unbounded".into() };
        let checks = [
            about.published_vector.then(|| "published vector".to_owned()),
            about.sdk.as_ref().map(|package| format!("official SDK ({package})")),
        ];
        let checked = checks.into_iter().flatten().collect::<Vec<_>>().join(", ");
        let alternatives = |locators: Vec<&Locator>| {
            let mut texts: Vec<_> = locators.iter().map(ToString::to_string).collect();
            texts.dedup();
            texts.join(" | ")
        };
        Facts {
            name: self.name,
            title: about.title.clone(),
            category: about.category,
            setup: about.setup.clone(),
            keys: self.schemes[0].keys.as_ref().map(|keys| key_origin(&keys.origin)),
            has_sandbox: self.clone().use_sandbox().is_ok(),
            secret: about.secret.clone(),
            signature_header: match self.schemes[0].place.outermost() {
                Field::Header(name) => Some(self.spellings(name)[0].to_string()),
                _ => None,
            },
            signed: self.by_secret(|scheme| self.coverage(scheme)),
            id: if ids.is_empty() { "sha256:body".into() } else { alternatives(ids) },
            id_signed: match (covered.contains(&true), covered.contains(&false)) {
                (true, false) => "yes",
                (true, true) => "in some cases",
                (false, _) => "no",
            },
            distinct: self.distinct.iter().map(|distinct| aspect_name(&distinct.0)).collect(),
            deadline_seconds: self.deadline().as_secs(),
            event_type: alternatives(self.event_type.iter().collect()),
            order: self.order.as_ref().map(ToString::to_string),
            order_note: about.order.clone(),
            suggested_keys: self.suggested_keys(),
            headers: self.forwarded_headers(),
            replays: self.by_secret(replays),
            retries: about.retries.clone(),
            retries_change: {
                let of_cases = self.cases.iter().flat_map(|case| &case.retries_change);
                self.retries_change.iter().chain(of_cases).map(|volatile| volatile.0.to_string()).collect()
            },
            horizon_days: self.horizon_days,
            checked: if checked.is_empty() { UNCHECKED.into() } else { checked },
            evidence: about.evidence,
            sources: about.sources.clone(),
            resells: about.resells.clone(),
            note: about.note.clone(),
            samples: self.sample_types().into_iter().map(Into::into).collect(),
        }
    }

    fn forwarded_headers(&self) -> Vec<String> {
        let names = self.kept_header_names().map(HeaderName::as_str).chain(self.envelope.keys().map(String::as_str));
        let names: BTreeSet<_> = names.filter(|name| !OUR_HEADERS.contains(name)).collect();
        names.into_iter().map(Into::into).collect()
    }

    /// What holds for every scheme, or else for each kind of secret.
    fn by_secret(&self, say: impl Fn(&Scheme) -> String) -> String {
        let mut texts: Vec<_> = self.schemes.iter().map(|scheme| (say(scheme), scheme.for_secrets.first())).collect();
        texts.dedup_by(|later, earlier| later.0 == earlier.0);
        match &texts[..] {
            [(first, Some(prefix)), (other, None)] => format!("{first} with a {prefix} secret, else {other}"),
            _ => texts.swap_remove(0).0,
        }
    }

    fn coverage(&self, scheme: &Scheme) -> String {
        if scheme.is_bearer() {
            return "nothing".into();
        }
        if scheme.is_jwt() && scheme.place.is_in_body() {
            return "the event, which is a token".into();
        }
        let word = |piece: &Piece| match piece {
            Piece::Body | Piece::BodyHash(..) => "body".into(),
            Piece::Checksum => "the body's CRC-32".into(),
            Piece::Secret => if scheme.algorithm.is_public() { "account" } else { "secret" }.into(),
            Piece::Fields => match &scheme.fields {
                Some(fields) if !fields.only.is_empty() => fields.only.join(", "),
                _ => "sorted fields".into(),
            },
            Piece::Url(UrlRule::Path | UrlRule::Target) => "path".into(),
            Piece::Timestamp => "time".into(),
            Piece::Method => "method".into(),
            Piece::Url(_) | Piece::UrlHash(..) => "URL".into(),
            Piece::EndpointId => "endpoint id".into(),
            Piece::Parameters => "form or the body's hash".into(),
            Piece::Field(Field::Header(name)) => self.spellings(name)[0].to_string(),
            Piece::Field(Field::Json(path)) => {
                path.to_string().split_once('.').map_or(path.to_string(), |(_, rest)| rest.into())
            }
            Piece::Field(Field::Form(name) | Field::Query(name)) => name.clone(),
            Piece::Field(Field::Inner(_, steps)) => steps.last().map(ToString::to_string).unwrap_or_default(),
            Piece::Field(Field::Body | Field::Hash(_) | Field::Received) => "body".into(),
        };
        let mut words: Vec<String> = scheme.pieces().map(word).collect();
        words.extend((scheme.is_jwt() && scheme.signs_time()).then(|| "time".into()));
        words.dedup();
        let words = words.join(", ");
        if scheme.covers(&Field::Body) { words } else { format!("only {words}") }
    }
}
