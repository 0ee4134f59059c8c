//! `order`, on a source and on a destination.

use landfall_providers::{Locator, Order, Provider, Ties};
use toml::Spanned;

use crate::Source;
use crate::error::{Mistake, unknown};

const KEYS: [&str; 3] = ["entity", "by", "ties"];

/// Which order a destination keeps.
#[derive(Clone, Debug, Default)]
pub enum OrderChoice {
    /// Each source's.
    #[default]
    Sources,
    /// None.
    Off,
    /// This one, for all its sources.
    Own(Order),
}

/// An order, or None for `false`.
fn read(value: &Spanned<toml::Value>) -> Result<Option<Order>, Mistake> {
    let (written, at) = (value.get_ref(), |problem| Mistake::at(value, problem));
    if written.as_bool() == Some(false) {
        return Ok(None);
    }
    if let Some(key) = written.as_table().and_then(|keys| keys.keys().find(|key| !KEYS.contains(&key.as_str()))) {
        return Err(at(unknown("key of order", key, KEYS.into_iter())));
    }
    let by = written.get("by").and_then(toml::Value::as_array).into_iter().flatten();
    for locator in written.get("entity").into_iter().chain(by) {
        Locator::try_from(locator.clone()).map_err(at)?;
    }
    written.get("ties").cloned().map(Ties::try_from).transpose().map_err(at)?;
    let order = written.clone().try_into::<Order>().ok().filter(|order| (1..=4).contains(&order.by.len()));
    order.map(Some).ok_or_else(|| {
        let form = "{ entity = \"results.0.id\", by = [\"createdAt\"] }";
        at(format!("order must be false, or like {form} with one to four values in by"))
    })
}

/// Gives `provider` a source's `order`. With `true` the owner chooses the provider's own.
pub(crate) fn lay_over(provider: &mut Provider, value: &Spanned<toml::Value>) -> Result<(), Mistake> {
    if value.get_ref().as_bool() != Some(true) || provider.order.is_none() {
        provider.order = read(value)?;
    }
    provider.order_may_skip = true;
    Ok(())
}

/// A destination's `order`, which must be able to place the events of its `sources`.
pub(crate) fn of_destination<'a>(
    value: &Spanned<toml::Value>,
    mut sources: impl Iterator<Item = &'a Source>,
) -> Result<OrderChoice, Mistake> {
    let Some(order) = read(value)? else { return Ok(OrderChoice::Off) };
    match sources.find(|source| source.redacts_position(&order)) {
        Some(Source { name, .. }) => Err(Mistake::at(
            value,
            format!("{name} redacts a value in by, and a position is stored; redact less, or change order"),
        )),
        None => Ok(OrderChoice::Own(order)),
    }
}

impl Source {
    /// Whether `order` compares a value that must not be stored.
    pub fn redacts_position(&self, order: &Order) -> bool {
        order.by.iter().any(|value| self.redact.is_read_by(value))
    }
}
