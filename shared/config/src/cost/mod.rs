//! What a configuration costs. `landfall cost` prints this model, and the benchmark checks it against what it counts.

mod events;
mod standing;
mod usage;

pub use events::Load;
pub use standing::{Standing, sweep};
pub use usage::{Bill, Usage};
