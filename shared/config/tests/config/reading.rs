//! Settings, and mistakes in them.

use std::fs;
use std::time::Duration;

use landfall_config::{Project, Stale};

const BASE: &str = "[sources.payouts]\nprovider = \"cleff\"\n";
const APP: &str = "[destinations.app]\ntype = \"http\"\nurl = \"https://app.example.com/token\"\n";

/// As Notepad might save it.
fn as_saved(text: &str) -> String {
    format!("\u{feff}{}", text.replace('\n', " \r\n"))
}

#[test]
fn defaults_are_the_documented_ones() {
    let config = Project::parse(&format!("{BASE}{APP}")).unwrap().environment(None).unwrap();
    let (source, app) = (&config.sources["payouts"], &config.destinations["app"]);
    assert_eq!(
        (source.provider.tolerance().as_secs(), source.max_body, source.retention.as_secs()),
        (300, 6 << 20, 90 * 86_400)
    );
    let retry: Vec<_> = app.retry.iter().map(|wait| humantime::format_duration(*wait).to_string()).collect();
    assert_eq!(retry.join(" "), "5s 5m 30m 2h 5h 10h 14h 20h 1day");
    assert_eq!((app.timeout, app.stale), (Duration::from_secs(15), Stale::Deliver));
}

#[test]
fn a_file_as_editors_save_it_reads_like_a_clean_one() {
    let text = format!("{BASE}max_body = \"1KiB\"\n{APP}events = [\"payout.*\"]\n");
    let read = |text: &str| format!("{:?}", Project::parse(text).unwrap().environments());
    assert_eq!(read(&as_saved(&text)), read(&text));
}

#[test]
fn a_mistake_names_its_line_and_the_fix() {
    for (mistaken, fix) in [
        ("retension = \"30d\"".to_owned(), "`retention`"),
        ("retention = \"1h\"".into(), "could count as new"),
        ("tolerance = 300".into(), "such as \"30s\""),
        ("tolerance = \"5M\"".into(), "\"5m\""),
        ("max_body = \"7MiB\"".into(), "\"6MiB\""),
        ("order = { entity = \"id\" }".into(), "by = "),
        ("schema = \"none.json\"".into(), "cannot be read"),
        ("provider = \"cleff\"".into(), "duplicate key"),
        ("[sources.b]\nprovider = \"clef\"".into(), "did you mean \"cleff\""),
        ("[sources.\"a b\"]".into(), "cannot be a name"),
        ("[sources]\nPay-outs.provider = \"cleff\"".into(), "rename one"),
        ("[destinations.a]\ntype = \"http\"".into(), "needs url"),
        ("[destinations.a]\nType = 'http'".into(), "did you mean \"type\""),
        ("[destinations.a]\nurl = 'https://example.com'\ntype = 'sqs'".into(), "needs queue_url"),
        ("[destinations.a]\ntype = \"http\"\nurl = \"http://localhost/token\"".into(), "allow_private = true"),
        ("[destinations.a]\ntype = \"eventbridge\"\nbus = \"*\"".into(), "no AWS name"),
        ("[destinations.a]\ntype = 'handler'\nhandler = 'a'\nkms_key = 'alias/a'".into(), "own id or ARN"),
        (format!("{APP}rate = \"300/M\""), "\"300/m\""),
        (format!("{APP}sources = [\"payout\"]"), "did you mean \"payouts\""),
        (format!("{APP}events = [\"*.sent\"]"), "a last *"),
        (format!("{APP}events = []"), "remove the key"),
        (format!("{APP}bus = \"default\""), "only for type = \"eventbridge\""),
        (format!("{APP}stale = \"drop\""), "`skip`"),
        (format!("{APP}rate = \"0/s\""), "such as \"10/s\""),
        (format!("{APP}[env.staging.destinations.app]\ntimeout = \"2m\""), "in the environment staging"),
    ] {
        let text = format!("{BASE}{mistaken}\n");
        let place = format!("landfall.toml, line {}: ", text.lines().count());
        for text in [as_saved(&text), text] {
            let message = Project::parse(&text).unwrap_err().to_string();
            assert!(message.starts_with(&place) && message.contains(fix), "{mistaken}: {message}");
            assert!(!message.contains("token"), "{message}");
        }
    }
}

#[test]
fn an_environment_overrides_only_what_it_names() {
    let staging = "[env.staging.destinations.app]\nurl = \"https://staging.example.com\"";
    let project = Project::parse(&format!("{BASE}{APP}timeout = \"3s\"\n{staging}")).unwrap();
    let app = |name| project.environment(name).unwrap().destinations.remove("app").unwrap();
    assert_eq!(app(None).sink.target(), "https://app.example.com/…");
    let staged = app(Some("staging"));
    assert_eq!((&*staged.sink.target(), staged.timeout.as_secs()), ("https://staging.example.com", 3));
    assert!(project.environment(Some("prod")).unwrap_err().to_string().ends_with("default, staging"));
}

#[test]
fn a_schema_is_found_beside_the_file_and_travels_with_it() {
    let folder = tempfile::tempdir().unwrap();
    let (path, schema) = (folder.path().join("in/landfall.toml"), r#"{"properties": {"units": {"type": "integer"}}}"#);
    fs::create_dir(folder.path().join("in")).unwrap();
    let outside = folder.path().join("event.json").display().to_string();
    for name in ["event.json", "./event.json", "../event.json", &outside, "bootstrap"] {
        fs::write(&path, format!("{BASE}schema = '{name}'")).unwrap();
        fs::write(path.with_file_name(name), as_saved(schema)).unwrap();
        let project = Project::load(&path).unwrap();
        let files = project.to_artifact();
        assert!(!files.keys().any(|path| path.starts_with(['.', '/']) || path == "bootstrap"), "{files:?}");

        let deployed = Project::from_artifact(|path| Ok(files[path].into())).unwrap();
        let schema = deployed.environment(None).unwrap().sources["payouts"].schema.clone().unwrap();
        assert_eq!(schema.validate(br#"{"units": 1}"#, &Default::default()), Ok(()));
        let refusal = schema.validate(br#"{"units": "private"}"#, &Default::default()).unwrap_err();
        assert!(refusal.contains("/units") && !refusal.contains("private"), "{refusal}");
    }
}
