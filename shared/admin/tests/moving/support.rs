//! One destination, `app`, and its scripts.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
use landfall_admin::import::{self, Export, Report};
use landfall_config::{Config, Project};
use landfall_core::event::Event;
use landfall_gateway::scripts::{Returned, Scripts, Verdict};
use serde_json::{Value, json};

pub struct App {
    pub config: Config,
    scripts: Arc<Scripts>,
}

/// A request, as the source `shop` has stored it.
pub struct Request {
    pub event: Event,
    body: Bytes,
}

impl Request {
    pub fn new(content_type: &str, body: &str) -> Self {
        let event = json!({
            "source": "shop", "provider": "custom", "id": "1", "type": "unknown", "received_at": 0,
            "headers": {"content-type": content_type},
        });
        Self { event: serde_json::from_value(event).unwrap(), body: body.to_owned().into() }
    }

    pub fn json(body: &Value) -> Self {
        Self::new("application/json", &body.to_string())
    }

    pub fn with_header(mut self, name: &str, value: &str) -> Self {
        self.event.headers.insert(name.into(), value.into());
        self
    }

    pub fn of_type(mut self, event_type: &str) -> Self {
        self.event.event_type = event_type.into();
        self
    }
}

impl App {
    fn of(project: &Project) -> Self {
        project.check_scripts(landfall_script::check).unwrap();
        let config = project.environment(None).unwrap();
        Self { scripts: landfall_script::load(&config), config }
    }

    /// A connection with `rules`, from a source of Hookdeck's `kind`. The report says why it is not enabled.
    pub fn try_import(kind: &str, rules: &Value) -> Result<Self, Box<Report>> {
        let connection = json!({
            "id": "web_1",
            "rules": rules,
            "source": {"id": "src_1", "name": "shop", "type": "WEBHOOK", "config": {"auth_type": kind}},
            "destination": {"id": "des_1", "name": "app", "type": "HTTP", "config": {"url": "https://app.example.com"}},
        });
        let (mut export, folder) = (Export::default(), tempfile::tempdir().unwrap());
        export.add("export.json", connection.to_string().as_bytes()).unwrap();
        let import = import::hookdeck(&folder.path().join("landfall.toml"), &export).unwrap();
        let is_enabled = import.report.destinations.iter().any(|it| it.enabled);
        if is_enabled { Ok(Self::of(&import.project)) } else { Err(import.report.into()) }
    }

    pub fn import(rules: &Value) -> Self {
        Self::try_import("BASIC_AUTH", rules).unwrap_or_else(|report| panic!("{rules}: {}", json!(report)))
    }

    /// With further `settings`, which may name `app.js`.
    pub fn written(settings: &str, code: &str) -> Self {
        let source = "[sources.shop]\nprovider = 'svix'";
        let text = format!("{source}\n[destinations.app]\ntype = 'http'\nurl = 'https://app.example.com'\n{settings}");
        Self::of(&Project::parse_with(&text, &BTreeMap::from([("app.js".into(), code.into())])).unwrap())
    }

    /// Whether `events` and `filter` let it through. An error fails the test.
    pub async fn wants(&self, Request { event, body }: &Request) -> bool {
        let destination = &self.config.destinations["app"];
        let verdict = match self.scripts.filters.get("app") {
            Some(filter) => filter.judge(event, body).await,
            None => Verdict::Match,
        };
        assert!(!matches!(verdict, Verdict::Error(_)), "{verdict:?} of {body:?} in {:?}", destination.filter);
        verdict == Verdict::Match && destination.mismatch(&event.source, &event.event_type).is_none()
    }

    pub async fn transform(&self, Request { event, body }: &Request) -> Result<Option<Returned>, String> {
        self.scripts.transforms["app"].apply(event, body).await.result
    }

    /// The JSON that is sent.
    pub async fn body(&self, request: &Request) -> Value {
        let returned = self.transform(request).await.unwrap().unwrap();
        serde_json::from_slice(returned.body.as_ref().unwrap_or(&request.body)).unwrap()
    }
}
