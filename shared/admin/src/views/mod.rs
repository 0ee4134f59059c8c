//! What is shown of events and destinations. A type here that serializes is a row of `--json`.

mod destinations;
mod events;
mod text;
mod time;

pub use destinations::{DestinationRow, DestinationState};
pub use events::{Affected, AttemptRow, Content, DeliveryRow, EventContents, EventDetails, EventRow, ReasonRow};
pub use text::{ID_MISSING, attempt_summary, delivery_summary, status_label};
pub use time::Rfc3339;
