//! The committed files agree with each other.

use landfall_config::{Project, template};

#[test]
fn the_template_and_samconfig_match_landfall_toml() {
    let project = Project::load("../landfall.toml".as_ref()).unwrap();
    let read = |name| std::fs::read_to_string(format!("../{name}")).unwrap();
    assert!(template::agrees(&read("template.yaml"), &template::render(&project).unwrap()), "run: landfall template");
    assert_eq!(template::missing_sam_sections(&project, &read("samconfig.toml")).unwrap(), "");
}
