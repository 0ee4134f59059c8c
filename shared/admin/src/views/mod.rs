//! What is shown of events, entities, destinations and jobs. A type here that serializes is a row of `--json`.

mod destinations;
mod entities;
mod events;
mod jobs;
mod text;
mod time;

pub use destinations::{DestinationRow, DestinationState};
pub use entities::{EntityRow, FrontRow, ResetRow, WaiterRow};
pub use events::{
    Affected, AttemptRow, Content, DeliveryRow, EventContents, EventDetails, EventRow, OrderRow, ReasonRow, occurred,
};
pub use jobs::{JobKind, JobRow, JobStatus, LeftOutRow, TallyRow};
pub use text::{ID_MISSING, attempt_summary, delivery_summary, order_summary, status_label};
pub use time::{Rfc3339, When};
