//! `[stack] console`: who may log in to the team console, and with what rights.

use std::time::Duration;

use landfall_core::address;
use serde::Deserialize;
use toml::Spanned;
use url::Url;

use crate::error::Mistake;
use crate::values::{DAY, SECOND, Span, duration_in};

const DEFAULT_SESSION: Duration = Duration::from_hours(8);

/// The console that a stack serves behind OpenID Connect.
#[derive(Clone, Debug)]
pub struct TeamConsole {
    /// The issuer, exactly as its tokens name it.
    pub issuer: String,
    /// What the issuer calls the console.
    pub client_id: String,
    /// Another audience that a bearer token may be for.
    pub audience: Option<String>,
    /// The scopes that a login asks for, beside `openid` and `email`.
    pub scopes: Vec<String>,
    /// The claim that lists a user's groups.
    pub groups_claim: String,
    /// Who may look.
    pub viewers: Vec<Member>,
    /// Who may also change things.
    pub operators: Vec<Member>,
    /// Whether only operators see what came with an event.
    pub hide_bodies: bool,
    /// How long a login lasts.
    pub session: Duration,
}

/// An entry of `viewers` or `operators`.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub enum Member {
    /// One address, in lower case.
    Email(String),
    /// Every address at this domain, which is in lower case.
    Domain(String),
    /// Whoever is in this group.
    Group(String),
    /// The token with this subject, such as a program's.
    Subject(String),
}

impl TryFrom<String> for Member {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let text = text.trim();
        let is_name = |name: &str| !name.is_empty() && !name.contains(['*', ',']);
        let is_part = |part: &str| is_name(part) && !part.contains(['@', ' ', ':', ';', '<']);
        match (text.split_once(':'), text.split_once('@')) {
            (Some(("group", name)), _) if !name.trim().is_empty() => Ok(Self::Group(name.trim().into())),
            (Some(("sub", name)), _) if !name.trim().is_empty() => Ok(Self::Subject(name.trim().into())),
            (_, Some(("*", domain))) if is_part(domain) => Ok(Self::Domain(domain.to_ascii_lowercase())),
            (_, Some((user, domain))) if is_part(user) && is_part(domain) => Ok(Self::Email(text.to_ascii_lowercase())),
            (None, None) if is_name(text) => Ok(Self::Group(text.into())),
            _ => Err(format!(
                "{text:?} names nobody: write one of \"ada@example.com\", \"*@example.com\", \"group:NAME\" or \"sub:ID\""
            )),
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "{ issuer = \"https://…\", client_id = \"…\", operators = [\"…\"] }")]
pub(crate) struct RawConsole {
    issuer: Spanned<String>,
    client_id: Spanned<String>,
    audience: Option<String>,
    #[serde(default)]
    scopes: Vec<String>,
    groups_claim: Option<String>,
    #[serde(default)]
    viewers: Vec<Member>,
    #[serde(default)]
    operators: Vec<Member>,
    #[serde(default)]
    hide_bodies: bool,
    session: Option<Spanned<Span>>,
}

impl RawConsole {
    pub fn check(self) -> Result<TeamConsole, Mistake> {
        let issuer = self.issuer.get_ref().trim();
        let is_safe = |url: Url| url.scheme() == "https" || url.scheme() == "http" && address::is_loopback(&url);
        if !Url::parse(issuer).is_ok_and(is_safe) || issuer.contains(['?', '#']) || issuer.contains("/.well-known/") {
            let rule = "issuer must be an https:// URL, as in the iss of its tokens, without /.well-known/…";
            return Err(Mistake::at(&self.issuer, rule));
        }
        if self.client_id.get_ref().trim().is_empty() {
            return Err(Mistake::at(&self.client_id, "client_id must be the id that the issuer gave the console"));
        }
        if self.viewers.is_empty() && self.operators.is_empty() {
            return Err(Mistake::at(&self.issuer, "nobody could use the console; add viewers or operators"));
        }
        let session = self.session.map(|span| duration_in("session", &span, SECOND..=7 * DAY)).transpose()?;
        Ok(TeamConsole {
            issuer: issuer.into(),
            client_id: self.client_id.get_ref().trim().into(),
            audience: self.audience.map(|audience| audience.trim().into()),
            scopes: self.scopes.iter().flat_map(|scopes| scopes.split_whitespace()).map(Into::into).collect(),
            groups_claim: self.groups_claim.map_or("groups".into(), |claim| claim.trim().into()),
            viewers: self.viewers,
            operators: self.operators,
            hide_bodies: self.hide_bodies,
            session: session.unwrap_or(DEFAULT_SESSION),
        })
    }
}
