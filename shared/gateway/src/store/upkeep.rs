//! The table's own settings.

use anyhow::Result;
use aws_sdk_dynamodb::types::{PointInTimeRecoveryStatus, TimeToLiveStatus};

use super::Store;

impl Store {
    /// Whether the table deletes expired items, and whether it can be restored to a point in time.
    pub async fn upkeep(&self) -> Result<(bool, bool)> {
        let expiry = self.client.describe_time_to_live().table_name(&self.table).send().await?;
        let expires = expiry.time_to_live_description().is_some_and(|expiry| {
            matches!(expiry.time_to_live_status(), Some(TimeToLiveStatus::Enabled | TimeToLiveStatus::Enabling))
                && expiry.attribute_name() == Some("expires")
        });
        let backups = self.client.describe_continuous_backups().table_name(&self.table).send().await?;
        let recovery =
            backups.continuous_backups_description().and_then(|all| all.point_in_time_recovery_description());
        let status = recovery.and_then(|recovery| recovery.point_in_time_recovery_status());
        Ok((expires, status == Some(&PointInTimeRecoveryStatus::Enabled)))
    }
}
