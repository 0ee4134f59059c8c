//! The built-in providers, one file each.

mod cleanedweb;
mod cleff;
mod cleversearch;
mod properly;

use std::sync::LazyLock;
use std::time::Duration;

use crate::{Provider, Sample};

const DAY: Duration = Duration::from_secs(24 * 60 * 60);

/// Every built-in provider, by name.
pub fn all() -> &'static [Provider] {
    static ALL: LazyLock<Vec<Provider>> = LazyLock::new(|| {
        vec![cleanedweb::provider(), cleff::provider(), cleversearch::provider(), properly::provider()]
    });
    &ALL
}

/// The provider called `name`.
pub fn find(name: &str) -> Option<&'static Provider> {
    all().iter().find(|provider| provider.name == name)
}

/// The time of a sample, as JavaScript writes it.
fn sent_at(sample: &Sample<'_>) -> String {
    format!("{:.3}", sample.now)
}
