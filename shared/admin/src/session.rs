//! What everything here works on: a configuration, and the local data or a deployed stack.

use std::collections::BTreeMap;
use std::sync::Arc;

use landfall_config::{Config, Destination, Project, SecretName, Source};
use landfall_core::Time;
use landfall_gateway::Services;
use landfall_gateway::jobs::Jobs;
use landfall_gateway::ops::Operations;
use landfall_gateway::public_keys::PublicKeys;
use landfall_gateway::secrets::Secrets;
use landfall_gateway::store::Store;
use landfall_providers::Secret;

use crate::error::require;
use crate::{Actor, Error, Home, Result, Role, Via};

/// Something to tell the owner while work goes on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Notice {
    /// What is being done or waited for.
    Progress(String),
    /// Something that they may not expect.
    Note(String),
    /// Something that may cost them events.
    Warning(String),
}

/// Passes a notice on.
pub type Notify = Arc<dyn Fn(Notice) + Send + Sync>;

/// One environment of a project, and its data.
pub struct Session {
    /// The environment's settings.
    pub config: Arc<Config>,
    /// The whole configuration file.
    pub project: Arc<Project>,
    /// Where the data is.
    pub home: Arc<dyn Home>,
    /// Who it acts for.
    pub actor: Actor,
    /// The gateway's own operations, for reading events.
    pub ops: Operations,
    /// The table.
    pub store: Arc<Store>,
    pub(crate) secrets: Arc<Secrets>,
    pub(crate) keys: Arc<PublicKeys>,
    pub(crate) jobs: Jobs,
    pub(crate) notify: Notify,
    services: Services,
}

impl Session {
    /// A session on the data that `services` reach.
    pub fn new(services: &Services, project: Project, home: Box<dyn Home>, notify: Notify) -> Self {
        Self::over(services.clone(), project.into(), home.into(), Actor::owner(Via::Command), notify)
    }

    fn over(services: Services, project: Arc<Project>, home: Arc<dyn Home>, actor: Actor, notify: Notify) -> Self {
        let Services { config, store, secrets, keys, .. } = services.clone();
        let (ops, jobs) = (Operations::new(&services), Jobs::new(&services));
        Self { config, project, home, actor, ops, store, secrets, keys, jobs, notify, services }
    }

    /// The same data for `actor`. If they may see no bodies, nothing that it reads has one.
    pub fn acting_for(&self, actor: Actor) -> Self {
        let store = if actor.sees_bodies { self.store.clone() } else { self.store.concealing().into() };
        let services = Services { store, ..self.services.clone() };
        Self::over(services, self.project.clone(), self.home.clone(), actor, self.notify.clone())
    }

    /// The same stack with the `table` that it had before a restore, for reading what only that has.
    pub fn with_table(&self, table: &str) -> Result<Self> {
        require!(self.is_stack(), "only a stack can have had another table; add --stack");
        let services = Services { store: self.store.beside(table).into(), ..self.services.clone() };
        Ok(Self::over(services, self.project.clone(), self.home.clone(), self.actor.clone(), self.notify.clone()))
    }

    /// Whether its actor may change things.
    pub fn may_change(&self) -> bool {
        self.actor.role == Role::Operator
    }

    /// Fails unless its actor may.
    pub fn require_operator(&self) -> Result<()> {
        self.may_change().then_some(()).ok_or(Error::Forbidden("only an operator may change anything".into()))
    }

    /// The current value of one of the team console's own secrets, if it is set.
    pub async fn console_secret(&self, name: &SecretName) -> Result<Option<Secret>> {
        require!(self.config.console_secrets().contains(name), "that is no secret of the console's");
        Ok(self.secrets.get(name, self.now()).await?.into_iter().next())
    }

    /// The time now.
    pub fn now(&self) -> Time {
        self.store.now()
    }

    /// Whether its data is a deployed stack's.
    pub fn is_stack(&self) -> bool {
        self.home.is_stack()
    }

    /// The command line that runs `arguments` on the same stack or folder.
    pub fn command(&self, arguments: &str) -> String {
        self.home.command(arguments)
    }

    /// The enabled source called `name`.
    pub fn source(&self, name: &str) -> Result<&Source> {
        let sources = &self.config.sources;
        require!(!self.config.disabled.sources.contains_key(name), "the source {name} has enabled = false");
        sources.get(name).ok_or_else(|| {
            let (names, add) = (names(sources), self.home.file_command("add <provider>"));
            Error::NotFound(match self.is_stack() {
                true => {
                    format!("the stack has no source {name:?}. Its sources are: {names}. A new one must be deployed")
                }
                false => format!("there is no source {name:?}. The sources are: {names}. Add one with: {add}"),
            })
        })
    }

    /// The destination called `name`, or with no name the only one that `fits`.
    pub fn destination(&self, name: Option<&str>, fits: fn(&Destination) -> bool) -> Result<&Destination> {
        let (all, disabled) = (&self.config.destinations, &self.config.disabled.destinations);
        if let Some(name) = name {
            require!(!disabled.contains_key(name), "the destination {name} has enabled = false");
        }
        let fitting: BTreeMap<_, _> = all.iter().filter(|(_, destination)| fits(destination)).collect();
        let found = match name {
            Some(name) => all.get(name).filter(|destination| fits(destination)),
            None => fitting.values().next().copied().filter(|_| fitting.len() == 1),
        };
        let problem =
            name.map_or("name a destination".into(), |name| format!("{name:?} is no destination for this command"));
        found.ok_or_else(|| {
            Error::NotFound(format!("{problem}. Those in the configuration that fit are: {}", names(&fitting)))
        })
    }

    pub(crate) fn tell(&self, notice: Notice) {
        (self.notify)(notice);
    }
}

fn names<T>(known: &BTreeMap<impl AsRef<str>, T>) -> String {
    if known.is_empty() { "none".into() } else { known.keys().map(AsRef::as_ref).collect::<Vec<_>>().join(", ") }
}
