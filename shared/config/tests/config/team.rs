//! `keys`, `retention` and `[stack] console`.

use landfall_config::Project;
use serde_json::Value;

use crate::template::sam_template;

const SOURCE: &str = "[sources.a]\nprovider = 'stripe'\n";
const APP: &str = "[destinations.app]\ntype = 'http'\nurl = 'https://app.example.com/'\n";

fn console(issuer: &str, more: &str) -> String {
    format!("[stack]\nconsole = {{ issuer = '{issuer}', client_id = 'landfall', {more} }}")
}

fn resources(more: &str) -> Value {
    sam_template(&Project::parse(&format!("{SOURCE}reconcile = '15m'\n{APP}{more}")).unwrap()).unwrap()["Resources"]
        .take()
}

#[test]
fn a_mistake_names_its_line_and_the_fix() {
    let (issuer, many) =
        ("https://id.example.com", (0..11).map(|number| format!("k{number} = 'id'")).collect::<Vec<_>>());
    for (setting, fix) in [
        ("keys = { customer = '$.data.customer' }".into(), "data.customer"),
        (format!("keys = {{ {} }}", many.join(", ")), "up to 10 keys"),
        ("keys = { token = 'header:authorization' }".into(), "may hold a secret"),
        ("order = { entity = '$.data.id', by = ['created'] }".into(), "data.id"),
        ("retention = { ids = '1h' }".into(), "could count as new"),
        ("retention = { bodies = '100d' }".into(), "retention.bodies"),
        ("retention = { body = '7d' }".into(), "bodies = \"7d\""),
        (console("http://id.example.com", "viewers = ['support']"), "https://"),
        (
            console(&format!("{issuer}/.well-known/openid-configuration"), "viewers = ['support']"),
            "without /.well-known",
        ),
        (console(issuer, "viewers = []"), "add viewers or operators"),
        (console(issuer, "viewers = ['*']"), "names nobody"),
        (console(issuer, "operators = ['a@example.com, b@example.com']"), "names nobody"),
        (console(issuer, "viewers = ['support'], session = '30d'"), "session"),
    ] {
        let text = format!("{SOURCE}{setting}");
        let message = Project::parse(&text).unwrap_err().to_string();
        let place = format!("landfall.toml, line {}: ", text.lines().count());
        assert!(message.starts_with(&place) && message.contains(fix), "{setting}: {message}");
    }
}

#[test]
fn the_console_is_only_there_if_asked_for_and_reads_no_secret_but_its_own() {
    assert!(!resources("").to_string().contains("Console"));
    let resources = resources(&console("https://id.example.com", "viewers = ['support']"));
    let role = resources["ConsoleRole"].to_string();
    let secrets = resources.as_object().unwrap().iter().filter(|(_, it)| it["Type"] == "AWS::SecretsManager::Secret");
    let (own, others): (Vec<_>, Vec<_>) = secrets.map(|(id, _)| id).partition(|id| role.contains(&format!("\"{id}\"")));
    assert!(
        own.len() == 2 && own.iter().all(|id| id.starts_with("Console")) && others.len() >= 3,
        "{own:?}, {others:?}"
    );
    assert!(!role.contains("PutSecretValue"), "{role}");
    assert!(!resources["ProcessorRole"].to_string().contains("Console"));
}
