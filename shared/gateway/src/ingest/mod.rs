//! Receiving: the size limit, the signature, one conditional put, and the answer.

mod answer;
mod proxy_event;

use std::time::Duration;

use anyhow::anyhow;
use bytes::Bytes;
use http::header::{CONTENT_ENCODING, CONTENT_TYPE, USER_AGENT};
use http::{HeaderMap, Method, Response};
use jiff::Timestamp;
use landfall_config::{SecretName, Source};
use landfall_providers::{Identity, Secret, Standing, VerifyError};

pub use answer::Problem;
pub use proxy_event::ProxyEvent;

use crate::Gateway;
use crate::label::{digest, header_text, label};
use crate::ports::Ring;
use crate::record::{Event, EventKey, Place, Record};

/// A longer id is answered with its label, so that the answer fits Lambda's limit.
const MAX_ECHOED_ID: usize = 512 * 1024;
/// For all of a request's calls together. Properly gives up at ten seconds, a cold start included.
const DEADLINE: Duration = Duration::from_secs(8);

/// A request as the front door received it.
#[derive(Clone, Debug)]
pub struct Request {
    /// Its method.
    pub method: Method,
    /// Its headers.
    pub headers: HeaderMap,
    /// Its raw body.
    pub body: Bytes,
    /// When it arrived, which is what a signed time is judged against.
    pub received: Timestamp,
}

/// The end of a request.
pub struct Answer {
    /// What to tell the sender.
    pub response: Response<String>,
    /// What to [announce](Gateway::announce), which can wait until the sender has been told.
    pub ring: Option<Ring>,
}

impl Gateway {
    /// Verifies and stores a request to the source called `source`.
    pub async fn receive(&self, source: &str, request: &Request) -> Answer {
        let answer = tokio::time::timeout(DEADLINE, self.try_receive(source, request)).await;
        let answer = answer.unwrap_or_else(|_| Err(Problem::StoreUnavailable(anyhow!("timed out after {DEADLINE:?}"))));
        answer.unwrap_or_else(|problem| Answer { response: problem.answer(source), ring: None })
    }

    /// The source called `name`, if it takes `method`. Nothing needs to be read to know this.
    pub fn route(&self, name: &str, method: &Method) -> Result<&Source, Problem> {
        let source = self.config.sources.get(name).ok_or(Problem::UnknownSource)?;
        if method == Method::POST { Ok(source) } else { Err(Problem::WrongMethod) }
    }

    async fn try_receive(&self, source: &str, request: &Request) -> Result<Answer, Problem> {
        let source = self.route(source, &request.method)?;
        if request.body.len() > source.max_body {
            return Err(Problem::TooLarge(source.max_body));
        }
        self.verify(source, request).await?;
        let standing = admit(source, request).map_err(Problem::Contract)?;
        let identity = source.provider.identify(&request.headers, &request.body);

        let event = self.describe(source, request, &identity, standing);
        let keep_until = event.received_at + source.retention;
        let body = self.stow(&EventKey::new(&source.name, &event.id), &request.body, keep_until).await;
        let mut record =
            Record::new(event, body.map_err(Problem::StoreUnavailable)?, keep_until, self.store.dice.token());
        if standing == Standing::Test {
            record.plan(&[]);
        }
        let is_new = self.store.insert(&record).await.map_err(Problem::StoreUnavailable)?;

        let status = match standing {
            Standing::Test => "test",
            Standing::Live if is_new => "accepted",
            Standing::Live => "duplicate",
        };
        let Event { id, event_type, .. } = &record.event;
        tracing::info!(source = source.name, id, "type" = event_type, key = record.key.as_str(), "{status}");
        let echoed = str::from_utf8(&identity.id).ok().filter(|id| id.len() <= MAX_ECHOED_ID);
        let response = answer::stored(status, echoed.unwrap_or(id));
        Ok(Answer { response, ring: (is_new && standing == Standing::Live).then(|| Ring::now(record.key)) })
    }

    async fn verify(&self, source: &Source, request: &Request) -> Result<(), Problem> {
        let check = |secrets: Vec<Secret>| {
            source.provider.scheme.verify(&secrets, &request.headers, &request.body, request.received, source.tolerance)
        };
        let name = SecretName::Source(source.name.clone());
        match check(self.secrets.get(&name, self.now()).await.map_err(Problem::SecretUnavailable)?) {
            // The secret may have just been set, or rotated with no overlap.
            Err(VerifyError::Mismatch | VerifyError::NoKey) => {
                Ok(check(self.secrets.reread(&name, self.now()).await.map_err(Problem::SecretUnavailable)?)?)
            }
            verdict => Ok(verdict?),
        }
    }

    fn describe(&self, source: &Source, request: &Request, identity: &Identity, standing: Standing) -> Event {
        let kept = [CONTENT_TYPE, CONTENT_ENCODING, USER_AGENT].into_iter().chain(source.provider.headers.clone());
        let header = |name| Some((format!("{name}"), header_text(request.headers.get(&name)?.as_bytes())));
        let place = source.order.as_ref().and_then(|order| {
            let (entity, position) = order.place(&request.body)?;
            // Positions under another order do not compare, so a new order starts new histories.
            let rule = order.by.iter().fold(order.entity.to_string(), |rule, path| format!("{rule} {path}"));
            Some(Place { entity: digest(&[source.name.as_bytes(), rule.as_bytes(), &entity]), position })
        });
        Event {
            source: source.name.clone(),
            provider: source.provider.name.into(),
            id: label(&identity.id),
            event_type: label(identity.event_type.as_deref().unwrap_or(b"unknown")),
            received_at: self.now(),
            occurred_at: identity.occurred_at.as_deref().map(label),
            sequence: identity.sequence.as_deref().map(label),
            headers: kept.filter_map(header).collect(),
            place,
            test: standing == Standing::Test,
        }
    }
}

fn admit(source: &Source, request: &Request) -> Result<Standing, String> {
    let standing = source.provider.admit(&request.headers, &request.body).map_err(|refusal| refusal.to_string())?;
    if let (Standing::Live, Some(schema)) = (standing, &source.schema) {
        schema.validate(&request.body)?;
    }
    Ok(standing)
}
