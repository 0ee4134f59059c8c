//! The example that `landfall init --rust` writes, with its own test, and what an owner's test learns of a failure.

#[path = "../../shared/admin/src/project/starter/handlers/lib.rs"]
mod example;

use landfall_app::anyhow::{Result, bail};
use landfall_app::dynamodb::types::TransactWriteItem;
use landfall_app::testing::Inbox;
use landfall_app::{Handler, Incoming, async_trait};

struct Refusing;

#[async_trait]
impl Handler for Refusing {
    async fn handle(&self, _: &Incoming<'_>) -> Result<Vec<TransactWriteItem>> {
        bail!("no such account")
    }
}

#[test]
fn a_handlers_error_and_an_unknown_name_fail_the_owners_test() {
    let app = example::app().handler("refusing", Refusing);
    assert!(app.crates().contains(&"app"));
    let error = Inbox::new(app.clone(), "github", "refusing").unwrap().send_as("1", "push", "{}").unwrap_err();
    assert!(error.to_string().contains("no such account"), "{error}");
    assert!(Inbox::new(app, "github", "leger").err().unwrap().to_string().contains("did you mean \"ledger\""));
}
