//! Who a session acts for.

use schemars::JsonSchema;
use serde::Serialize;

/// What somebody may do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// Look.
    Viewer,
    /// Look, and change things.
    Operator,
}

/// What somebody has come through.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Via {
    /// The command line.
    Command,
    /// The console's pages.
    Console,
    /// Its API.
    Api,
}

impl Via {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Command => "command",
            Self::Console => "console",
            Self::Api => "api",
        }
    }
}

/// A person, or their program.
#[derive(Clone, Debug)]
pub struct Actor {
    /// Their login. With none, they are whoever runs this process.
    pub login: Option<String>,
    /// What they have come through.
    pub via: Via,
    /// What they may do.
    pub role: Role,
    /// Whether they may see what came with an event, and whatever may quote that.
    pub sees_bodies: bool,
}

impl Actor {
    /// Whoever runs this process, and so has every right that it has.
    pub fn owner(via: Via) -> Self {
        Self { login: None, via, role: Role::Operator, sees_bodies: true }
    }
}
