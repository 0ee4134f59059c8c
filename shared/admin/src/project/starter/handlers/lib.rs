//! Your handlers. Each turns an event into DynamoDB writes, which commit exactly once.

use landfall_app::anyhow::Result;
use landfall_app::dynamodb::types::{AttributeValue, TransactWriteItem, Update};
use landfall_app::{App, Handler, Incoming, async_trait, tracing};

/// Every handler, by the name that `handler = "…"` gives it in landfall.toml.
pub fn app() -> App {
    App::new().handler("ledger", Ledger)
}

/// Counts each source's events by type. To add up amounts, parse `incoming.body` and add those in place of 1.
struct Ledger;

#[async_trait]
impl Handler for Ledger {
    async fn handle(&self, incoming: &Incoming<'_>) -> Result<Vec<TransactWriteItem>> {
        let event = incoming.event;
        // `landfall destinations test` sends this.
        if event.event_type == "landfall.test" {
            return Ok(Vec::new());
        }
        tracing::info!("counting");
        // In Landfall's own table your keys start with app#. For a table of yours, add `tables` to the destination.
        let add = Update::builder()
            .table_name(incoming.table)
            .key("pk", AttributeValue::S(format!("app#ledger#{}", event.source)))
            .key("sk", AttributeValue::S(event.event_type.clone()))
            .update_expression("ADD events :one")
            .expression_attribute_values(":one", AttributeValue::N("1".into()));
        Ok(vec![TransactWriteItem::builder().update(add.build()?).build()])
    }
}

#[cfg(test)]
mod tests {
    use landfall_app::testing::Inbox;

    use super::*;

    #[test]
    fn an_event_that_comes_twice_is_counted_once() -> Result<()> {
        let inbox = Inbox::new(app(), "stripe", "ledger")?;
        for id in ["evt_1", "evt_2", "evt_1"] {
            inbox.send(format!(r#"{{"id": "{id}", "type": "invoice.paid"}}"#))?;
        }
        let row = inbox.item("app#ledger#stripe", "invoice.paid")?;
        assert_eq!(row["events"], AttributeValue::N("2".into()));
        Ok(())
    }
}
