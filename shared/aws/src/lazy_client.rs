//! Clients that cost nothing until they are used.

use std::sync::LazyLock;

use aws_config::SdkConfig;

/// A client that is built when it is first used, since a first answer may not need it.
pub(crate) type Lazy<C> = LazyLock<C, Box<dyn FnOnce() -> C + Send>>;

pub(crate) fn lazy<C>(sdk: &SdkConfig, build: impl FnOnce(&SdkConfig) -> C + Send + 'static) -> Lazy<C> {
    let sdk = sdk.clone();
    LazyLock::new(Box::new(move || build(&sdk)))
}
