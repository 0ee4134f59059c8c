//! Who may use the console.

pub(crate) mod guard;
pub(crate) mod login;
mod token;

pub use login::link;
pub use token::Token;
