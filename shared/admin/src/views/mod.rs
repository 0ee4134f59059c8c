//! What is shown of events, entities and destinations. A type here that serializes is a row of `--json`.

mod destinations;
mod entities;
mod events;
mod text;
mod time;

pub use destinations::{DestinationRow, DestinationState};
pub use entities::{EntityRow, FrontRow, ResetRow, WaiterRow};
pub use events::{
    Affected, AttemptRow, Content, DeliveryRow, EventContents, EventDetails, EventRow, OrderRow, ReasonRow,
};
pub use text::{ID_MISSING, attempt_summary, delivery_summary, order_summary, status_label};
pub use time::Rfc3339;
