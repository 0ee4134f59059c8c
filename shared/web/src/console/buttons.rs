//! The buttons that replay or dismiss one delivery.

use landfall_admin::Session;
use landfall_core::delivery::{Delivery, State};
use landfall_core::record::Record;
use maud::{Markup, html};
use serde::Deserialize;

use super::address::event_url;

/// The page that a button is on, and that it goes back to.
#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Origin {
    #[default]
    Event,
    Entities,
}

pub fn of_delivery(session: &Session, record: &Record, name: &str, delivery: &Delivery, origin: Origin) -> Markup {
    if !session.may_change() || record.event.removed.is_some() {
        return html! {};
    }
    let (url, has_failed) = (event_url(&record.key), delivery.state == State::Failed);
    let commits = session.config.destinations.get(name).is_some_and(|it| it.sink.commits_writes());
    let again =
        format!("Send this event to {name} again?{}", if commits { " It commits its writes again." } else { "" });
    let button = match delivery.state {
        State::Failed | State::Dismissed => Some(("failed", "Replay", None)),
        State::Pending => delivery.next_at.filter(|_| !delivery.settling).map(|_| ("waiting", "Retry now", None)),
        State::Skipped => {
            Some(("finished", "Run again", Some(format!("Run today's transform, and send what it gives to {name}?"))))
        }
        State::Superseded => {
            Some(("stale", "Send anyway", Some(format!("{name} has had a newer event. Send this one, marked stale?"))))
        }
        _ => Some(("finished", "Send again", Some(again))),
    };
    let can_dismiss = has_failed || delivery.state == State::Pending && delivery.lease.is_none();
    let (is_alone, key) = (button.is_none(), format!("{name} {url}"));
    let fields = html! {
        input type="hidden" name="destination" value=(name);
        @if origin == Origin::Entities { input type="hidden" name="origin" value="entities"; }
    };
    html! {
        @if let Some((kind, label, question)) = button {
            form.push method="post" action={(url) "/replay"} data-confirm=[question] {
                (fields) button.primary[has_failed] name="kind" value=(kind) data-key=(key) { (label) }
            }
        }
        @if can_dismiss {
            form.push[is_alone] method="post" action={(url) "/dismiss"} data-confirm={"Dismiss this delivery? " (name) " does not get the event."} {
                (fields) button data-key={"dismiss " (key)} { "Dismiss" }
            }
        }
    }
}
