//! Why a drill's event was refused, or was not delivered in time.

use std::time::Duration;

use http::StatusCode;
use landfall_config::{DRILL, SWEEPER};
use landfall_core::metric::ADDRESS_NOT_ALLOWED;
use landfall_core::record::Record;
use landfall_core::report::snippet;
use landfall_gateway::drill::Kind;
use serde_json::Value;

use super::events::Sent;
use super::{Drill, Miss};

/// A line takes a few seconds to reach CloudWatch Logs.
const LOG_LOOKS: usize = 3;
const LOG_PAUSE: Duration = Duration::from_secs(3);
/// This machine's clock may be ahead of AWS's.
const SKEW: Duration = Duration::from_secs(5);

impl Drill<'_> {
    pub(super) async fn why_refused(&self, status: StatusCode, text: &str) -> Miss {
        let answer: Value = serde_json::from_str(text).unwrap_or_default();
        let detail =
            format!("the answer was {status}: {}", answer["detail"].as_str().map_or(snippet(text), Into::into));
        let failed = |fix: &str| Miss::Failed { detail: detail.clone(), fix: fix.into() };
        match (answer["code"].as_str(), status.as_u16()) {
            (Some(ADDRESS_NOT_ALLOWED), _) => {
                failed("add that address to allow_from, or name another source with --source")
            }
            (None, 429) => failed("Lambda throttles the source; see docs/guides/runbooks.md#lambda-throttles"),
            (None, 403) => Miss::drifted(format!("{detail}. The URL lacks its permission to invoke {}", self.ingest())),
            (None, 404) => Miss::drifted(format!("{detail}. The URL, or its route, is missing")),
            (None, _) => {
                let detail = format!("{detail}. Either {} has failed, or the URL may not invoke it", self.ingest());
                self.with_logs(detail, &[self.ingest()]).await
            }
            (Some(_), _) => self.with_logs(detail, &[self.ingest()]).await,
        }
    }

    /// `record` is as far as the event has come after `limit`.
    pub(super) async fn why_late(&self, sent: &Sent, record: Option<Record>, limit: Duration) -> Miss {
        let attempts = record.as_ref().and_then(|record| record.deliveries.get(DRILL)).map(|it| &it.attempts[..]);
        let error = attempts.unwrap_or_default().last().and_then(|attempt| attempt.outcome.error.as_ref());
        let (ingest, processor) = (self.ingest(), self.processor());
        let (what, suspects) = match (&record, error, sent.event.kind) {
            (None, ..) => ("it was spilled, and no drain has stored it".into(), [processor, ingest]),
            (_, Some(_), Kind::FailsOnce) => ("its retry did not come".into(), [processor; 2]),
            (_, Some(error), _) => (format!("its attempt failed: {error}"), [processor; 2]),
            (_, None, Kind::LosesMessage) if !self.has_swept().await => {
                ("the sweeper has not run; its schedule may be off, or may not invoke it".into(), [SWEEPER; 2])
            }
            (_, None, Kind::LosesMessage) => ("the sweeper ran, and did not bring it".into(), [SWEEPER, processor]),
            (_, None, _) => ("it is stored, and no processor has delivered it".into(), [ingest, processor]),
        };
        let detail = format!("after {} s, {what}", limit.as_secs());
        if let Some(account) = &self.account
            && let Ok(Some(cause)) = self.trigger_fault(&**account).await
        {
            return Miss::drifted(format!("{detail}, since {cause}"));
        }
        self.with_logs(detail, &suspects).await
    }

    async fn has_swept(&self) -> bool {
        self.session.ops.heartbeat().await.is_ok_and(|heartbeat| heartbeat.at > Some(self.began_at))
    }

    /// A failure, with the error that the first of `suspects` to have one has logged during the drill.
    pub(super) async fn with_logs(&self, detail: String, suspects: &[&str]) -> Miss {
        let Some(account) = &self.account else {
            return Miss::Failed { detail, fix: "see what `landfall dev` has printed".into() };
        };
        for look in 0..LOG_LOOKS {
            tokio::time::sleep(LOG_PAUSE * u32::from(look > 0)).await;
            for function in suspects {
                let lines = account.errors(function, self.began_at - SKEW).await.unwrap_or_default();
                if let Some(error) = lines.iter().rev().find_map(|line| logged_error(line)) {
                    let fix = "see docs/guides/drill.md#when-a-step-fails".into();
                    return Miss::Failed { detail: format!("{detail}. {function} has logged: {error}"), fix };
                }
            }
        }
        Miss::Failed { detail, fix: format!("no log has a cause; run: {}", self.session.command("doctor")) }
    }
}

/// The error of one of Landfall's lines. That of an attempt is in its record, and may be a real destination's.
fn logged_error(line: &str) -> Option<String> {
    let line: Value = serde_json::from_str(line).ok()?;
    let (message, error) =
        line["message"].as_str().zip(line["error"].as_str()).filter(|_| line["attempt"].is_null())?;
    // The SDK's errors repeat themselves at length.
    Some(format!("{message}: {}", landfall_core::label::shorten(error, 600)))
}
