//! The measurements. Each checks what it times, so that a wrong answer cannot pass for a fast one.

pub mod batch;
pub mod before;
pub mod blocked;
pub mod cost;
pub mod destinations;
pub mod dev;
pub mod ingest;
pub mod load;
pub mod order;
pub mod outage;
pub mod scripts;
pub mod stored;
