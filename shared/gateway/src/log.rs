//! The log. Spans say which request, event and attempt a line belongs to, and each line gets all their fields.

use std::collections::BTreeMap;
use std::fmt;
use std::io::{self, Write};

use jiff::Timestamp;
use landfall_core::EventKey;
use landfall_core::event::Event;
use landfall_core::printable::escape_json;
use serde::Serialize;
use serde_json::Value;
use tracing::field::{Field, Visit};
use tracing::span::{Attributes, Id};
use tracing::{Level, Metadata, Span, info_span};
use tracing_subscriber::layer::{Context, SubscriberExt};
use tracing_subscriber::util::SubscriberInitExt;
use tracing_subscriber::{Layer, Registry};

/// Spans a sender's request, a batch of messages or a sweep.
pub fn request_span(request_id: &str) -> Span {
    info_span!("request", request_id)
}

/// The same where Lambda gives no id.
pub fn local_request_span() -> Span {
    request_span(&format!("{:016x}", fastrand::u64(..)))
}

pub(crate) fn event_span(key: &EventKey, event: &Event) -> Span {
    info_span!("event", source = event.source, id = event.id, "type" = event.event_type, key = key.as_str())
}

pub(crate) fn attempt_span(destination: &str) -> Span {
    info_span!("attempt", destination)
}

/// A line's fields, its `message` among them. Its own win over its spans', and an inner span's over an outer one's.
#[derive(Clone, Default, Serialize)]
pub struct Fields(pub BTreeMap<&'static str, Value>);

/// Has `write` called for each line at `level` or above that is Landfall's, or from one of the owner's `crates`.
pub fn start(level: Level, crates: &[&'static str], write: impl Fn(Level, Fields) + Send + Sync + 'static) {
    Registry::default().with(Lines { level, crates: crates.into(), write }).init();
}

/// Prints a line as JSON.
pub fn print_json(level: Level, fields: Fields) {
    #[derive(Serialize)]
    struct Line {
        timestamp: String,
        level: &'static str,
        #[serde(flatten)]
        fields: Fields,
    }
    let line = Line { timestamp: format!("{:.6}", Timestamp::now()), level: level.as_str(), fields };
    let json = serde_json::to_string(&line).unwrap_or_default() + "\n";
    _ = io::stdout().write_all(escape_json(&json).as_bytes());
}

struct Lines<W> {
    level: Level,
    crates: Vec<&'static str>,
    write: W,
}

impl<W: Fn(Level, Fields) + 'static> Layer<Registry> for Lines<W> {
    /// Only our own, since a library's lines can quote a request.
    fn enabled(&self, metadata: &Metadata<'_>, _: Context<'_, Registry>) -> bool {
        let from = metadata.target().split("::").next().unwrap_or_default();
        (from.starts_with("landfall") || self.crates.contains(&from))
            && (metadata.is_span() || *metadata.level() <= self.level)
    }

    fn on_new_span(&self, attributes: &Attributes<'_>, id: &Id, context: Context<'_, Registry>) {
        let Some(span) = context.span(id) else { return };
        let mut fields: Fields =
            span.parent().and_then(|parent| parent.extensions().get().cloned()).unwrap_or_default();
        attributes.record(&mut fields);
        span.extensions_mut().insert::<Fields>(fields);
    }

    fn on_event(&self, event: &tracing::Event<'_>, context: Context<'_, Registry>) {
        let mut fields: Fields =
            context.event_span(event).and_then(|span| span.extensions().get().cloned()).unwrap_or_default();
        event.record(&mut fields);
        (self.write)(*event.metadata().level(), fields);
    }
}

impl Visit for Fields {
    fn record_str(&mut self, field: &Field, value: &str) {
        self.0.insert(field.name(), value.into());
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.0.insert(field.name(), value.into());
    }

    fn record_i64(&mut self, field: &Field, value: i64) {
        self.0.insert(field.name(), value.into());
    }

    fn record_f64(&mut self, field: &Field, value: f64) {
        self.0.insert(field.name(), value.into());
    }

    fn record_bool(&mut self, field: &Field, value: bool) {
        self.0.insert(field.name(), value.into());
    }

    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        self.record_str(field, &format!("{value:?}"));
    }
}
