//! What a destination's scripts make of an attempt. They run before its claim, so that an event which is not sent
//! neither takes its entity's watermark nor makes an older one stale.

use bytes::Bytes;
use landfall_config::Destination;
use landfall_core::event::Event;
use landfall_core::report::{Cause, Report};

use crate::scripts::{Scripts, Transformed, Verdict};
use crate::sinks::Reshaped;

/// What an attempt is to do.
pub(crate) enum Prepared {
    /// Send what was received.
    AsReceived,
    /// Send this, and keep these lines of the transform's log.
    Reshaped(Box<Reshaped>, Vec<String>),
    /// Send nothing, and end like this.
    Ended(Report),
}

/// Gives the filter of a delivery that had no verdict another look.
pub(super) async fn decide(
    scripts: &Scripts,
    destination: &Destination,
    event: &Event,
    body: &Bytes,
) -> Option<Report> {
    destination.filter.as_ref()?;
    let verdict = scripts.judge(&destination.name, event, body).await;
    let reason = verdict.reason()?;
    Some(if let Verdict::Error(_) = verdict {
        Report::failure(Cause::Filter, &reason)
    } else {
        Report::skipped(&reason)
    })
}

/// Runs the destination's transform, if it has one.
pub(crate) async fn transform(scripts: &Scripts, destination: &Destination, event: &Event, body: &Bytes) -> Prepared {
    let Some(script) = &destination.transform else { return Prepared::AsReceived };
    let Transformed { result, log } = scripts.transform(&destination.name, event, body).await;
    let check =
        |returned| Reshaped::check(returned, event, &destination.sink).map_err(|it| format!("{} {it}", script.path));
    let mut report = match result.and_then(|returned| returned.map(check).transpose()) {
        Ok(Some(reshaped)) => return Prepared::Reshaped(reshaped.into(), log),
        Ok(None) => Report::skipped(&format!("{} returned null", script.path)),
        Err(error) => Report::failure(Cause::Transform, &error),
    };
    report.outcome.log = log;
    Prepared::Ended(report)
}
