//! What the pages share.

use std::sync::{Arc, Mutex};

use anyhow::Result;
use axum::extract::State;
use landfall_admin::Session;
use landfall_gateway::ingest::Ingest;

use super::activity::Activity;
use crate::refusals::Refusals;

pub struct Console {
    pub session: Arc<Session>,
    /// This machine's secrets sign what a page hands out.
    pub signer: Arc<Session>,
    pub gateway: Option<RunningGateway>,
    /// The result of the last action, for the page that follows it.
    pub flash: Mutex<Option<Flash>>,
    pub activity: tokio::sync::Mutex<Activity>,
}

/// What only `dev` has, since it sees the requests.
pub struct RunningGateway {
    pub ingest: Arc<Ingest>,
    pub refusals: Arc<Refusals>,
}

pub struct Flash {
    pub is_good: bool,
    pub text: String,
}

pub type App = State<Arc<Console>>;

impl Console {
    pub fn new(session: Arc<Session>, signer: Arc<Session>, gateway: Option<RunningGateway>) -> Self {
        Self { session, signer, gateway, flash: Mutex::default(), activity: Default::default() }
    }

    /// What follows the news that work is due.
    pub fn if_idle(&self) -> Result<String> {
        let dev = self.session.command("dev");
        Ok(if self.session.home.is_idle()? { format!(" Nothing goes out until {dev} runs.") } else { String::new() })
    }
}
