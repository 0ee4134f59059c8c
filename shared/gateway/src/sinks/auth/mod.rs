//! An HTTP destination's `auth`, which is applied last, to the final bytes.

mod oauth2;
mod port;
mod sigv4;

use std::sync::Arc;

use landfall_config::sink::{AuthConfig, HttpConfig};

pub(super) use port::Auth;

use crate::Services;
use crate::ports::Http;

pub(super) fn build(
    name: &str,
    config: &HttpConfig,
    services: &Services,
    client: &Arc<dyn Http>,
) -> Option<Box<dyn Auth>> {
    Some(match config.auth.clone()? {
        AuthConfig::OAuth2(settings) => Box::new(oauth2::OAuth2::new(name, settings, services, client.clone())),
        AuthConfig::SigV4(settings) => Box::new(sigv4::SigV4 { settings, clock: services.store.clock().clone() }),
    })
}
