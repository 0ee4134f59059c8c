//! Cuts a body that holds several updates into one body for each, in the same envelope.

use serde::Deserialize;

use crate::Locator;
use crate::field::Field;
use crate::json::{self, Path, span};

/// The most events in one request. SendGrid's largest batch, 768 KB, holds about 4,000.
pub const MAX_BATCH: usize = 10_000;
const EACH: &str = "*";
/// Each update gets a copy of the envelope, so a large one multiplies.
const MAX_BYTES: usize = 32 * 1024 * 1024;

/// Where the updates are: paths in which `*` is each element of an array.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(try_from = "toml::Value")]
pub struct Split(Vec<Path>);

impl TryFrom<toml::Value> for Split {
    type Error = String;

    fn try_from(value: toml::Value) -> Result<Self, String> {
        const FORM: &str = "split must be false, or paths that end in *, such as [\"entry.*.changes.*\"]";
        let path = |value: toml::Value| match value {
            toml::Value::String(text) if text.trim().rsplit('.').next() == Some(EACH) => {
                text.trim().to_owned().try_into()
            }
            _ => Err(FORM.to_owned()),
        };
        match value {
            toml::Value::Boolean(false) => Ok(Self::default()),
            toml::Value::Array(paths) => paths.into_iter().map(path).collect::<Result<_, _>>().map(Self),
            one => Ok(Self(vec![path(one)?])),
        }
    }
}

impl Split {
    /// Whether it names no array.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether `id` reads the update itself, and not only the envelope that updates share.
    pub fn is_read_by(&self, id: &Locator) -> bool {
        let is_inside = |path: &Path, split: &Path| {
            let mut steps = path.steps();
            split.steps().all(|step| steps.next() == Some(if step == EACH { "0" } else { step }))
        };
        id.preferred_fields().any(|field| match field {
            Field::Json(path) => self.0.iter().any(|split| is_inside(path, split)),
            Field::Body | Field::Hash(_) => true,
            _ => false,
        })
    }

    /// A body for each update. None unless there are several, and they fit the limits.
    pub(crate) fn apply(&self, body: &[u8]) -> Option<Vec<Vec<u8>>> {
        let paths: Vec<Vec<_>> = self.0.iter().map(|path| path.steps().collect()).collect();
        let paths: Vec<_> = paths.iter().map(Vec::as_slice).collect();
        if paths.is_empty() || !json::is_valid(body) {
            return None;
        }
        narrow(body, &paths).filter(|bodies| bodies.len() > 1)
    }
}

fn after<'a>(paths: &[&'a [&'a str]], step: &[u8]) -> Vec<&'a [&'a str]> {
    paths
        .iter()
        .filter_map(|path| path.split_first())
        .filter(|(first, _)| first.as_bytes() == step)
        .map(|(_, rest)| rest)
        .collect()
}

/// Collects bodies until there are too many.
#[derive(Default)]
struct Bodies {
    all: Vec<Vec<u8>>,
    bytes: usize,
}

impl Bodies {
    fn add(&mut self, before: &[u8], middle: &[u8], after: &[u8]) -> Option<()> {
        self.bytes += before.len() + middle.len() + after.len();
        (self.bytes <= MAX_BYTES && self.all.len() < MAX_BATCH).then(|| self.all.push([before, middle, after].concat()))
    }
}

/// `value` once for each update that it holds, without the others. It is empty if `value` holds none.
fn narrow(value: &[u8], paths: &[&[&str]]) -> Option<Vec<Vec<u8>>> {
    let mut bodies = Bodies::default();
    if paths.iter().any(|path| path.first() == Some(&EACH)) {
        let (elements, rest) = (Path::ROOT.elements(value, usize::MAX).unwrap_or_default(), after(paths, b"*"));
        if let Some((first, last)) = elements.first().zip(elements.last()) {
            let (head, tail) = (&value[..span(value, first).start], &value[span(value, last).end..]);
            for element in &elements {
                // An element that holds no known kind of update is an event all the same.
                let inner = Some(narrow(element, &rest)?).filter(|inner| !inner.is_empty());
                inner
                    .unwrap_or_else(|| vec![element.to_vec()])
                    .iter()
                    .try_for_each(|one| bodies.add(head, one, tail))?;
            }
            return Some(bodies.all);
        }
    }

    let (mut members, mut start) = (Vec::new(), value.len() - value.trim_ascii_start().len() + 1);
    for (key, inner) in json::member_values(value) {
        let (rest, at) = (after(paths, &key), span(value, inner));
        let updates = if rest.is_empty() { Vec::new() } else { narrow(inner, &rest)? };
        let name = value[start..at.start].trim_ascii_start();
        members.push((name.strip_prefix(b",").map_or(&value[start..at.start], |name| name), inner, updates));
        start = at.end;
    }
    let opening = &value[..(value.len() - value.trim_ascii_start().len() + 1).min(value.len())];
    for (index, (name, _, updates)) in members.iter().enumerate().filter(|(_, member)| !member.2.is_empty()) {
        let (mut head, mut tail) = (opening.to_vec(), Vec::new());
        for (other, (name, inner, _)) in members.iter().enumerate().filter(|(_, member)| member.2.is_empty()) {
            match other < index {
                true => head.extend([name, inner, b",".as_slice()].concat()),
                false => tail.extend([b",".as_slice(), name, inner].concat()),
            }
        }
        head.extend(*name);
        tail.extend(&value[start..]);
        updates.iter().try_for_each(|one| bodies.add(&head, one, &tail))?;
    }
    Some(bodies.all)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split(paths: &[&str], body: &str) -> Option<Vec<String>> {
        let split = Split(paths.iter().map(|path| Path::new(*path)).collect());
        Some(split.apply(body.as_bytes())?.into_iter().map(|body| String::from_utf8(body).unwrap()).collect())
    }

    #[test]
    fn each_update_keeps_the_envelope_as_it_was_written() {
        let bodies = split(&["a.*"], " { \"n\": 1.0, \"a\": [ 1, {} ], \"z\": \"é\" }\n").unwrap();
        assert_eq!(bodies, ["1", "{}"].map(|one| format!(" {{ \"n\": 1.0, \"a\": [ {one} ], \"z\": \"é\" }}\n")));
    }

    #[test]
    fn an_update_leaves_out_its_neighbours_of_every_kind() {
        let bodies = split(&["*.a.*", "*.b.*"], r#"[{"a":[1,2],"id":7,"b":[3]},{"a":[],"b":[4]},{"c":5},6]"#).unwrap();
        let expected = [
            r#"[{"a":[1],"id":7}]"#,
            r#"[{"a":[2],"id":7}]"#,
            r#"[{"id":7,"b":[3]}]"#,
            r#"[{"a":[],"b":[4]}]"#,
            r#"[{"c":5}]"#,
            "[6]",
        ];
        assert_eq!(bodies, expected);
    }

    #[test]
    fn a_body_stays_whole_unless_it_can_be_split() {
        let large = format!(r#"{{"pad":"{}","a":[{}1]}}"#, "x".repeat(1 << 20), "1,".repeat(40));
        for body in [r#"{"a":[1]}"#, r#"{"a":[]}"#, r#"{"a":{"b":1,"c":2}}"#, r#"{"a":[1,2]"#, "", "7", &large] {
            assert_eq!(split(&["a.*"], body), None);
        }
    }
}
