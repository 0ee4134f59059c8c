//! Values that go to whoever claims them first, such as a signed token that may come with one event only.

use anyhow::{Context, Result};
use landfall_core::Time;

use super::arrivals::Conditional;
use super::items::{self, number, text};
use super::port::{AnyOf, Test};
use super::{Claim, Store};

impl Store {
    /// Gives `claim` to `holder` until `until` or else for ever, unless another has it. Says who has it.
    pub(crate) async fn claim(&self, claim: Claim<'_>, holder: &str, until: Option<Time>) -> Result<String> {
        let mut item = items::versioned(&claim.partition(), items::ONLY, holder);
        item.extend(until.map(|until| ("expires".into(), number(until.0 / 1000 + 1))));
        match self.put_if(item, AnyOf(vec![Test::Lacks("pk"), Test::Is("rev", text(holder))])).await? {
            Conditional::Done => Ok(holder.into()),
            Conditional::Found(first) => {
                Ok(items::read_text(&first, "rev").context("the claim names no holder")?.into())
            }
        }
    }
}
