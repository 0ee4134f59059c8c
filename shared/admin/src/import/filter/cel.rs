//! Conditions in CEL, and how they are laid out.

use serde_json::Value;

/// A condition that is longer takes several lines.
const WIDTH: usize = 100;

/// An expression that is true or false.
#[derive(Clone, PartialEq)]
pub enum Cel {
    Always(bool),
    /// A comparison or a call.
    Test(String),
    Not(Box<Cel>),
    All(Vec<Cel>),
    Any(Vec<Cel>),
    /// A list, the name of its element, and what one element must pass.
    Exists(String, String, Box<Cel>),
}

/// A [`Cel::Test`] with this text.
macro_rules! holds {
    ($($text:tt)*) => { $crate::import::filter::cel::Cel::Test(format!($($text)*)) };
}
pub(super) use holds;

pub fn all(parts: impl IntoIterator<Item = Cel>) -> Cel {
    join(parts, true)
}

pub fn any(parts: impl IntoIterator<Item = Cel>) -> Cel {
    join(parts, false)
}

fn join(parts: impl IntoIterator<Item = Cel>, is_all: bool) -> Cel {
    let mut kept = Vec::new();
    for part in parts {
        match part {
            Cel::Always(verdict) if verdict == is_all => {}
            Cel::Always(_) => return part,
            Cel::All(inner) if is_all => kept.extend(inner),
            Cel::Any(inner) if !is_all => kept.extend(inner),
            _ => kept.push(part),
        }
    }
    kept.dedup();
    match kept.len() {
        0 => Cel::Always(is_all),
        1 => kept.remove(0),
        _ if is_all => Cel::All(kept),
        _ => Cel::Any(kept),
    }
}

pub fn not(condition: Cel) -> Cel {
    match condition {
        Cel::Always(verdict) => Cel::Always(!verdict),
        Cel::Not(inner) => *inner,
        _ => Cel::Not(condition.into()),
    }
}

/// `value` in CEL.
pub fn literal(value: &Value) -> String {
    match value {
        Value::Number(written) => number(written.as_f64().unwrap_or_default()),
        Value::Array(items) => format!("[{}]", items.iter().map(literal).collect::<Vec<_>>().join(", ")),
        Value::Object(fields) => {
            let fields = fields.iter().map(|(key, value)| format!("{}: {}", text(key), literal(value)));
            format!("{{{}}}", fields.collect::<Vec<_>>().join(", "))
        }
        // Each of JSON's escapes is one of CEL's.
        _ => value.to_string(),
    }
}

pub fn text(text: &str) -> String {
    Value::from(text).to_string()
}

/// Past 2^53 it is a double, so that a body's integer is rounded as JavaScript rounds it.
pub fn number(number: f64) -> String {
    if number.fract() == 0.0 && number.abs() < 2f64.powi(53) {
        format!("{}", number as i64)
    } else {
        format!("{number:?}")
    }
}

/// Whether `key` can follow a dot.
pub fn is_name(key: &str) -> bool {
    key.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        && !["in", "true", "false", "null"].contains(&key)
}

pub fn field(outer: &str, key: &str) -> String {
    if is_name(key) { format!("{outer}.{key}") } else { format!("{outer}[{}]", text(key)) }
}

pub fn has(outer: &str, key: &str) -> Cel {
    if is_name(key) { holds!("has({outer}.{key})") } else { holds!("{} in {outer}", text(key)) }
}

impl Cel {
    /// Its text, over several lines if it is long.
    pub fn write(&self) -> String {
        self.lay_out(Some(0))
    }

    pub fn on_one_line(&self) -> String {
        self.lay_out(None)
    }

    fn lay_out(&self, indent: Option<usize>) -> String {
        let indent = indent.filter(|indent| indent + self.on_one_line().len() > WIDTH);
        let (line, deeper) = (indent.map(|indent| format!("\n{:indent$}", "")), indent.map(|indent| indent + 2));
        let gap = line.as_deref().unwrap_or(" ");
        let operand = |part: &Self| match part {
            Self::All(_) | Self::Any(_) => format!("({})", part.lay_out(deeper)),
            _ => part.lay_out(indent),
        };
        match self {
            Self::Always(verdict) => verdict.to_string(),
            Self::Test(test) => test.clone(),
            Self::Not(inner) => match &**inner {
                Self::Test(test) if test.contains(' ') => format!("!({test})"),
                inner => format!("!{}", operand(inner)),
            },
            Self::All(parts) => parts.iter().map(operand).collect::<Vec<_>>().join(&format!("{gap}&& ")),
            Self::Any(parts) => parts.iter().map(operand).collect::<Vec<_>>().join(&format!("{gap}|| ")),
            Self::Exists(list, name, inner) => {
                let gap = line.map_or(" ".into(), |line| line + "  ");
                format!("{list}.exists({name},{gap}{})", inner.lay_out(deeper))
            }
        }
    }
}
