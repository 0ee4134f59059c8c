//! The metrics that the functions write and the template's alarms read.

/// Every metric is in this CloudWatch namespace, under the dimension `Stack`.
pub const NAMESPACE: &str = "Landfall";
/// The cause of a refusal by a source's `allow_from`.
pub const ADDRESS_NOT_ALLOWED: &str = "address_not_allowed";

/// A measurement. Each is billed for the hours in which it is written, so most are 1 or 0 and serve as both a count and a rate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Metric {
    /// For a request that gets no 4xx: whether it was answered with success.
    Answered,
    /// For a request with a well-formed signature: whether that held. Kept for each source.
    Verified,
    /// A request got a 401.
    SignatureFailed,
    /// For a request whose signature was checked: whether it got a 401, less 0.01. Its sum is how many more have failed than the 1% that may.
    SignatureFailuresOverBudget,
    /// A request was turned away that was signed, or may have been.
    SignedRefused,
    /// A request was turned away with this code, which is its dimension `Cause`.
    Refused(&'static str),
    /// A request came with a known id and other content.
    Conflicts,
    /// How many events of a request went to the bucket, since the table did not take them.
    Spilled,
    /// For a run of a source's `reconcile`: how many missed events it brought in.
    Recovered,
    /// For an attempt at a delivery: whether it succeeded.
    AttemptSucceeded,
    /// Seconds from receipt to delivery.
    DeliveryLatency,
    /// A delivery has used up its retries.
    FailedDeliveries,
    /// Seconds since the oldest event with a pending delivery was received.
    OldestPendingAge,
    /// The longest that `in_order` has kept a delivery behind another, in seconds. Only where that is used.
    OldestBlockedAge,
    /// The destinations that are stopped, or removed while deliveries are held for them.
    DestinationsNeedingAttention,
    /// For a run of the sweeper: whether it met no error.
    Swept,
}

impl Metric {
    /// Its name in CloudWatch.
    pub fn name(self) -> String {
        if let Self::Refused(_) = self { "Refused".into() } else { format!("{self:?}") }
    }

    /// Its unit in CloudWatch.
    pub fn unit(self) -> &'static str {
        if matches!(self, Self::DeliveryLatency | Self::OldestPendingAge | Self::OldestBlockedAge) {
            "Seconds"
        } else {
            "Count"
        }
    }

    /// The dimension that it has beside `Stack`.
    pub fn dimension(self) -> Option<&'static str> {
        match self {
            Self::Verified => Some("Source"),
            Self::Refused(_) => Some("Cause"),
            _ => None,
        }
    }
}
