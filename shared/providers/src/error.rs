//! Why a request does not verify.

/// Why a request does not verify.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum VerifyError {
    /// No secret yields a key.
    #[error("no usable secret is set")]
    NoKey,
    /// Something that the scheme needs is absent.
    #[error("{0} is missing")]
    Missing(String),
    /// Something does not follow the scheme.
    #[error("{0} is malformed")]
    Malformed(String),
    /// No signature matches any secret.
    #[error("the signature does not match")]
    Mismatch,
    /// The signature holds, but its time is outside the tolerance.
    #[error("the signed time is {} s {} the request", .age.unsigned_abs(), if *.age > 0 { "before" } else { "after" })]
    Stale {
        /// Seconds from the signed time to the request; negative if it was signed in the future.
        age: i64,
    },
}

impl VerifyError {
    /// How far the check came.
    pub(crate) fn progress(&self) -> u8 {
        match self {
            Self::NoKey => 0,
            Self::Missing(_) => 1,
            Self::Malformed(_) => 2,
            Self::Mismatch => 3,
            Self::Stale { .. } => 4,
        }
    }
}
