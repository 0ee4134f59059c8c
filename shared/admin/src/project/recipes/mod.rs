//! Transforms to start from, and the types that they are written against.

use std::path::PathBuf;

use landfall_config::unknown;

use super::editing::write;
use super::layout::Layout;
use crate::error::require;
use crate::{Error, Result};

const FOLDER: &str = "transforms";
const TYPES: &str = include_str!("landfall.d.ts");

/// A transform to start from.
pub struct Recipe {
    /// Its name, which its file has too.
    pub name: &'static str,
    /// What it makes of an event.
    pub about: &'static str,
    text: &'static str,
}

/// Every recipe.
pub const RECIPES: [Recipe; 5] = [
    Recipe { name: "blank", about: "the event as it is, for a transform of your own", text: include_str!("blank.js") },
    Recipe { name: "cloudevents", about: "a CloudEvent", text: include_str!("cloudevents.js") },
    Recipe { name: "flatten", about: "one flat object, with dots in its keys", text: include_str!("flatten.js") },
    Recipe { name: "form-to-json", about: "JSON, where it is a form", text: include_str!("form-to-json.js") },
    Recipe { name: "slack", about: "a Slack message", text: include_str!("slack.js") },
];

/// Writes the recipe called `name` into the project, with today's types. Gives its `transform`, and where that is.
pub fn add(layout: &Layout, name: &str) -> Result<(String, PathBuf)> {
    let recipe = RECIPES.iter().find(|recipe| recipe.name == name);
    let recipe = recipe.ok_or_else(|| Error::NotFound(unknown("recipe", name, RECIPES.iter().map(|it| it.name))))?;
    let transform = format!("{FOLDER}/{name}.js");
    let path = layout.path(&transform);
    require!(!path.exists(), "{} exists; rename it to have the recipe written again", path.display());
    write(&layout.path(&format!("{FOLDER}/landfall.d.ts")), TYPES)?;
    write(&path, recipe.text)?;
    Ok((transform, path))
}
