//! The parts that a file in `catalog/`, or a source, describes a provider with. The modules beside this one evaluate them.

mod about;
mod algorithm;
mod events;
mod handshake;
mod order;
mod scheme;
mod stamp;
mod values;

pub(crate) use about::{About, Sample};
pub(crate) use algorithm::{Algorithm, Key};
pub(crate) use events::Aspect;
pub use events::{Case, Distinct, Feed, Volatile};
pub use handshake::Handshake;
pub(crate) use handshake::Verb;
pub use order::{Order, Ties};
pub use scheme::Scheme;
pub(crate) use scheme::{Piece, UrlRule};
pub(crate) use stamp::StampLocation;
pub use values::{Batch, OneOrMore, RetryAfter};
