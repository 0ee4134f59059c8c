//! A connection as a destination of Landfall's, which has one filter, one transform and one schedule.

use landfall_config::MAX_FILTER;
use serde_json::Value;
use toml_edit::{Array, Table, value};

use super::address::sounds_secret;
use super::destination::{self, Target};
use super::export::{Export, is_old, name_of};
use super::filter::{self, Cel};
use super::pace;
use super::report::Findings;
use super::source::Inlet;
use super::transform::{self, Transform};

const WRITE_FILTER: &str = "write it in place of false in the filter: see docs/guides/filters.md";

/// One connection, or several that differ only in their source.
pub struct Route<'a> {
    pub connections: Vec<&'a Value>,
    pub destination: &'a Value,
    /// The name of each connection's source, in Landfall.
    pub sources: Vec<String>,
    pub target: Option<Target>,
    pub transform: Option<Transform>,
    pub findings: Findings,
    filter: Option<String>,
    retry: Option<Array>,
}

impl<'a> Route<'a> {
    pub fn new(connection: &'a Value, export: &'a Export, inlet: &mut Inlet) -> Self {
        let (destination, mut findings) = (export.part(connection, "destination"), Findings::default());
        let target = destination::read(destination, export, &mut findings);
        check_state(connection, &mut findings);
        if !connection["rules"].is_array() && !connection["rules"].is_null() {
            findings.leave_out("its rules are no list", "fetch the connection again");
        }
        let (mut filters, mut transforms, mut retries) = (Vec::new(), Vec::new(), Vec::new());
        for rule in connection["rules"].as_array().into_iter().flatten() {
            match rule["type"].as_str().unwrap_or_default() {
                "filter" if transforms.is_empty() => filters.push(translate(rule, export, inlet, &mut findings)),
                "filter" => {
                    findings.disable(
                        "it filters after its transformation, and Landfall filters first",
                        "have the transform return null for what is not wanted, and take false out of the filter",
                    );
                    filters.push(None);
                }
                "transform" => transforms.push(rule),
                "retry" => retries.push(rule),
                "delay" => findings.note("its delay is not carried", "check that the service can take events at once"),
                "deduplicate" => findings.disable(
                    "it drops duplicates by its own rule, and Landfall by the event's id",
                    "check that the source's id finds the same ones: see docs/explanation/duplicates.md",
                ),
                other => findings.disable(format!("its rule {other:?} is not known"), "check that you can do without"),
            }
        }
        if transforms.len() > 1 {
            findings.leave_out("it has several transformations", "join them into one in Hookdeck, and import again");
        }
        if !filters.is_empty() && !transforms.is_empty() && is_old(&connection["source"]) {
            findings.leave_out(
                "this version of the API does not say whether its filter or its transformation runs first",
                "export with the version 2025-07-01 or a later one, and import again",
            );
        }
        check_batches(inlet, !filters.is_empty() || !transforms.is_empty(), &mut findings);
        let transform = transforms.first().and_then(|rule| transform::read(rule, export, inlet, &mut findings));
        let (filter, retry) = (joined(filters, &mut findings), pace::retry(&retries, &mut findings));
        let (connections, sources) = (vec![connection], vec![inlet.name.clone()]);
        Self { connections, destination, sources, target, transform, findings, filter, retry }
    }

    /// Whether one destination can stand for both. Two connections of one source deliver each event twice.
    pub fn can_take(&self, other: &Self) -> bool {
        self.destination["id"] == other.destination["id"]
            && !self.sources.contains(&other.sources[0])
            && (&self.filter, &self.transform, &self.findings) == (&other.filter, &other.transform, &other.findings)
            && self.retry.as_ref().map(Array::to_string) == other.retry.as_ref().map(Array::to_string)
    }

    /// Its connections, as Hookdeck shows them.
    pub fn describe(&self) -> String {
        self.connections.iter().map(|connection| describe(connection)).collect::<Vec<_>>().join(", ")
    }

    /// Disables it if its transform would find other values in `context`, now that it is called `name`.
    pub fn check_context(&mut self, name: &str) {
        let kept = |same: &dyn Fn(&Value, &str) -> bool| {
            self.connections.iter().zip(&self.sources).all(|(it, source)| same(it, source))
        };
        let fields = [
            (".name", kept(&|connection, _| connection["name"] == name)),
            (".source.name", kept(&|connection, source| connection["source"]["name"] == source)),
            (".destination.name", self.destination["name"] == name),
        ];
        let same: Vec<_> = fields.into_iter().filter_map(|(field, is_same)| is_same.then_some(field)).collect();
        if self.transform.as_ref().is_some_and(|transform| transform.reads_other_context(&same)) {
            self.findings.disable(
                "its transformation reads context.connection, which has only the names in landfall.toml",
                "check the result with `landfall try`",
            );
        }
    }

    /// Its table, with the path of its transform.
    pub fn table(&self, transform: Option<&str>, limits: Table) -> Table {
        let mut table = Table::from_iter([("type", "http")]);
        table.extend(self.target.iter().flat_map(|target| target.table.clone()));
        table.insert("sources", value(Array::from_iter(&self.sources)));
        table.extend(self.filter.as_ref().map(|filter| ("filter", filter)));
        table.extend(transform.map(|path| ("transform", path)));
        table.extend(self.retry.clone().map(|waits| ("retry", value(waits))));
        table.extend(limits);
        table
    }
}

pub fn describe(connection: &Value) -> String {
    let [source, destination] = ["source", "destination"].map(|part| name_of(&connection[part]));
    format!("{source} -> {destination} ({})", connection["id"].as_str().unwrap_or_default())
}

fn check_state(connection: &Value, findings: &mut Findings) {
    if [connection, &connection["source"], &connection["destination"]].iter().any(|it| !it["disabled_at"].is_null()) {
        findings.disable("it is disabled in Hookdeck", "remove enabled = false if you want it to deliver");
    } else if !connection["paused_at"].is_null() {
        findings.disable(
            "it is paused in Hookdeck",
            "when it is to deliver, enable it, and send what it missed with `landfall replay --destination NAME --missing`",
        );
    }
}

fn check_batches(inlet: &Inlet, reads_bodies: bool, findings: &mut Findings) {
    let name = inlet.provider.name;
    if inlet.provider.batch.0.is_some() {
        findings.disable(
            format!("Hookdeck delivers each request of {name} whole, and Landfall each event in it by itself"),
            "have the service, the filter and the transform take one event",
        );
    } else if !inlet.provider.split.is_empty() {
        let problem = format!("Landfall delivers a request of {name} once for each event in it, with only that event");
        match reads_bodies {
            true => findings.disable(problem, "check that the filter and the transform suit that"),
            false => findings.note(problem, "expect more requests, of the same shape"),
        }
    }
}

/// None if some part of `rule` cannot be carried.
fn translate(rule: &Value, export: &Export, inlet: &mut Inlet, findings: &mut Findings) -> Option<Cel> {
    let mut parts = Vec::new();
    for (part, filter) in rule.as_object()?.iter().filter(|(part, filter)| *part != "type" && !filter.is_null()) {
        let translated = match &**part {
            _ if export.reveals(&filter.to_string()) || has_credential(filter) => {
                Err("it tests what may be a secret".into())
            }
            "body" => filter::on_body(filter, inlet.sends_objects()),
            "headers" => filter::on_headers(filter)
                .and_then(|(condition, names)| names.iter().try_for_each(|name| inlet.store(name)).map(|()| condition)),
            _ => Err("a filter reads only the body and the headers".into()),
        };
        let refuse = |reason: &String| {
            findings.disable(format!("its filter on the {part} is not carried: {reason}"), WRITE_FILTER)
        };
        parts.push(translated.inspect_err(refuse).ok());
    }
    parts.into_iter().collect::<Option<Vec<_>>>().map(filter::all)
}

/// Whether it compares a field such as `token` with some text.
fn has_credential(filter: &Value) -> bool {
    fn has_text(value: &Value) -> bool {
        value.is_string() || inner(value).any(has_text)
    }
    fn inner(value: &Value) -> impl Iterator<Item = &Value> {
        value.as_array().into_iter().flatten().chain(value.as_object().into_iter().flat_map(|it| it.values()))
    }
    // In a body, a bare `key` is mostly an identifier, as a project's is.
    let is_credential = |(name, value): (&String, &Value)| name != "key" && sounds_secret(name) && has_text(value);
    filter.as_object().is_some_and(|fields| fields.iter().any(is_credential)) || inner(filter).any(has_credential)
}

/// A filter that is not carried is `false`, so that enabling the destination is not enough to send it too much.
fn joined(filters: Vec<Option<Cel>>, findings: &mut Findings) -> Option<String> {
    let condition = filter::all(filters.into_iter().map(|filter| filter.unwrap_or_else(|| Cel::Test("false".into()))));
    let text = (condition != Cel::Always(true)).then(|| condition.write())?;
    if text.len() >= MAX_FILTER {
        findings.disable("its filter takes more than 16 KiB as CEL", WRITE_FILTER);
        return Some("false".into());
    }
    Some(if text.contains('\n') { text + "\n" } else { text })
}
