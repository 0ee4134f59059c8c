//! Where a part of a filter stands, and which value of the request it tests.

use std::fmt;

use super::cel::{Cel, holds};

/// A condition, or why there can be none. No reason quotes a value.
pub type Outcome = Result<Cel, String>;

/// What is known of a value's type.
#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    Any,
    NotList,
    List,
    Map,
    Text,
}

/// A value of the request, in CEL.
#[derive(Clone)]
pub struct Subject {
    pub text: String,
    pub shape: Shape,
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl Subject {
    pub fn is(&self, shape: Shape) -> Cel {
        match (self.shape, shape) {
            (Shape::Any, Shape::List) => holds!("type({self}) == list"),
            (Shape::Any | Shape::NotList, Shape::Map) => holds!("type({self}) == map"),
            (Shape::Any | Shape::NotList, Shape::Text) => holds!("type({self}) == string"),
            (known, _) => Cel::Always(known == shape),
        }
    }

    pub fn known_as(&self, shape: Shape) -> Self {
        Self { text: self.text.clone(), shape }
    }
}

/// Where in a filter a part is.
#[derive(Clone)]
pub struct Place {
    pub root: &'static str,
    /// Whether a match here keeps the event from being sent.
    pub is_negated: bool,
    /// The field that is being matched, unless that is the root.
    pub key: Option<String>,
    /// The loops around it.
    pub levels: Vec<Level>,
}

#[derive(Clone)]
pub struct Level {
    pub key: Option<String>,
    pub whole: Subject,
    pub element: String,
}

impl Place {
    pub fn negated(&self) -> Self {
        Self { is_negated: !self.is_negated, ..self.clone() }
    }

    /// For a case whose verdict CEL cannot work out. Added with `||`, it has the event not sent.
    pub fn doubt(&self, case: Cel) -> Cel {
        if self.is_negated { case } else { Cel::Always(false) }
    }
}
