//! Why something was not done.

/// Each text says what to do next.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// What was named does not exist.
    #[error("{0}")]
    NotFound(String),
    /// What was asked for is not valid, or not safe as things stand.
    #[error("{0}")]
    Refused(String),
    /// The one who asks has no right to it.
    #[error("{0}")]
    Forbidden(String),
    /// A service, a file or a provider has failed.
    #[error("{0:#}")]
    Failed(anyhow::Error),
}

impl Error {
    /// For a list that is asked to go on from a place that it has never named.
    pub fn bad_cursor() -> Self {
        Self::Refused("the cursor is not one that this list has given".into())
    }
}

/// A value, or why there is none.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// An [`Error`] inside keeps its kind.
impl From<anyhow::Error> for Error {
    fn from(error: anyhow::Error) -> Self {
        match error.downcast_ref() {
            Some(Self::NotFound(_)) => Self::NotFound(format!("{error:#}")),
            Some(Self::Refused(_)) => Self::Refused(format!("{error:#}")),
            Some(Self::Forbidden(_)) => Self::Forbidden(format!("{error:#}")),
            _ => Self::Failed(error),
        }
    }
}

impl From<landfall_config::ConfigError> for Error {
    fn from(error: landfall_config::ConfigError) -> Self {
        Self::Refused(error.to_string())
    }
}

/// Returns [`Error::Refused`] with this text.
macro_rules! refuse {
    ($($text:tt)*) => { return Err($crate::Error::Refused(format!($($text)*)).into()) };
}

/// The same, unless the condition holds.
macro_rules! require {
    ($condition:expr, $($text:tt)*) => {
        if !$condition {
            $crate::error::refuse!($($text)*);
        }
    };
}

pub(crate) use {refuse, require};
