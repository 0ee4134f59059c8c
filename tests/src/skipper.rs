//! The simulation's transform. A real one runs on a thread, so a seed would not repeat.

use async_trait::async_trait;
use bytes::Bytes;
use landfall_core::event::Event;
use landfall_gateway::scripts::{Returned, Transform, Transformed};

/// A destination with this `transform` gets the [`Skipper`].
pub const PATH: &str = "skipper.js";
/// The one event that it skips.
pub const SKIPPED: &str = "evt_5";

/// Passes every other event on as it is.
pub struct Skipper;

#[async_trait]
impl Transform for Skipper {
    async fn apply(&self, event: &Event, _: &Bytes) -> Transformed {
        let unchanged = Returned { headers: event.headers.clone(), ..Returned::default() };
        Transformed { result: Ok((event.id != SKIPPED).then_some(unchanged)), log: Vec::new() }
    }
}
