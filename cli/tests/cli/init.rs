//! `landfall init`, and working in the project that it writes.

use std::fs;
use std::process::Output;

use landfall_providers::catalog;
use serde_json::Value;

use crate::project::Project;
use crate::receiver::Receiver;

fn run_in(project: &Project, folder: &str, arguments: &str) -> Output {
    let output = project.command(arguments).current_dir(project.path(folder)).output().unwrap();
    assert!(output.status.success(), "{arguments}: {}", String::from_utf8_lossy(&output.stderr));
    output
}

#[test]
fn a_new_project_is_current_and_delivers_a_sample() {
    let (project, receiver) = (Project::empty(), Receiver::answering(Some(200)));
    let url = &receiver.url;
    let output = project.run(&format!("init --provider stripe --provider GitHub,stripe --forward-to {url}"), "");
    assert!(String::from_utf8_lossy(&output.stderr).contains("alarms reach nobody"));
    project.ok("template --check");
    assert!(project.ok("check").contains("with 0 warnings"));

    let _dev = project.dev("");
    for source in ["stripe", "github"] {
        project.ok(&format!("send {source}"));
    }
    project.wait_for_events(2, "delivered");
}

#[test]
fn each_providers_event_verifies_under_its_sample_secret_and_never_under_the_shells() {
    let (project, names) = (Project::empty(), catalog::names().chain(["custom"]).collect::<Vec<_>>());
    for (number, names) in names.chunks(20).enumerate() {
        let mut init = project.command(&format!("init {number} --provider {}", names.join(",")));
        assert!(init.env("LANDFALL_SECRET_STRIPE", "whsec_the_real_one").output().unwrap().status.success());
        let text = project.read(&format!("{number}/events/env.json"));
        let variables: Value = serde_json::from_str(&text).unwrap();
        assert!(!text.contains("the_real_one"));
        for name in names {
            let mut verify = project.command(&format!("verify {name} events/{name}.json"));
            let secrets = variables["Parameters"].as_object().unwrap();
            verify.envs(secrets.iter().map(|(name, value)| (name, value.as_str().unwrap())));
            let output = verify.current_dir(project.path(&number.to_string())).output().unwrap();
            assert!(output.status.success(), "{name}: {}", String::from_utf8_lossy(&output.stderr));
        }
    }
}

#[test]
fn it_overwrites_nothing_and_writes_nothing_of_a_project_that_it_refuses() {
    let project = Project::empty();
    let count = || fs::read_dir(project.path("")).unwrap().count();
    for (arguments, cause) in [
        ("", "--provider stripe"),
        ("--provider strip", "did you mean \"stripe\""),
        ("--provider stripe --forward-to example.com", "write the service's URL as"),
        ("--provider stripe --forward-to http://example.com", "give the service's https URL"),
        ("--provider stripe --alarm-email nobody", "not one e-mail address"),
        ("--provider stripe --env live", "takes none of"),
    ] {
        let error = project.error(&format!("init shop {arguments}"));
        assert!(error.contains(cause) && count() == 0, "{error}");
    }
    project.write("template.yaml", "mine");
    assert!(project.error("init --provider stripe").contains("template.yaml already") && count() == 1);

    fs::rename(project.path("template.yaml"), project.path("README.md")).unwrap();
    assert_eq!(project.json("init --provider stripe")[0]["kept"][0], "README.md");
    assert_eq!(project.read("README.md"), "mine");
    assert!(project.error("init --provider github").contains("overwrites nothing"));
}

#[test]
fn the_answers_stay_text_and_the_stack_is_named_after_the_folder() {
    let project = Project::empty();
    let mut init = project.command("init --json --provider stripe --alarm-email o'neil@example.com --forward-to");
    let output = init.args(["https://example.com/\"#${x}", "My Shop_é.2"]).output().unwrap();
    assert_eq!(serde_json::from_slice::<Value>(&output.stdout).unwrap()["stack"], "landfall-my-shop-2");
    let config = landfall_config::Project::load(&project.path("My Shop_é.2/landfall.toml")).unwrap();
    assert_eq!(config.environment(None).unwrap().stack.alarm_email.unwrap(), "o'neil@example.com");
    assert!(!config.files().config.contains("allow_private"));
}

#[test]
fn a_command_in_a_subfolder_uses_the_projects_file_and_data() {
    let project = Project::empty();
    project.ok("init --provider cleff");
    let _dev = project.dev("");
    run_in(&project, "events", "send cleff");
    project.wait_for_events(1, "delivered");
    run_in(&project, "events", "add stripe");
    project.ok("template --check");
    assert!(project.ok("check").contains("source stripe") && !project.path("events/.landfall").exists());
}

#[test]
fn data_that_was_made_in_a_subfolder_stays_in_reach() {
    let project = Project::empty();
    fs::create_dir(project.path("demo")).unwrap();
    let secret = run_in(&project, "demo", "destinations secret forward").stdout;
    project.ok("init --provider stripe");
    let output = run_in(&project, "demo", "destinations secret forward");
    assert!(output.stdout == secret && String::from_utf8_lossy(&output.stderr).contains("demo configuration"));
}

#[test]
fn the_terraform_module_keeps_its_name_without_sams_files() {
    let project = Project::empty();
    project.ok("init shop --provider stripe --terraform");
    let module = project.read("shop/terraform/landfall.json");
    fs::remove_file(project.path("shop/samconfig.toml")).unwrap();
    run_in(&project, "shop", "template");
    assert!(module.contains("\"landfall-shop\"") && project.read("shop/terraform/landfall.json") == module);
}

#[test]
fn each_shell_gets_completions() {
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        let script = Project::empty().ok(&format!("completions {shell}"));
        assert!(script.contains("replay") && script.contains("forward-to"), "{shell}");
    }
}
