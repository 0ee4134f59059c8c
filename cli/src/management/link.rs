//! A source's tie to its provider: what we remember of the subscription, and which one is ours.

use anyhow::{Result, bail};
use landfall_config::{SecretName, Source};
use landfall_gateway::store::Document;
use landfall_gateway::{Gateway, Time, secrets};
use landfall_providers::Secret;
use serde::{Deserialize, Serialize};
use url::{Position, Url};

use super::{Api, Client, Subscription, Vendor};
use crate::output::inline;
use crate::reach::Reached;
use crate::session::{Home, Session};

/// What the table keeps about a source's subscription.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Registration {
    pub id: Option<String>,
    /// The stack or folder that registered. A copy of its table does not own the subscription.
    pub home: String,
    pub url: String,
    /// Whether the owner chose the URL with `--url`.
    pub url_was_given: bool,
    /// The patterns that the owner asked for.
    pub events: Vec<String>,
    /// The filters that it had until each time, oldest first.
    pub former_filters: Vec<(Time, Vec<String>)>,
    /// The [mark](Client::key_mark) of the API key that registered.
    pub key_mark: String,
    /// When `unregister` deleted the subscription before this one.
    pub unregistered_at: Option<Time>,
    /// Whether `register` has re-enabled it, and no backfill has followed.
    pub awaits_backfill: bool,
    /// Earlier events were another receiver's.
    pub taken_over_at: Option<Time>,
    /// Set before a secret is asked for, and cleared once it is stored.
    pub secret_in_doubt: bool,
}

impl Registration {
    pub async fn read(gateway: &Gateway, source: &str) -> Result<Document<Self>> {
        gateway.store.document(&format!("subscription#{source}")).await
    }
}

pub struct Link<'a> {
    pub session: &'a Session,
    pub source: &'a Source,
    pub client: Client,
    pub api: Box<dyn Api>,
    saved: Document<Registration>,
    own_urls: Vec<String>,
}

/// A subscription's URL without its credentials and query, which may be somebody's token.
pub fn shown(url: &str) -> String {
    let Ok(url) = Url::parse(url) else { return "a URL that is not valid".into() };
    let more = if url.query().is_some() { "?…" } else { "" };
    format!("{}://{}{more}", url.scheme(), &url[Position::BeforeHost..Position::AfterPath])
}

impl Subscription {
    /// Whether it sends to `url`, however the provider has normalised that.
    pub fn points_at(&self, url: &str) -> bool {
        Url::parse(url).is_ok_and(|url| Url::parse(&self.settings.url) == Ok(url))
    }

    pub fn describe(&self) -> String {
        format!("{} at {}", inline(&self.id), shown(&self.settings.url))
    }
}

impl<'a> Link<'a> {
    pub async fn open(session: &'a Session, source: &'a Source, vendor: Vendor, key: Secret) -> Result<Self> {
        let client = Client::new(vendor, source, key)?;
        let saved = Registration::read(&session.gateway, &source.name).await?;
        let mut own_urls = session.doors(source)?;
        own_urls.extend((saved.value.home == session.home_id()).then(|| saved.value.url.clone()));
        if let Some(url) = source.provider.public_url.as_ref().filter(|url| !own_urls.contains(url))
            && (!session.may_share_public_url(source) || matches!(session.reach(source, url).await?, Reached::Us))
        {
            own_urls.push(url.clone());
        }
        Ok(Self { session, source, api: vendor.api(client.clone()), client, saved, own_urls })
    }

    pub fn remembered(&self) -> &Registration {
        &self.saved.value
    }

    pub async fn remember(&mut self, edit: impl FnMut(&mut Registration)) -> Result<()> {
        self.session.gateway.store.revise(&mut self.saved, edit).await
    }

    pub fn is_remembered(&self, id: &str) -> bool {
        self.remembered().id.as_deref() == Some(id)
    }

    pub fn is_ours(&self, subscription: &Subscription) -> bool {
        self.own_urls.iter().any(|url| subscription.points_at(url))
    }

    /// Those of `all` that send to us, the remembered one first.
    pub fn ours<'s>(&self, all: &'s [Subscription]) -> Vec<&'s Subscription> {
        let mut ours: Vec<_> = all.iter().filter(|subscription| self.is_ours(subscription)).collect();
        ours.sort_by_key(|subscription| !self.is_remembered(&subscription.id));
        ours
    }

    /// Every subscription of the account. Fails if the key may be another account's, such as the sandbox's.
    pub async fn subscriptions(&self) -> Result<Vec<Subscription>> {
        let (all, remembered) = (self.api.subscriptions().await?, self.remembered());
        let is_other_key = remembered.home == self.session.home_id() && remembered.key_mark != self.client.key_mark();
        match &remembered.id {
            Some(id) if is_other_key && all.iter().all(|subscription| subscription.id != *id) => bail!(
                "this API key does not see {}, which was registered with another key, so nothing was changed. \
                 Check that {} is of the right account and environment. To change account, run: {}",
                inline(id),
                self.source.api_key_variable(),
                self.session.command(&format!("register {} --take-over", self.source.name))
            ),
            _ => Ok(all),
        }
    }

    /// The subscription to work on. Somebody else's is never touched.
    pub async fn subscription(&self) -> Result<Subscription> {
        let all = self.subscriptions().await?;
        let Some(subscription) = self.ours(&all).first().copied() else {
            let (problem, fix) = self.why_none(&all);
            bail!("{problem}, so nothing was changed. To have it send here, run: {fix}");
        };
        self.session.refuse_other_gateway(self.source, &subscription.settings.url).await?;
        Ok(subscription.clone())
    }

    /// What is there in place of a subscription of ours, and the command that changes it.
    pub fn why_none(&self, all: &[Subscription]) -> (String, String) {
        let (provider, name) = (self.source.provider.name, &self.source.name);
        match all {
            [] => (format!("{provider} has no subscription"), self.session.command(&format!("register {name}"))),
            _ => {
                let places = all.iter().map(Subscription::describe).collect::<Vec<_>>().join(", ");
                let fix = self.session.command(&format!("register {name} --take-over"));
                (format!("{provider} points elsewhere ({places})"), fix)
            }
        }
    }

    /// Whether the stored secret is, as far as we know, the one that subscription `id` signs with.
    pub async fn holds_secret_of(&self, id: &str) -> Result<bool> {
        let (remembered, secrets) = (self.remembered(), &self.session.gateway.secrets);
        if remembered.secret_in_doubt || remembered.id.as_ref().is_some_and(|known| known != id) {
            return Ok(false);
        }
        let name = SecretName::Source(self.source.name.clone());
        let lasting = secrets::values(&secrets.vault().read(&name).await?, Time::END);
        let is_local = matches!(self.session.home, Home::Local(_));
        let is_issued = |secret: &Secret| !(is_local && secrets::looks_generated(secret));
        Ok(secrets.is_overridden(&name) || lasting.iter().any(is_issued))
    }
}
