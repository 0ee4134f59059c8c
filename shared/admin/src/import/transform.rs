//! A transformation, whose code is kept as it is. What it reads is found in its text, so an alias can hide some.

use landfall_config::MAX_TRANSFORM;
use serde_json::Value;

use super::export::{Export, name_of};
use super::report::Findings;
use super::source::Inlet;

#[derive(Clone, PartialEq)]
pub struct Transform {
    pub name: String,
    pub code: String,
}

/// The transformation of `rule`, unless its code cannot be written.
pub fn read(rule: &Value, export: &Export, inlet: &mut Inlet, findings: &mut Findings) -> Option<Transform> {
    let model = export.find(&rule["transformation_id"]).unwrap_or(&rule["transformation"]);
    let Some(code) = model["code"].as_str() else {
        findings.leave_out(
            "the export lacks the code of its transformation",
            "add each page of GET /transformations to the files, and import again",
        );
        return None;
    };
    if code.len() > MAX_TRANSFORM {
        findings.leave_out("its transformation is larger than 1 MiB", "make it smaller, and import again");
        return None;
    }
    if export.reveals(code) {
        findings
            .leave_out("its transformation has a secret in its code", "take that out of the file, and import again");
        return None;
    }
    let variables: Vec<_> = model["env"].as_object().into_iter().flatten().map(|(name, _)| &**name).collect();
    if code.contains("process")
        && (!variables.is_empty() || model["env"].is_null() && model["encrypted_env"].is_string())
    {
        let names = if variables.is_empty() { "its variables".into() } else { variables.join(", ") };
        findings.disable(
            format!("the values of {names} are not written, since they may be secrets"),
            "put plain ones in transform_env, and send a token with secret_headers",
        );
    }
    let transform = Transform { name: name_of(model).into(), code: code.into() };
    for name in transform.headers() {
        if let Err(problem) = inlet.store(&name) {
            findings
                .disable(format!("in its transformation, {problem}"), "edit the transform, or the source's headers");
        }
    }
    let is_read = |rest: &str| !rest.starts_with([',', '}']) && !is_assignment(rest);
    if [".path", ".query", ".parsed_query"].iter().any(|part| transform.after(part).any(is_read)) {
        findings.disable(
            "its transformation reads the path or the query, and Landfall keeps no path and only a signed query",
            "check the result with `landfall try`",
        );
    }
    Some(transform)
}

fn is_in_name(c: char) -> bool {
    c.is_alphanumeric() || "_$".contains(c)
}

fn is_assignment(rest: &str) -> bool {
    rest.starts_with('=') && !rest.starts_with("==")
}

impl Transform {
    /// What follows each use of `word`, outside lines of comment.
    fn after<'a>(&'a self, word: &'a str) -> impl Iterator<Item = &'a str> {
        let is_comment = |at: usize| {
            let line = self.code[..at].rsplit('\n').next().unwrap_or_default().trim_start();
            line.starts_with("//") || line.starts_with("* ")
        };
        let uses = self.code.match_indices(word).filter(move |(at, _)| !is_comment(*at));
        let rests = uses.map(|(at, word)| &self.code[at + word.len()..]);
        rests.filter(|rest| !rest.starts_with(is_in_name)).map(str::trim_start)
    }

    /// The headers that it reads by name. Hookdeck gives them in lower case, so no other name finds one.
    fn headers(&self) -> Vec<String> {
        let name = |rest: &str| {
            let rest = rest
                .trim_start_matches(['?', '.'])
                .strip_prefix('[')
                .map(str::trim_start)
                .or(rest.trim_start_matches('?').strip_prefix('.'))?;
            let (name, rest) = match rest.strip_prefix(['"', '\'', '`']) {
                Some(quoted) => quoted
                    .split_once(['"', '\'', '`'])
                    .and_then(|(name, rest)| Some((name, rest.split_once(']')?.1)))?,
                None => rest.split_at(rest.find(|c| !is_in_name(c))?),
            };
            // After a bare name, a bracket means that the name was a variable's.
            let is_read = !is_assignment(rest.trim_start()) && !rest.starts_with(['(', ']']);
            (is_read && !name.is_empty() && name == name.to_lowercase()).then(|| name.to_owned())
        };
        // Code deletes the length so that it is counted again.
        self.after("headers").filter_map(name).filter(|name| name != "content-length").collect()
    }

    /// Whether it reads more of `context.connection` than the `same` fields, such as `.source.name`.
    pub fn reads_other_context(&self, same: &[&str]) -> bool {
        self.after("connection").any(|rest| {
            let start: String = rest.chars().filter(|c| *c != '?').take(32).collect();
            !rest.starts_with('}') && !same.iter().any(|field| start.starts_with(field))
        })
    }
}
