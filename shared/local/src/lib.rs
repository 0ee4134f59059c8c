//! Stand-ins for AWS that keep a gateway's data in a folder. Nothing here looks for credentials.

mod connection;
mod copies;
mod direct;
pub mod endpoint;
pub mod environments;
mod files;
mod folder;
pub mod private;
mod run_file;
mod table;
mod tables;
mod threads;
pub mod workers;

pub use files::{BodyFolder, Outbox, SecretFolder};
pub use folder::Folder;
pub use run_file::{DEFAULT_ADDRESS, RunFile};
pub use table::{Reply, TABLE_NAME, Table, Wire, client};
