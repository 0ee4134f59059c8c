//! Which local folder has an environment's data, and that no other environment uses it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use landfall_config::{Config, DEFAULT_ENVIRONMENT, Fingerprints, Project};
use landfall_core::printable::quoted;
use landfall_gateway::ops::Operations;

use crate::{Folder, private};

const DEFAULT_FOLDER: &str = ".landfall";
const OWNER_FILE: &str = "landfall-environment";

/// Where `environment` keeps its data, unless `--data` says otherwise.
pub fn default_path(environment: &str) -> PathBuf {
    match environment {
        DEFAULT_ENVIRONMENT => DEFAULT_FOLDER.into(),
        name => format!("{DEFAULT_FOLDER}-{name}").into(),
    }
}

/// The environment that the folder at `path` names as its own.
pub fn owner(path: &Path) -> Option<String> {
    std::fs::read_to_string(path.join(OWNER_FILE)).ok().map(|name| name.trim().into())
}

/// Opens the folder at `path` for `environment`, unless another has used it. It may come with a note for the owner.
pub async fn open(
    path: &Path,
    project: &Project,
    environment: &str,
    config: &Config,
) -> Result<(Folder, Option<String>)> {
    let has_unclaimed_data = |path: &Path| Folder::exists(path) && owner(path).is_none();
    let (is_new, is_unclaimed) = (!Folder::exists(path), has_unclaimed_data(path));
    let folder = Folder::open(path, config)?;
    let first = match is_unclaimed {
        true => last_user(&folder, project, config).await?.unwrap_or(environment),
        false => environment,
    };
    let (file, shown) = (path.join(OWNER_FILE), |path: &Path| quoted(&path.display().to_string()));
    let owner = private::read_or_create(&file, || Ok(format!("{first}\n")));
    let owner = owner.with_context(|| format!("cannot use {} as the data folder", path.display()))?;
    let owner = owner.trim();
    if owner != environment {
        let way_out = match path == default_path(environment) {
            true => format!("Move it to {}, where {owner} looks for it", shown(&default_path(owner))),
            false => format!("Leave out --data, or give it another folder, or use --env {owner}"),
        };
        bail!(
            "{} has the events and secrets of the environment {owner}, so {environment} cannot use it. {way_out}. \
             If they are in fact {environment}'s, put that name in {}",
            shown(path),
            shown(&file)
        );
    }
    let may_have_left_data =
        is_new && path == default_path(environment) && has_unclaimed_data(Path::new(DEFAULT_FOLDER));
    let note = may_have_left_data.then(|| {
        format!(
            "{environment} starts with no events and new secrets, in {0}. If those in {DEFAULT_FOLDER} are its own, \
             delete {0} and move {DEFAULT_FOLDER} there",
            shown(path)
        )
    });
    Ok((folder, note))
}

/// The environment that used a folder which names none: the one most like the configuration that `dev` last ran there.
async fn last_user<'a>(folder: &Folder, project: &'a Project, config: &Config) -> Result<Option<&'a str>> {
    let ran: Fingerprints = Operations::new(&folder.services(config.clone())?).heartbeat().await?.fingerprints;
    let likeness = |config: &Config| {
        let same = config.fingerprints.iter().filter(|(table, hash)| ran.get(*table) == Some(hash)).count();
        // A table that the run did not have at all counts against it.
        same as isize
            - config.fingerprints.keys().filter(|table| !ran.is_empty() && !ran.contains_key(*table)).count() as isize
    };
    let best = project.environments().values().map(likeness).max();
    let alike = project.environments().iter().filter(|(_, config)| Some(likeness(config)) == best);
    let alike: Vec<_> = alike.map(|(name, _)| name.as_str()).collect();
    Ok(match alike[..] {
        [only] => Some(only),
        _ => alike.into_iter().find(|name| folder.path.ends_with(default_path(name))),
    })
}
