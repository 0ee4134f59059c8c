//! A destination's URL, without what may be a secret. `landfall.toml` is committed and deployed as plain text.

use landfall_core::address;
use url::Url;

use super::export::Export;
use super::report::Findings;

const PLACEHOLDER: &str = "REMOVED";
/// The whole path of these is the credential, however short its parts are.
const SECRET_PATHS: [&str; 2] = ["hooks.slack.com", "hooks.zapier.com"];

pub struct Address {
    pub url: String,
    pub is_private: bool,
}

/// None if `text` is no URL of HTTP.
pub fn read(text: &str, export: &Export, findings: &mut Findings) -> Option<Address> {
    let given = address::parse(text, true).ok()?;
    let mut url = given.clone();
    if !url.username().is_empty() || url.password().is_some() {
        url.set_password(None).and(url.set_username("")).ok()?;
        findings.disable(
            "the login in its URL is left out",
            "set secret_headers = true, and store it as an Authorization header with `landfall destinations headers`",
        );
    }
    let without_login = url.clone();
    hide_tokens(&mut url, export);
    if url != without_login {
        findings.disable(
            format!("what may be a token in its URL is written as {PLACEHOLDER}"),
            "move it to secret_headers, or put it back if landfall.toml may hold it",
        );
    }
    let is_private = address::parse(text, false).is_err();
    if is_private {
        findings.disable(
            "its URL is not https with a public name",
            "give it such a URL and remove allow_private, or keep that if you mean it",
        );
    }
    url.set_fragment(None);
    Some(Address { url: url.into(), is_private })
}

fn hide_tokens(url: &mut Url, export: &Export) {
    let is_token = |text: &str| looks_random(text) || export.reveals(text);
    let path = url.path().split('/').map(|part| if is_token(part) { PLACEHOLDER } else { part });
    let is_secret = url.host_str().is_some_and(|host| SECRET_PATHS.contains(&host));
    let path = if is_secret { PLACEHOLDER.into() } else { path.collect::<Vec<_>>().join("/") };
    url.set_path(&path);
    let parameter = |text: &str| match text.split_once('=') {
        Some((name, value)) if sounds_secret(name) || name == "code" || is_token(value) => {
            format!("{name}={PLACEHOLDER}")
        }
        None if is_token(text) => PLACEHOLDER.into(),
        _ => text.to_owned(),
    };
    let query = url.query().map(|query| query.split('&').map(parameter).collect::<Vec<_>>().join("&"));
    url.set_query(query.as_deref());
}

/// Whether the name of a header, a parameter or a field suggests a credential.
pub fn sounds_secret(name: &str) -> bool {
    let name = name.to_lowercase().replace(['-', '_'], "");
    ["key", "sig", "auth", "pass", "pwd"].contains(&&*name)
        || ["token", "secret", "password", "signature", "apikey", "accesskey", "authkey"]
            .iter()
            .any(|end| name.ends_with(end))
}

/// A UUID, or a long run of letters and digits.
fn looks_random(text: &str) -> bool {
    let is_long = |run: &str| run.len() >= if run.contains(|c: char| c.is_ascii_digit()) { 16 } else { 28 };
    let is_uuid = text.len() == 36 && text.chars().all(|c| c.is_ascii_hexdigit() || c == '-');
    is_uuid || text.split(|c: char| !c.is_ascii_alphanumeric()).any(is_long)
}
