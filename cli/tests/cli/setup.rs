//! `landfall add`, `template`, `secret set` and `verify`.

use crate::project::Project;

#[test]
fn add_keeps_the_file_and_the_template_in_step() {
    let project = Project::empty();
    let start = "\u{feff}# Mine\r\n[sources.jobs]\r\nprovider = 'properly'";
    project.write("landfall.toml", start);
    assert!(project.error("template --check").contains("landfall template"));
    project.ok("template");
    project.ok("add cleff --name payouts");
    project.ok("template --check");
    assert!(project.read("template.yaml").contains("SourcePayoutsFunction"));

    let added = project.read("landfall.toml");
    assert!(added.starts_with(start) && !added.replace("\r\n", "").contains('\n'), "{added:?}");
    assert!(project.error("add cleff --name payouts").contains("--name"));
    assert!(project.error("add nobody").contains("lists them"));
    assert_eq!(project.read("landfall.toml"), added);
}

#[test]
fn add_leaves_comments_where_they_are_and_every_other_byte() {
    let project = Project::empty();
    let start = "[ 'sources'.jobs ] # ours\norder.by = ['at']\nprovider = 'properly'\norder.entity = 'id'\n\n[stack]\n# alarm_email = 'a@example.com'\n";
    project.write("landfall.toml", start);
    project.ok("add stripe");
    let keys = "# To find and erase events by these values:\n# keys = { customer = \"data.object.customer | data.object.id\" }";
    assert_eq!(project.read("landfall.toml"), format!("{start}\n[sources.stripe]\nprovider = \"stripe\"\n{keys}\n"));

    let inline = "sources = { jobs = { provider = 'properly' } }\n# More to come\n";
    project.write("landfall.toml", inline);
    assert!(project.error("add stripe").contains("use [headers]"));
    assert_eq!(project.read("landfall.toml"), inline);

    for start in ["sources.jobs.provider = 'properly'", "# None yet"] {
        project.write("landfall.toml", start);
        project.ok("add cleff");
        project.ok("add custom --name acme");
        let routes = project.ok("check");
        assert!(
            routes.contains("source cleff (cleff)\n  → cleff-payouts") && routes.contains("source acme"),
            "{routes}"
        );
        assert_eq!(routes.contains("source jobs"), start.contains("jobs"), "{routes}");
    }
}

#[test]
fn a_mistake_in_the_configuration_stops_a_command_with_its_line() {
    let project = Project::empty();
    project.write("landfall.toml", "[sources.a]\r\nprovider = 'clef'\r\n");
    assert!(project.error("dev").contains("landfall.toml, line 2: unknown provider \"clef\"; did you mean \"cleff\"?"));
    project.write("landfall.toml", "[destinations.a]\ntype = 'handler'\nhandler = 'books'");
    assert!(
        project
            .error("dev")
            .contains("line 3: unknown handler \"books\"; use one of: cleanedweb-activity, cleff-payouts")
    );
}

#[test]
fn verify_passes_a_saved_event_and_explains_another_providers() {
    let project = Project::empty();
    for source in ["cleanedweb", "properly"] {
        assert!(project.run(&format!("secret set {source}"), "\u{feff}whsec_c2VjcmV0LXRleHQ= \r\n").status.success());
    }
    assert!(project.error("secret set properly").contains("nothing was stored"));
    project.ok("send cleanedweb --save event.json");
    project.write("event.json", format!("\u{feff}{}", project.read("event.json").replace('\n', "\r\n")));
    project.ok("verify cleanedweb event.json");

    let explanation = project.error("verify properly event.json");
    assert!(explanation.contains("base64") && !explanation.contains("c2VjcmV0"), "{explanation}");
    assert!(project.error("verify cleff event.json").contains("webhook-signature"));
}

#[test]
fn a_secret_with_its_quotes_or_of_another_kind_draws_a_warning() {
    let project = Project::empty();
    project.write("landfall.toml", "[sources.stripe]\nprovider = 'stripe'");
    let said = |value| String::from_utf8(project.run("secret set stripe", value).stderr).unwrap();
    assert!(said("sk_test_1").contains("warning: it does not start with whsec_"));
    assert!(said("\"whsec_1\"").contains("warning: the quotes"));
    assert!(!said("whsec_1").contains("warning"));
}
