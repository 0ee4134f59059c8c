//! What a request tells the alarms. A stranger's must not look like a provider's.

use landfall_core::metric::Metric;
use landfall_providers::{Provider, Request, VerifyError};

use super::Problem;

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
    /// Well formed, and there was no secret to check it with.
    Uncheckable,
    Holds,
}

impl Signature {
    pub fn of(provider: &Provider, request: &Request, problem: Option<&Problem>) -> Self {
        match problem {
            None => Self::Holds,
            Some(Problem::Signature(VerifyError::Mismatch)) => Self::Wrong,
            Some(Problem::Signature(VerifyError::Stale { .. })) => Self::Stale,
            Some(Problem::Signature(VerifyError::Missing(_) | VerifyError::Malformed(_))) => Self::Absent,
            // Any key will do to see whether the check gets as far as comparing.
            Some(_) => match provider.verify(provider.generate_secret(&[1; 32]).as_slice(), request) {
                Err(VerifyError::Mismatch) => Self::Uncheckable,
                _ => Self::Absent,
            },
        }
    }
}

pub(super) fn readings(signature: Signature, problem: Option<&Problem>) -> Vec<(Metric, f64)> {
    use Signature::{Absent, Holds, Stale, Uncheckable, Unchecked};
    let status = problem.map_or(200, |problem| problem.kind().0.as_u16());
    let is_refused_as_signed = problem.is_some() && matches!(signature, Holds | Stale | Uncheckable);
    let failed = f64::from(status == 401);
    [
        (Metric::Answered, !(400..500).contains(&status) && signature != Absent, problem.is_none().into()),
        (Metric::Verified, !matches!(signature, Unchecked | Absent), (signature == Holds).into()),
        (Metric::SignatureFailed, signature != Unchecked, failed),
        (Metric::SignatureFailuresOverBudget, signature != Unchecked, failed - FAILURE_BUDGET),
        (Metric::SignedRefused, is_refused_as_signed, 1.0),
    ]
    .into_iter()
    .filter_map(|(metric, applies, value)| applies.then_some((metric, value)))
    .collect()
}
