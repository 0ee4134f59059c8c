//! Explains a failed verification by trying the usual mistakes.

use std::time::Duration;

use http::HeaderMap;
use jiff::Timestamp;
use serde::de::IgnoredAny;

use crate::{KeyRule, Provider, Scheme, Secret, VerifyError, catalog};

/// Likely causes of `error`, each with its fix. No secret appears in them.
pub fn diagnose(
    provider: &Provider,
    secrets: &[Secret],
    headers: &HeaderMap,
    body: &[u8],
    error: &VerifyError,
) -> Vec<String> {
    let holds = |scheme: &Scheme, secrets: &[Secret], body: &[u8]| {
        scheme.verify(secrets, headers, body, Timestamp::UNIX_EPOCH, Duration::MAX).is_ok()
    };
    if let VerifyError::Stale { age } = error {
        return vec![clock_advice(*age).into()];
    }

    let scheme = &provider.scheme;
    let mut causes = Vec::new();
    let (other_rule, mistake) = match scheme.key {
        KeyRule::Text => (KeyRule::Base64, "base64-decoded, but this provider uses it as text"),
        KeyRule::Base64 => (KeyRule::Text, "used as text, but this provider base64-decodes it"),
    };
    if holds(&Scheme { key: other_rule, ..scheme.clone() }, secrets, body) {
        causes.push(format!("It was signed with the secret {mistake}. Fix the signer's key."));
    }
    for (mistake, variant) in secrets.iter().flat_map(|secret| secret_variants(secret.expose())) {
        if holds(scheme, &[Secret::new(&variant)], body) {
            causes.push(format!("It was signed with the secret {mistake}. Make both copies the same."));
        }
    }
    if let Some((change, _)) = body_variants(body).iter().find(|(_, body)| holds(scheme, secrets, body)) {
        causes.push(format!("The body changed after signing: {change}. Keep the raw bytes."));
    }
    for other in catalog::all().iter().filter(|other| other.name != provider.name) {
        let name = other.name;
        if holds(&other.scheme, secrets, body) {
            causes.push(format!("It verifies as {name}. If {name} sent it, set provider = \"{name}\"."));
        } else if headers.contains_key(&other.scheme.header) && !headers.contains_key(&scheme.header) {
            let header = &other.scheme.header;
            causes.push(format!("It has the {header} header that {name} sends. Check the source."));
        }
    }
    if causes.is_empty() && *error == VerifyError::Mismatch {
        causes.push(
            "No usual mistake explains it: the secret is another one (rotated, or from another \
             environment), or the request was altered."
                .into(),
        );
    }
    causes
}

fn clock_advice(age: i64) -> &'static str {
    // Seconds will not reach this for three thousand years; milliseconds already have.
    const MILLISECONDS_AHEAD: i64 = -100_000_000_000;
    if age < MILLISECONDS_AHEAD {
        "The signature holds, but its timestamp is in milliseconds. It must be in seconds."
    } else {
        "The signature holds, so the sender's clock is off or the request was replayed. \
         Fix the clock, or raise the source's tolerance."
    }
}

fn secret_variants(secret: &str) -> Vec<(&'static str, String)> {
    let mut variants: Vec<_> =
        ["\n", "\r\n", " "].iter().map(|space| ("followed by whitespace", format!("{secret}{space}"))).collect();
    variants.push(("preceded by whitespace", format!(" {secret}")));
    variants.push(("without its quotes", secret.trim_matches(['"', '\'']).into()));
    variants.push(match secret.strip_prefix("whsec_") {
        Some(bare) => ("without its whsec_ prefix", bare.into()),
        None => ("behind a whsec_ prefix", format!("whsec_{secret}")),
    });
    variants
}

fn body_variants(body: &[u8]) -> Vec<(&'static str, Vec<u8>)> {
    let mut variants = vec![
        ("whitespace was added around it", body.trim_ascii().to_vec()),
        ("its trailing newline (whitespace) was lost", [body, b"\n"].concat()),
        ("its trailing newline (whitespace) was lost", [body, b"\r\n"].concat()),
    ];
    let Ok(text) = str::from_utf8(body) else { return variants };
    variants.push(("its line endings (whitespace) became CRLF", text.replace("\r\n", "\n").into()));
    variants.push(("its line endings (whitespace) became LF", text.replace('\n', "\r\n").into()));
    variants.push(("a byte-order mark was added", text.trim_start_matches('\u{feff}').into()));
    if serde_json::from_str::<IgnoredAny>(text).is_ok() {
        let reserialised = "the JSON was parsed and re-serialised";
        for (comma, colon, indent) in [("", "", 0), (" ", " ", 0), ("", " ", 2), ("", " ", 4)] {
            variants.push((reserialised, respace(text, comma, colon, indent).into()));
        }
    }
    variants
}

/// Lays valid JSON out as common serialisers do, keeping key order, numbers and escapes.
fn respace(json: &str, after_comma: &str, after_colon: &str, indent: usize) -> String {
    // Keeps the output linear in the input, however deep the nesting.
    const MAX_DEPTH: usize = 32;
    let line = |depth: usize| match indent {
        0 => String::new(),
        _ => format!("\n{}", " ".repeat(indent * depth.min(MAX_DEPTH))),
    };
    let (mut out, mut depth, mut in_string) = (String::new(), 0, false);
    let mut chars = json.chars();
    while let Some(c) = chars.next() {
        match (in_string, c) {
            (true, '\\') => out.extend([c].into_iter().chain(chars.next())),
            (_, '"') => {
                in_string = !in_string;
                out.push(c);
            }
            (false, '{' | '[') => {
                depth += 1;
                out.push_str(&format!("{c}{}", line(depth)));
            }
            (false, '}' | ']') => {
                depth -= 1;
                out.truncate(out.trim_end().len());
                if !out.ends_with(['{', '[']) {
                    out.push_str(&line(depth));
                }
                out.push(c);
            }
            (false, ',') => out.push_str(&format!(",{after_comma}{}", line(depth))),
            (false, ':') => out.push_str(&format!(":{after_colon}")),
            (false, _) if c.is_ascii_whitespace() => {}
            _ => out.push(c),
        }
    }
    out
}
