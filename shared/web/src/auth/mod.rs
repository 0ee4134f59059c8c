//! Who may use the console: its owner on this machine, with a token, or a team, through OpenID Connect.

pub(crate) mod guard;
mod identity;
pub(crate) mod local;
pub(crate) mod login;
mod oidc;
mod seal;
pub(crate) mod team;
mod token;

pub use login::link;
pub use token::Token;
