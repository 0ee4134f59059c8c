//! Which tables an export becomes, under which names, and within a project's limits.

use std::collections::{BTreeMap, BTreeSet};

use landfall_config::{MAX_DESTINATIONS, MAX_SOURCES, ScriptError, Source};
use landfall_providers::{Provider, Scheme};
use serde_json::Value;
use toml_edit::value;

use super::draft::Draft;
use super::export::{Export, name_of};
use super::names::{self, Names};
use super::pace;
use super::report::{DestinationRow, Effect, Findings, Report, SecretStep, SourceRow};
use super::route::{self, Route};
use super::source::{self, Inlet};
use crate::Result;

const SECOND_PROJECT: &str = "import the rest into a second project";

pub struct Tables<'a> {
    pub export: &'a Export,
    pub draft: Draft<'a>,
    pub report: Report,
}

fn id_of(model: &Value) -> &str {
    model["id"].as_str().unwrap_or_default()
}

impl<'a> Tables<'a> {
    pub fn add_all(&mut self) -> Result<()> {
        let (export, before) = (self.export, &self.draft.before);
        if export.is_cut_short() {
            let mut findings = Findings::default();
            findings.leave_out(
                "more connections follow its last page",
                "fetch the next page with ?next= and the value of pagination.next, and import all pages again",
            );
            self.report.not_carried.extend(findings.about("the export"));
        }
        let mut names = Names::new(before.sources.keys().chain(before.disabled.sources.keys()));
        let (mut inlets, mut routes) = (BTreeMap::new(), Vec::<Route<'a>>::new());
        for connection in &export.connections {
            if self.draft.imported("destinations", id_of(connection)).is_some() {
                self.report.imported_before += 1;
                continue;
            }
            let source = export.part(connection, "source");
            if !inlets.contains_key(id_of(source)) {
                let mut findings = Findings::default();
                let used =
                    inlets.values().filter_map(|(_, inlet, _): &(_, Option<Inlet>, _)| Some(&*inlet.as_ref()?.name));
                let inlet = self.inlet(source, &mut names, &used.collect::<Vec<_>>(), &mut findings);
                inlets.insert(id_of(source), (source, inlet, findings));
            }
            let Some((_, Some(inlet), _)) = inlets.get_mut(id_of(source)) else {
                let mut findings = Findings::default();
                findings.leave_out("its source is left out", "do what is listed for the source");
                self.report.not_carried.extend(findings.about(&format!("connection {}", route::describe(connection))));
                continue;
            };
            let route = Route::new(connection, export, inlet);
            match routes.iter_mut().find(|known| known.can_take(&route)) {
                Some(known) => {
                    known.connections.extend(route.connections);
                    known.sources.extend(route.sources);
                }
                None => routes.push(route),
            }
        }
        for (source, inlet, findings) in inlets.into_values() {
            self.add_source(source, inlet, findings)?;
        }
        self.note_catch_alls();
        self.add_routes(routes)
    }

    /// The project's own source for `source`, or else a new one. Those that are `used` stand for other sources.
    fn inlet(&self, source: &Value, names: &mut Names, used: &[&str], findings: &mut Findings) -> Option<Inlet> {
        let before = &self.draft.before;
        let own = |name: &str| before.sources.get(name).or(before.disabled.sources.get(name));
        if let Some(known) = self.draft.imported("sources", id_of(source)).and_then(own) {
            return Some(Inlet::existing(known));
        }
        let (wanted, mut of_new) = (names::valid(name_of(source)), Findings::default());
        let table = source::table(source, &wanted, &mut of_new);
        let is_same = |known: &&Source| {
            let is_free = !used.contains(&&*known.name) && self.draft.origin("sources", &known.name).is_none();
            is_free && table.as_ref().is_none_or(|table| table["provider"].as_str() == Some(known.provider.name))
        };
        if let Some(known) = own(&wanted).filter(is_same) {
            findings.note(
                "the project has a source of this name, which is used as it is",
                "if that is another sender or account, add a source for this one and name it in sources",
            );
            return Some(Inlet::existing(known));
        }
        *findings = of_new;
        let (table, name) = (table?, names.next(&wanted));
        if names.count() >= MAX_SOURCES {
            findings.leave_out(format!("a project has at most {MAX_SOURCES} sources"), SECOND_PROJECT);
            return None;
        }
        source::note_differences(source, &table, findings);
        let inlet = Inlet::new(name, table);
        match &inlet {
            Some(inlet) => names.take(&inlet.name),
            None => {
                findings.leave_out("its header cannot hold a signature", "add the source by hand, and import again")
            }
        }
        inlet
    }

    fn add_source(&mut self, source: &Value, inlet: Option<Inlet>, findings: Findings) -> Result<()> {
        let name = inlet.as_ref().map_or(name_of(source), |inlet| &inlet.name);
        self.report.not_carried.extend(findings.about(&format!("source {name}")));
        let Some((inlet, mut table)) = inlet.as_ref().and_then(|it| Some((it, it.finished_table()?))) else {
            return Ok(());
        };
        let (enabled, provider) = (!findings.has(Effect::Disabled), &inlet.provider);
        table.extend((!enabled).then_some(("enabled", false)));
        let origin = format!("{} ({})", name_of(source), id_of(source));
        self.draft.add("sources", name, table, &findings.comment(&origin))?;
        self.report.sources.push(SourceRow { name: name.into(), provider: provider.name, enabled });
        if enabled {
            let what = match provider.name {
                _ if provider.schemes.iter().any(Scheme::is_basic) => "the sender's user:password".into(),
                Provider::CUSTOM => "the secret that the source has in Hookdeck".into(),
                _ => provider.secret_help().to_string(),
            };
            self.step(format!("secret set {name}"), what);
            if provider.has_verify_token() {
                self.step(format!("secret set {name} --verify-token"), "the token of the provider's handshake".into());
            }
        }
        Ok(())
    }

    fn step(&mut self, command: String, what: String) {
        self.report.secrets.push(SecretStep { command, what });
    }

    fn note_catch_alls(&mut self) {
        let catch_alls = self.draft.before.destinations.values().filter(|it| it.sources.is_none());
        for destination in catch_alls.filter(|_| !self.report.sources.is_empty()) {
            let mut findings = Findings::default();
            findings.note(
                "it was in the project and names no sources, so it gets the events of the new ones too",
                "if it should not, give it sources or remove it",
            );
            self.report.not_carried.extend(findings.about(&format!("destination {}", destination.name)));
        }
    }

    fn add_routes(&mut self, mut routes: Vec<Route<'_>>) -> Result<()> {
        let before = &self.draft.before;
        let mut names = Names::new(before.destinations.keys().chain(before.disabled.destinations.keys()));
        // If there is no room for all, those that work get it.
        routes.sort_by_key(|route| route.findings.has(Effect::Disabled));
        let written = routes.iter().filter(|route| !route.findings.has(Effect::LeftOut));
        let targets: Vec<_> = written.map(|route| id_of(route.destination)).collect();
        for mut route in routes {
            let id = id_of(route.destination);
            let of_same = self.export.connections.iter().filter(|it| id_of(&it["destination"]) == id);
            let earlier: BTreeSet<_> =
                of_same.filter_map(|it| self.draft.imported("destinations", id_of(it))).collect();
            let shares = earlier.len() + targets.iter().filter(|target| **target == id).count();
            let name = names.next(&match shares {
                0 | 1 => name_of(route.destination).into(),
                _ => {
                    let own = route.connections[0]["name"].as_str().filter(|_| route.connections.len() == 1);
                    format!("{}-{}", name_of(route.destination), own.unwrap_or(&route.sources[0]))
                }
            });
            if names.count() >= MAX_DESTINATIONS && !route.findings.has(Effect::LeftOut) {
                route
                    .findings
                    .leave_out(format!("a project has at most {MAX_DESTINATIONS} destinations"), SECOND_PROJECT);
            }
            if !earlier.is_empty() && pace::is_limited(route.destination) {
                let others = Vec::from_iter(earlier).join(", ");
                route.findings.note(format!("it shares its service's limit with {others}"), "lower the limit there");
            }
            if !route.findings.has(Effect::LeftOut) {
                self.add_route(&mut route, &name, shares as u64)?;
            }
            let subject = if route.findings.has(Effect::LeftOut) {
                format!("connection {}", route.describe())
            } else {
                names.take(&name);
                format!("destination {name}")
            };
            self.report.not_carried.extend(route.findings.about(&subject));
        }
        Ok(())
    }

    /// Adds it, unless Landfall would refuse its table.
    fn add_route(&mut self, route: &mut Route<'_>, name: &str, shares: u64) -> Result<()> {
        route.check_context(name);
        let limits = pace::limits(route.destination, shares, &mut route.findings);
        let path = route.transform.as_ref().map(|transform| self.draft.path_for(transform));
        let mut table = route.table(path.as_deref(), limits);
        let file = path.as_deref().zip(route.transform.as_ref().map(|transform| &*transform.code));
        let tried = self.draft.with("destinations", name, &table, file).and_then(|it| Ok(it.environment(None)?));
        let Some(config) = tried.ok().filter(|_| !self.export.reveals(&table.to_string())) else {
            route.findings.leave_out("its URL or its auth is not valid in Landfall, or has a secret", "add it by hand");
            return Ok(());
        };
        // What a script throws as it loads is its own text, which is not for printing unseen.
        if let Err(error) = landfall_script::check(&config, &config.destinations[name]) {
            let part = if let ScriptError::Filter { .. } = error { "filter" } else { "transform" };
            route
                .findings
                .disable(format!("its {part} cannot run in Landfall"), "enable it, and `landfall check` says why");
        }
        let enabled = !route.findings.has(Effect::Disabled);
        table.extend((!enabled).then(|| ("enabled", value(false))));
        let comment = route.findings.comment(&route.describe());
        self.draft.add("destinations", name, table, &comment)?;
        if let Some((path, code)) = file {
            self.draft.add_file(path, code);
        }

        let when = if enabled { "" } else { ", once it is enabled" };
        if let Some((command, what)) = route.target.as_ref().and_then(|target| target.credential.as_ref()) {
            self.step(format!("destinations {command} {name}"), format!("{what}{when}"));
        }
        if enabled {
            self.step(format!("destinations secret {name}"), "prints what the service verifies requests with".into());
        }
        let connections = route.connections.iter().map(|connection| id_of(connection).into()).collect();
        let sources = route.sources.clone();
        self.report.destinations.push(DestinationRow { name: name.into(), sources, connections, enabled });
        Ok(())
    }
}
