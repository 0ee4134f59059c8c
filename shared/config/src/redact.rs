//! A source's `redact`.

use landfall_providers::{Provider, RedactedPath, Redaction};
use toml::Spanned;

use crate::error::Mistake;

/// Fails on a path that finds nothing, and on one whose value would be stored beside the body.
pub(crate) fn read(paths: Vec<Spanned<RedactedPath>>, provider: &Provider) -> Result<Redaction, Mistake> {
    let cases = || provider.cases.iter();
    let ids = cases().map(|case| &case.id).chain([&provider.id]).flatten().map(|it| ("id", "set id", it));
    let types = cases().map(|case| &case.event_type).chain([&provider.event_type]).flatten();
    // A default order gives way, and places no event.
    let chosen = provider.order.iter().filter(|_| provider.order_may_skip);
    let positions = chosen.flat_map(|order| &order.by).map(|it| ("position", "change order", it));
    let stored: Vec<_> = ids.chain(types.map(|it| ("type", "set type", it))).chain(positions).collect();
    for written in &paths {
        let path = written.get_ref();
        path.check(provider).map_err(|problem| Mistake::at(written, problem))?;
        if let Some((what, fix, locator)) = stored.iter().find(|(.., locator)| path.is_read_by(locator)) {
            let problem =
                format!("{path} cannot be redacted, since the event's {what} is stored and comes from {locator}");
            return Err(Mistake::at(written, format!("{problem}; redact less, or {fix}")));
        }
    }
    Ok(Redaction(paths.into_iter().map(Spanned::into_inner).collect()))
}
