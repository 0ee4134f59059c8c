//! Embeds `landfall.toml`, so that the functions need no network call to read it. A mistake in it,
//! or a `template.yaml` that no longer matches, fails `sam build`.

use landfall_deploy::sam;
use std::error::Error;
use std::path::Path;
use std::{env, fs};

use landfall_config::{Files, Project};

fn main() -> Result<(), Box<dyn Error>> {
    match read_project() {
        Ok(files) => fs::write(Path::new(&env::var("OUT_DIR")?).join("files.json"), serde_json::to_vec(&files)?)?,
        Err(error) => error.to_string().lines().for_each(|line| println!("cargo::error={line}")),
    }
    Ok(())
}

/// None outside a project, as in a packaged crate. The functions then need `LANDFALL_CONFIG`.
fn read_project() -> Result<Option<Files>, Box<dyn Error>> {
    let (config, saved) = (Path::new("../landfall.toml"), Path::new("../template.yaml"));
    println!("cargo::rerun-if-changed={}\ncargo::rerun-if-changed={}", config.display(), saved.display());
    if !config.exists() && !saved.exists() {
        return Ok(None);
    }
    let project = Project::load(config)?;
    for schema in project.files().schemas.keys() {
        println!("cargo::rerun-if-changed={}", config.with_file_name(schema).display());
    }
    if !sam::agrees(&fs::read_to_string(saved).unwrap_or_default(), &sam::render(&project.to_plan()?)?) {
        return Err("template.yaml does not match landfall.toml; run: landfall template".into());
    }
    Ok(Some(project.files().clone()))
}
