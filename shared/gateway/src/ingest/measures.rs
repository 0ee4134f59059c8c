//! What a request tells the alarms. A stranger's must not look like a provider's.

use landfall_core::metric::Metric;
use landfall_providers::{Provider, Request, VerifyError};

use super::Problem;
use crate::public_keys::KeyError;

/// The share of requests that may fail their signature.
const FAILURE_BUDGET: f64 = 0.01;

/// What is known of a request's signature.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Signature {
    #[default]
    Unchecked,
    /// Missing or malformed, as a scanner's is.
    Absent,
    Wrong,
    Stale,
    /// Well formed, and there was no secret or key to check it with.
    Uncheckable,
    Holds,
}

impl Signature {
    pub fn of(provider: &Provider, request: &Request, problem: Option<&Problem>) -> Self {
        match problem {
            None => Self::Holds,
            Some(Problem::Signature(VerifyError::Stale { .. })) => Self::Stale,
            Some(Problem::Signature(VerifyError::Missing(_) | VerifyError::Malformed(_))) => Self::Absent,
            Some(Problem::Signature(VerifyError::Mismatch | VerifyError::OtherAccount | VerifyError::Untrusted(_))) => {
                Self::Wrong
            }
            Some(_) if !provider.looks_signed(request) => Self::Absent,
            Some(
                Problem::WrongVerifyToken
                | Problem::Key(KeyError::Rationed)
                | Problem::Signature(VerifyError::TooLarge(_)),
            ) => Self::Wrong,
            Some(_) => Self::Uncheckable,
        }
    }
}

pub(super) fn readings(signature: Signature, problem: Option<&Problem>) -> Vec<(Metric, f64)> {
    use Signature::{Absent, Holds, Stale, Uncheckable, Unchecked, Wrong};
    let (status, code) = problem.map(Problem::kind).map_or((200, ""), |(status, code)| (status.as_u16(), code));
    let is_refused_as_signed = problem.is_some() && matches!(signature, Holds | Stale | Uncheckable);
    let failed = f64::from(status == 401 || signature == Wrong && status != 413);
    [
        (
            Metric::Answered,
            !(400..500).contains(&status) && !matches!(signature, Absent | Wrong),
            problem.is_none().into(),
        ),
        (Metric::Verified, !matches!(signature, Unchecked | Absent), (signature == Holds).into()),
        (Metric::SignatureFailed, signature != Unchecked && failed > 0.0, failed),
        (Metric::SignatureFailuresOverBudget, signature != Unchecked, failed - FAILURE_BUDGET),
        (Metric::SignedRefused, is_refused_as_signed, 1.0),
        // A 405 is `doctor`'s probe, or a browser that looks.
        (Metric::Refused(code), problem.is_some() && status != 405, 1.0),
    ]
    .into_iter()
    .filter_map(|(metric, applies, value)| applies.then_some((metric, value)))
    .collect()
}
