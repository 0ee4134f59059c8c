//! The console's pages and its API, behind one of the two ways to log in.

use std::sync::Arc;

use anyhow::Result;
use axum::Router;
use axum::middleware::{from_fn, from_fn_with_state};
use landfall_admin::Session;

use crate::auth::team::{self, Team};
use crate::auth::{Token, guard, local};
use crate::site::{RunningGateway, Site};
use crate::{answer_limit, api, console};

/// For the owner, on this machine. `signer`'s secrets sign what a page hands out, so that no page can sign as production.
pub fn local(session: Arc<Session>, signer: Arc<Session>, token: Token) -> Router {
    for_owner(Site::new(session, Some(signer), None), token)
}

/// The same for a gateway that runs in this process.
pub(crate) fn with_gateway(session: Arc<Session>, gateway: RunningGateway, token: Token) -> Router {
    for_owner(Site::new(session.clone(), Some(session), Some(gateway)), token)
}

/// For whoever logs in through the issuer of `[stack] console`. `origin` is where browsers reach it.
pub fn team(session: Arc<Session>, origin: &str) -> Result<Router> {
    let team = Arc::new(Team::new(session.clone(), origin)?);
    let limited = everything(Site::new(session, None, None)).layer(from_fn(answer_limit::enforce));
    let guarded = limited.layer(from_fn_with_state(team.clone(), team::admit));
    Ok(guarded.merge(team::routes(team)).merge(console::assets()).layer(from_fn(guard::protect)))
}

fn for_owner(site: Site, token: Token) -> Router {
    let guarded = everything(site).layer(from_fn_with_state(token, local::admit));
    guarded.merge(console::assets()).layer(from_fn(local::refuse_others)).layer(from_fn(guard::protect))
}

fn everything(site: Site) -> Router {
    console::pages().merge(api::routes()).with_state(Arc::new(site))
}
