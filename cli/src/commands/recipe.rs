//! `landfall recipe`

use anyhow::Result;
use landfall_admin::project::recipes::{self, RECIPES};
use serde_json::json;

use crate::options::Options;
use crate::output::{Table, report};

#[derive(clap::Args)]
pub struct Args {
    /// The recipe to write into the folder transforms [default: list them]
    name: Option<String>,
}

pub fn run(options: &Options, args: Args) -> Result<()> {
    options.refuse_stack("recipe")?;
    let Some(name) = args.name else {
        let mut table = Table::new(options.json, ["RECIPE", "SENDS"]);
        for recipe in &RECIPES {
            table.row(&json!({"name": recipe.name, "about": recipe.about}), [recipe.name, recipe.about])?;
        }
        return Ok(table.flush()?);
    };
    let (transform, path) = recipes::add(&options.layout(), &name)?;
    let text = format!(
        "Wrote {}, and its types in landfall.d.ts. Give a destination this line:\n  transform = {transform:?}\n\
         Then see what it sends with: {}",
        path.display(),
        options.command("try <destination> <source>")
    );
    Ok(report(options.json, &json!({"transform": transform}), &text)?)
}
