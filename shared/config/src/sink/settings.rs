//! What the rest of Landfall asks of a destination's type.

use landfall_deploy::plan::Grant;

use crate::{SecretName, Source};

/// The settings of one type of destination.
pub trait SinkSettings {
    /// The destination's `type`.
    fn kind(&self) -> &'static str;

    /// Where it sends, for people to read. It must not show a token.
    fn target(&self) -> String;

    /// The key that says where it sends, and each place that this names. No two environments may share one unasked.
    fn places(&self) -> (&'static str, Vec<String>);

    /// What the processor's role needs in order to send, beside reading its [secrets](SinkSettings::secrets).
    fn grants(&self) -> Vec<Grant> {
        Vec::new()
    }

    /// The secrets that the destination with this name needs. The stack creates them.
    fn secrets(&self, _destination: &str) -> Vec<SecretName> {
        Vec::new()
    }

    /// Whether a delivery commits writes, which a second delivery would commit again.
    fn commits_writes(&self) -> bool {
        false
    }

    /// What has no effect, or probably not the one that was meant, given the sources that route to it.
    fn warnings(&self, _sources: &[&Source]) -> Vec<String> {
        Vec::new()
    }
}
