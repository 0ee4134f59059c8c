//! Edits of `landfall.toml` that would take data or a URL from a deployed stack.

use crate::project::Project;

const SOURCE: &str = "[sources.pay-outs]\nprovider = 'cleff'\n";

fn adopting(section: &str, table: &str, bucket: &str) -> String {
    format!("{SOURCE}[{section}]\nadopt = {{ table = '{table}', bucket = '{bucket}' }}\n")
}

/// A project whose template was written for `before`, and whose configuration is now `after`.
fn edited(before: &str, after: &str) -> Project {
    let project = Project::empty();
    project.write("landfall.toml", before);
    project.ok("template");
    project.write("landfall.toml", after);
    project
}

#[test]
fn another_table_or_bucket_is_refused_until_it_is_asked_for() {
    let (old, staged) = (adopting("stack", "old", "bodies"), adopting("env.staging.stack", "old", "bodies"));
    let staging = format!("{SOURCE}[env.staging.stack]\nprocessor_concurrency = 2");
    for (before, after, change) in [
        (&*old, SOURCE, "default would leave the table old for a new, empty table"),
        (&old, &adopting("stack", "other", "bodies"), "the table old for the table other"),
        (&old, &adopting("stack", "old", "other"), "the bucket bodies for the bucket other"),
        (SOURCE, &old, "its own table for the table old"),
        (&staged, &staging, "staging would leave the table old"),
        (&old, &staged, "default would leave the table old"),
    ] {
        let project = edited(before, after);
        let template = project.read("template.yaml");
        for command in ["template", "add stripe"] {
            let error = project.error(command);
            assert!(error.contains(change) && error.contains("template --new-table"), "{error}");
        }
        assert!(project.read("template.yaml") == template && project.read("landfall.toml") == after);
        project.ok("template --new-table");
        project.ok("template --check");
    }
}

#[test]
fn an_edit_that_keeps_each_stacks_table_and_urls_passes_in_silence() {
    let old = adopting("stack", "old", "bodies");
    let more = "[sources.more]\nprovider = 'stripe'\n[env.new.stack]\nadopt = { table = 'two', bucket = 'two' }";
    let project = edited(&old, &format!("{old}{more}"));
    project.write("template.yaml", format!("\u{feff}{}", project.read("template.yaml").replace('\n', "\r\n")));
    let output = project.run("template", "");
    assert!(output.status.success() && !String::from_utf8_lossy(&output.stderr).contains("deploy"));
    project.ok("template --check");
}

#[test]
fn a_template_with_a_merge_conflict_does_not_hide_a_change_of_table() {
    let project = edited(&adopting("stack", "old", "bodies"), SOURCE);
    project.write("template.yaml", project.read("template.yaml").replace("Outputs:", "<<<<<<< HEAD\nOutputs:"));
    assert!(project.error("template").contains("cannot be read"));
    project.ok("template --new-table");
}

#[test]
fn a_url_or_an_environment_that_goes_is_named() {
    let staging = format!("{SOURCE}[env.staging.stack]\nprocessor_concurrency = 2");
    for (before, after, warning) in [
        (SOURCE, SOURCE.replace("pay-outs", "money"), "no longer has the source pay-outs"),
        (SOURCE, SOURCE.replace("pay-outs", "pay_outs"), "no longer has the source pay-outs"),
        (SOURCE, format!("{SOURCE}[stack]\nfunction_urls = false"), "delete its Function URLs"),
        (&format!("{SOURCE}[stack]\nfunction_urls = true"), SOURCE.into(), "delete its Function URLs"),
        (&format!("{SOURCE}[stack]\nkms_key = 'arn:aws:kms:r:1:key/k'"), SOURCE.into(), "another kms_key, or none"),
        (SOURCE, format!("{SOURCE}[stack]\nkms_key = 'arn:aws:kms:r:1:key/k'"), "now has a kms_key"),
        (SOURCE, format!("{SOURCE}[env.new.stack]\narchitecture = 'arm64'"), "the same --config-env"),
        (&staging, staging.replace("staging", "test"), "the environment staging is gone"),
    ] {
        let output = edited(before, &after).run("template", "");
        assert!(output.status.success() && String::from_utf8_lossy(&output.stderr).contains(warning), "{after}");
    }
}

#[test]
fn the_committed_files_match_landfall_toml() {
    let output = Project::empty().command("template --check").current_dir("..").output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

#[test]
fn a_configuration_with_no_source_gets_no_template() {
    for text in ["", "[sources.a]\nprovider = 'cleff'\nenabled = false"] {
        let project = Project::empty();
        project.write("landfall.toml", text);
        assert!(project.error("template").contains("no enabled source") && !project.path("template.yaml").exists());
    }
}

#[test]
fn a_stated_architecture_is_the_parameters_default_and_goes_into_samconfig() {
    let project =
        edited(SOURCE, &format!("{SOURCE}[stack]\narchitecture = 'arm64'\n[env.old.stack]\narchitecture = 'x86_64'"));
    let samconfig = |architecture: &str| {
        format!(
            "version = 0.1\r\n[default.deploy.parameters]\r\nstack_name = 'shop' # ours\r\n\
             parameter_overrides = [\"LogRetentionDays=7\", \"Architecture={architecture}\"] # guided\r\n"
        )
    };
    project.write("samconfig.toml", samconfig("x86_64"));
    project.ok("template");
    let written = project.read("samconfig.toml");
    assert!(written.starts_with(&samconfig("arm64")), "{written}");
    assert!(written.contains("shop-old") && written.contains("Environment=old Architecture=x86_64"), "{written}");
    assert!(project.read("template.yaml").contains("Default: arm64"));
    project.ok("template --check");
}
