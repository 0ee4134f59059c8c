//! What each kind of `auth` does.

use anyhow::Result;
use async_trait::async_trait;

use crate::ports::Post;

#[async_trait]
pub(crate) trait Auth: Send + Sync {
    /// Adds the credentials, and marks those headers as sensitive that are secret.
    async fn apply(&self, post: &mut Post) -> Result<()>;

    /// Forgets the credentials of `refused`, which drew a 401. Says whether others may be had.
    async fn invalidate(&self, _refused: &Post) -> bool {
        false
    }
}
