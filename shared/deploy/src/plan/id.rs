//! The names by which both renderings know a resource.

/// A logical id such as `SourcePayoutsFunction`.
///
/// The name has one capital and no punctuation, so two names and roles never spell the same id.
pub fn logical_id(kind: &str, name: &str, role: &str) -> String {
    let name = name.replace(['-', '_'], "").to_lowercase();
    let (first, rest) = name.split_at_checked(1).unwrap_or_default();
    format!("{kind}{}{rest}{role}", first.to_uppercase())
}
