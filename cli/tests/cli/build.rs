//! `landfall build`, on stand-ins for a release's functions.

use std::fs::{self, File};
use std::io::read_to_string;
use std::process::Output;

use crate::project::Project;

const FOR_SAM: &str = "build --architecture x86_64 --sam-resource";

fn elf(machine: u8, name: &str) -> Vec<u8> {
    [b"\x7fELF", &[0; 14][..], &[machine, 0], name.as_bytes()].concat()
}

/// A project with the Terraform module, and a release's functions in `release`.
fn project() -> Project {
    let project = Project::empty();
    project.write(
        "landfall.toml",
        "[sources.a]\nprovider = 'cleff'\n[destinations.app]\ntype = 'http'\nurl = 'https://example.com'\n",
    );
    fs::create_dir_all(project.path("release/x86_64")).unwrap();
    for name in ["ingest", "processor", "sweeper"] {
        project.write(&format!("release/x86_64/landfall-{name}"), elf(0x3e, name));
    }
    project.write("release/landfall-release", project.ok("--version").trim_start_matches("landfall "));
    assert!(run(&project, "template --terraform").status.success());
    project
}

/// With no Cargo in reach.
fn run(project: &Project, arguments: &str) -> Output {
    let mut command = project.command(arguments);
    command
        .env("PATH", "")
        .env("LANDFALL_FUNCTIONS", project.path("release"))
        .env("ARTIFACTS_DIR", project.path("out"));
    command.output().unwrap()
}

fn refusal(project: &Project, arguments: &str) -> String {
    let output = run(project, arguments);
    assert!(!output.status.success() && !project.path("out").exists(), "{arguments}");
    String::from_utf8(output.stderr).unwrap()
}

fn append(project: &Project, text: &str) {
    project.write("landfall.toml", project.read("landfall.toml") + text);
}

#[test]
fn a_changed_filter_is_taken_up_with_no_new_template() {
    let project = project();
    append(&project, "events = ['payout.failed']\n");
    assert!(
        run(&project, &format!("{FOR_SAM} SourceAFunction")).status.success()
            && run(&project, "build").status.success()
    );
    assert_eq!(project.read("out/landfall.toml"), project.read("landfall.toml"));
    assert_eq!(fs::read(project.path("out/bootstrap")).unwrap(), elf(0x3e, "ingest"));

    let path = project.path("terraform/build/landfall-processor-x86_64.zip");
    let mut zip = zip::ZipArchive::new(File::open(&path).unwrap()).unwrap();
    assert_eq!(read_to_string(zip.by_name("landfall.toml").unwrap()).unwrap(), project.read("landfall.toml"));
    assert_eq!(zip.by_name("bootstrap").unwrap().unix_mode().unwrap() & 0o777, 0o755);
}

#[test]
fn what_would_deploy_half_fails_each_build_and_says_what_to_run() {
    for (change, cause) in [
        ("[sources.b]\nprovider = 'stripe'", "run: landfall template"),
        ("[stack]\narchitecture = 'arm64'", "run: landfall template"),
        ("[destinations.books]\ntype = 'handler'\nhandler = 'books'", "unknown handler \"books\""),
        ("events = 3", "landfall.toml, line 6"),
    ] {
        let project = project();
        append(&project, change);
        for build in ["build".to_owned(), format!("{FOR_SAM} Configuration"), format!("{FOR_SAM} ProcessorFunction")] {
            let error = refusal(&project, &build);
            assert!(error.contains(cause), "{change}: {error}");
        }
    }
}

#[test]
fn sam_builds_the_file_that_the_template_was_written_from() {
    let project = project();
    project.write("live.toml", project.read("landfall.toml"));
    assert!(run(&project, "template --config live.toml").status.success());
    assert!(project.read("sam/x86_64/Makefile").contains("landfall --config=live.toml build"));
}

#[test]
fn a_project_of_another_release_is_not_deployed_unasked() {
    let project = project();
    project.write("sam/x86_64/Makefile", project.read("sam/x86_64/Makefile").replace("Landfall ", "Landfall 9"));
    assert!(refusal(&project, &format!("{FOR_SAM} SweeperFunction")).contains("run: landfall template"));
}

#[test]
fn a_binary_of_another_architecture_or_release_is_not_deployed() {
    let (project, build) = (project(), format!("{FOR_SAM} SweeperFunction"));
    project.write("release/x86_64/landfall-sweeper", elf(0xb7, "sweeper"));
    assert!(refusal(&project, &build).contains("built for arm64"));
    project.write("release/landfall-release", "0.0.1");
    assert!(refusal(&project, &build).contains("cannot run cargo"));
}

#[test]
fn a_clone_is_built_only_by_its_own_command() {
    let project = project();
    fs::create_dir(project.path("functions")).unwrap();
    project.write("functions/Cargo.toml", "[package]\nname = \"landfall-functions\"");
    assert!(run(&project, "template").status.success());
    assert!(project.read("sam/arm64/Makefile").contains("cargo run"));
    assert!(refusal(&project, "build").contains("not built from this clone"));
}
