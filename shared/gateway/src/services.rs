//! What the parts of a gateway are built from.

use std::sync::Arc;

use landfall_config::Config;

use crate::ports::{BlobStore, LocalCopies, Meter, Queue};
use crate::public_keys::PublicKeys;
use crate::scripts::Scripts;
use crate::secrets::Secrets;
use crate::store::Store;

/// One environment's configuration, and the adapters that reach its data.
#[derive(Clone)]
pub struct Services {
    /// The sources and destinations.
    pub config: Arc<Config>,
    /// The table.
    pub store: Arc<Store>,
    /// Bodies too large for the table.
    pub blobs: Arc<dyn BlobStore>,
    /// What a data folder has of an event beside those. A stack has nothing.
    pub copies: Option<Arc<dyn LocalCopies>>,
    /// Wakes the processor.
    pub queue: Arc<dyn Queue>,
    /// The sources' and destinations' secrets.
    pub secrets: Arc<Secrets>,
    /// The keys that providers publish.
    pub keys: Arc<PublicKeys>,
    /// Takes what the alarms watch.
    pub meter: Arc<dyn Meter>,
    /// The destinations' filters and transforms, in a process that runs them.
    pub scripts: Arc<Scripts>,
}
