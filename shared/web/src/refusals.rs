//! The requests that `dev` has refused, for the console to explain.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use http::StatusCode;
use landfall_core::Time;
use landfall_providers::Request;
use serde_json::Value;
use tokio::sync::OnceCell;

pub const KEPT: usize = 20;

const KEPT_BYTES: usize = 16 * 1024 * 1024;

const RECENT: Duration = Duration::from_secs(15 * 60);

/// The latest refused requests. They are a stranger's, so they stay in memory.
#[derive(Default)]
pub struct Refusals(Mutex<VecDeque<Arc<Refusal>>>);

pub struct Refusal {
    pub at: Time,
    pub source: String,
    pub status: StatusCode,
    pub problem: Value,
    /// Kept if its signature failed.
    pub request: Option<Request>,
    /// Worked out when it is first looked at, so that a stranger cannot cause the work.
    pub causes: OnceCell<Vec<String>>,
}

impl Refusals {
    /// Remembers `response` if it is a refusal.
    pub fn note(&self, at: Time, source: &str, request: Option<Request>, response: &http::Response<String>) {
        let status = response.status();
        // The first is `doctor`'s probe, or a browser that looks.
        if status == StatusCode::METHOD_NOT_ALLOWED || status.is_success() {
            return;
        }
        let (problem, request) =
            (serde_json::from_str(response.body()), request.filter(|_| status == StatusCode::UNAUTHORIZED));
        let refusal = Refusal {
            at,
            source: source.into(),
            status,
            problem: problem.unwrap_or_default(),
            request,
            causes: OnceCell::new(),
        };
        let mut latest = self.latest();
        latest.push_front(Arc::new(refusal));
        latest.truncate(KEPT);
        let size = |refusal: &Arc<Refusal>| refusal.request.as_ref().map_or(0, |request| request.body.len());
        while latest.len() > 1 && latest.iter().map(size).sum::<usize>() > KEPT_BYTES {
            latest.pop_back();
        }
    }

    /// The newest first.
    pub fn latest(&self) -> MutexGuard<'_, VecDeque<Arc<Refusal>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn recent(&self, now: Time) -> usize {
        self.latest().iter().filter(|refusal| now.since(refusal.at) <= RECENT).count()
    }
}
