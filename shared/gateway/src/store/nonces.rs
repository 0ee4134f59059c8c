//! Signed values that may come with one event only.

use anyhow::{Context, Result};

use super::Store;
use super::items::{self, number, text};
use crate::Time;

impl Store {
    /// Gives `nonce` to `holder` until `until`, unless another has it. Says whether `holder` has it.
    pub(crate) async fn bind_nonce(&self, source: &str, nonce: &str, holder: &str, until: Time) -> Result<bool> {
        let mut item = items::versioned(&format!("nonce#{source}#{nonce}"), items::ONLY, holder);
        item.insert("expires".into(), number(until.0 / 1000 + 1));
        let put = self.client.put_item().table_name(&self.table).set_item(Some(item));
        let put = put.condition_expression("attribute_not_exists(pk) OR rev = :holder");
        match put.expression_attribute_values(":holder", text(holder)).send().await {
            Ok(_) => Ok(true),
            Err(error) if error.as_service_error().is_some_and(|e| e.is_conditional_check_failed_exception()) => {
                Ok(false)
            }
            Err(error) => Err(error).context("cannot record the signature's token"),
        }
    }
}
