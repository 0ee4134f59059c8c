//! `landfall build`: the artifacts that SAM or Terraform deploys.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use landfall_admin::project::artifacts::{Artifact, write_for_terraform};
use landfall_admin::project::{Layout, generate};
use landfall_aws::variable;
use landfall_config::Project;
use landfall_deploy::plan::{Architecture, Plan};
use landfall_deploy::sam::makefile;
use landfall_deploy::terraform::BUILD_FOLDER;
use serde_json::json;

use crate::options::Options;
use crate::output::{report, say};
use crate::release::{RELEASE, functions};

/// The Makefiles that `sam build` runs give both.
#[derive(clap::Args)]
pub struct Args {
    /// Write this function or layer into the folder that ARTIFACTS_DIR names
    #[arg(long, hide = true, value_name = "LOGICAL ID", requires = "architecture")]
    sam_resource: Option<String>,
    /// The value of the template's parameter
    #[arg(long, hide = true, requires = "sam_resource")]
    architecture: Option<Architecture>,
}

pub fn run(options: &Options, args: Args) -> Result<()> {
    options.refuse_stack("build")?;
    let (layout, project) = (options.layout(), options.project_to_deploy()?);
    let generated = generate(&layout, &project, RELEASE)?;
    let (stale, command) = (generated.stale_for_build(), options.command("template"));
    ensure!(
        stale.is_empty(),
        "out of date with the configuration, or with this Landfall ({RELEASE}): {}; run: {command}",
        stale.join(", ")
    );
    if let Some((id, architecture)) = args.sam_resource.zip(args.architecture) {
        ensure!(
            generated.plan.stacks.values().any(|stack| stack.architecture.is_none_or(|stated| stated == architecture)),
            "the parameter Architecture is {architecture}, and [stack] architecture is not. Make them agree; for \
             samconfig.toml, run: {command}"
        );
        return for_sam(&layout, &project, &generated.plan, &id, architecture);
    }
    ensure!(
        layout.has_terraform,
        "this builds for Terraform, and the project has no module. Run sam build, or add one with: {command} --terraform"
    );
    for_terraform(&layout, &project, &generated.plan)?;
    Ok(report(options.json, &json!({"built": BUILD_FOLDER}), &format!("Built {BUILD_FOLDER}. Apply the module next."))?)
}

fn for_sam(layout: &Layout, project: &Project, plan: &Plan, id: &str, architecture: Architecture) -> Result<()> {
    let folder = variable("ARTIFACTS_DIR").context("sam build runs this, and sets ARTIFACTS_DIR")?;
    if id == makefile::LAYER {
        // `sam build --cached` builds a layer only when this folder has changed, and the configuration is not in it.
        std::fs::write(layout.path(makefile::FOLDER).join(".last-build"), jiff::Timestamp::now().to_string())?;
        return Artifact::configuration(project, RELEASE).write(Path::new(&folder));
    }
    let binary = makefile::binary_of(plan, id).with_context(|| format!("the template has no function {id}"))?;
    if functions::prebuilt(layout, binary, architecture).is_none() {
        // SAM shows Cargo's own lines only after a failure.
        say(&format!("Compiling {binary}, which takes some minutes the first time."))?;
    }
    function(layout, project, binary, architecture)?.write(Path::new(&folder))
}

fn function(layout: &Layout, project: &Project, binary: &str, architecture: Architecture) -> Result<Artifact> {
    let artifact = Artifact::configuration(project, RELEASE);
    let bytes = functions::get(layout, binary, architecture)?;
    artifact.with_binary(bytes, architecture).with_context(|| format!("cannot deploy {binary}"))
}

/// Each binary that some environment runs.
fn binaries(plan: &Plan) -> BTreeSet<(&'static str, Architecture)> {
    let stacks = plan.stacks.values();
    stacks
        .flat_map(|it| it.functions.iter().map(|function| (function.binary, it.architecture.unwrap_or_default())))
        .collect()
}

fn for_terraform(layout: &Layout, project: &Project, plan: &Plan) -> Result<()> {
    let mut artifacts = vec![("configuration".to_owned(), Artifact::configuration(project, RELEASE))];
    for (binary, architecture) in binaries(plan) {
        artifacts.push((format!("{binary}-{architecture}"), function(layout, project, binary, architecture)?));
    }
    write_for_terraform(layout, project, &artifacts)
}

/// Keeps the Terraform module's artifacts as current as the module, where that takes no compiler.
pub(super) fn follow_module(layout: &Layout, project: &Project) -> Result<()> {
    let plan = project.to_plan()?;
    let is_prebuilt = |(binary, architecture)| functions::prebuilt(layout, binary, architecture).is_some();
    if layout.has_terraform && binaries(&plan).into_iter().all(is_prebuilt) {
        for_terraform(layout, project, &plan)?;
    }
    Ok(())
}
