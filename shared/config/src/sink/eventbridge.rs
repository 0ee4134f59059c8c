//! `type = "eventbridge"`

use landfall_deploy::plan::{Grant, Resource};

use super::SinkSettings;
use super::keys::{Keys, aws_name};
use crate::error::Mistake;

pub(super) const TYPE: &str = "eventbridge";
pub(super) const KEYS: &[&str] = &["bus"];

/// An EventBridge event.
#[derive(Clone)]
pub struct EventBridgeConfig {
    /// The bus's name or ARN.
    pub bus: String,
}

pub(super) fn read(keys: &Keys<'_>) -> Result<EventBridgeConfig, Mistake> {
    Ok(EventBridgeConfig { bus: aws_name(&keys.need("bus")?)? })
}

impl SinkSettings for EventBridgeConfig {
    fn kind(&self) -> &'static str {
        TYPE
    }

    fn target(&self) -> String {
        self.bus.clone()
    }

    fn places(&self) -> Vec<(&'static str, String)> {
        vec![("bus", self.bus.clone())]
    }

    fn reorders(&self) -> bool {
        true
    }

    fn grants(&self) -> Vec<Grant> {
        let bus = Resource::named("events", "event-bus/", &self.bus);
        vec![Grant::new(&["events:DescribeEventBus", "events:PutEvents"], [bus])]
    }
}
