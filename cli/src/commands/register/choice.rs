//! Which of the provider's subscriptions `register` may edit.

use anyhow::{Context, Result, bail, ensure};

use super::RegisterArgs;
use crate::management::{Link, Subscription};

/// Whether somebody else may be receiving it. With `--url` the owner says that this URL is ours.
pub fn is_foreign(link: &Link<'_>, subscription: &Subscription, url: &str, args: &RegisterArgs) -> bool {
    !(link.is_ours(subscription) || args.url.is_some() && subscription.points_at(url))
}

/// The subscription to edit. There is never a second of ours, which would double every event.
pub fn choose<'s>(
    link: &Link<'_>,
    all: &'s [Subscription],
    url: &str,
    args: &RegisterArgs,
) -> Result<Option<&'s Subscription>> {
    let provider = link.source.provider.name;
    let find = |fits: &dyn Fn(&Subscription) -> bool| all.iter().find(|subscription| fits(subscription));
    if let Some(own) = find(&|subscription| subscription.points_at(url)).or(link.ours(all).first().copied()) {
        ensure!(
            !is_foreign(link, own, url, args) || args.take_over,
            "{provider} has {}, and nothing shows that this public_url leads here and not to another environment, \
             so nothing was changed. Check --stack, and if it does lead here add --take-over",
            own.describe()
        );
        ensure!(
            args.subscription.as_ref().is_none_or(|asked| *asked == own.id),
            "{} already sends here, and a second would double every event; unregister first",
            own.describe()
        );
        return Ok(Some(own));
    }
    if args.alongside {
        ensure!(link.api.allows_several(), "{provider} has only one subscription; leave out --alongside");
        return Ok(None);
    }
    if all.is_empty() && args.subscription.is_none() {
        return Ok(None);
    }
    let elsewhere = link.why_none(all).0;
    if !args.take_over {
        let other_way =
            if link.api.allows_several() { ", or --alongside to receive the events in both places" } else { "" };
        bail!("{elsewhere}, so nothing was changed. Add --take-over to have it send here instead{other_way}");
    }
    let chosen = match &args.subscription {
        Some(id) => find(&|subscription| subscription.id == *id),
        None => find(&|subscription| all.len() == 1 || link.is_remembered(&subscription.id)),
    };
    chosen.map(Some).with_context(|| format!("{elsewhere}; name the one to take over with --subscription ID"))
}
