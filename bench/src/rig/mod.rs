//! What the binaries run against. It uses threads and blocking sockets, since an async timer is only good to 1 ms.

pub mod aws;
pub mod capacity;
pub mod destination;
pub mod dev;
pub mod events;
pub mod http;
pub mod lambda;
pub mod parked;
pub mod process;
pub mod programs;
pub mod stack;
mod tls;
