//! What the rest of Landfall asks of a destination's type.

use landfall_deploy::plan::Grant;

use super::commit::Commit;
use crate::{SecretName, Source};

/// The settings of one type of destination.
pub trait SinkSettings {
    /// The destination's `type`.
    fn kind(&self) -> &'static str;

    /// Where it sends, for people to read. It must not show a token.
    fn target(&self) -> String;

    /// Each place that it sends or writes to, after the key that names it. No two environments may share one unasked.
    fn places(&self) -> Vec<(&'static str, String)>;

    /// What the processor's role needs in order to send, beside reading its [secrets](SinkSettings::secrets).
    fn grants(&self) -> Vec<Grant> {
        Vec::new()
    }

    /// The secrets that the destination with this name needs. The stack creates them.
    fn secrets(&self, _destination: &str) -> Vec<SecretName> {
        Vec::new()
    }

    /// The most bytes that its envelope may have. Older queues, and topics, take 256 KiB with the attributes.
    fn max_envelope(&self) -> usize {
        255 * 1024
    }

    /// Where the writes that it answers with may go, if it has `commit = true`.
    fn commit(&self) -> Option<&Commit> {
        None
    }

    /// Whether a delivery commits writes, which a second delivery would commit again.
    fn commits_writes(&self) -> bool {
        self.commit().is_some()
    }

    /// Whether its target may pass events on in another order than it was sent them.
    fn reorders(&self) -> bool {
        false
    }

    /// What has no effect, or probably not the one that was meant, given the sources that route to it.
    fn warnings(&self, _sources: &[&Source]) -> Vec<String> {
        Vec::new()
    }
}
