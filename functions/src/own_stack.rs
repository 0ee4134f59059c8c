//! The stack, as a function in it knows it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use async_trait::async_trait;
use aws_config::SdkConfig;
use landfall_admin::{DeployedStack, Home, Notice, Session};
use landfall_aws::manifest::Manifest;
use landfall_aws::variable;
use landfall_config::{Project, Source};
use landfall_core::Time;
use landfall_gateway::Services;
use landfall_gateway::ports::{Queue, Wakeup};

use crate::start::{project, required};

struct OwnStack {
    sdk: SdkConfig,
    queue: Arc<dyn Queue>,
    name: String,
    id: String,
    environment: String,
    manifest: Manifest,
}

/// A session on the function's own stack. It reads the manifest, which a deploy can change without this function.
pub async fn session(services: &Services, sdk: &SdkConfig) -> Result<Session> {
    let name = required("LANDFALL_STACK")?;
    let manifest = Manifest::read(sdk, &name).await.and_then(|found| found.context("it has none yet"));
    let manifest = manifest.context("cannot read the stack's manifest")?;
    let (id, environment) = (manifest.stack_id()?.into(), variable("LANDFALL_ENV").unwrap_or_default());
    let home = OwnStack { sdk: sdk.clone(), queue: services.queue.clone(), name, id, environment, manifest };
    Ok(Session::new(services, project()?, Box::new(home), Arc::new(log)))
}

fn log(notice: Notice) {
    match notice {
        Notice::Progress(text) | Notice::Note(text) => tracing::info!("{text}"),
        Notice::Warning(text) => tracing::warn!("{text}"),
    }
}

#[async_trait]
impl Home for OwnStack {
    fn id(&self) -> String {
        self.id.clone()
    }

    fn name(&self) -> String {
        format!("stack {}", self.name)
    }

    fn environment(&self) -> &str {
        &self.environment
    }

    fn is_stack(&self) -> bool {
        true
    }

    /// That is a command's view of it.
    fn stack(&self) -> Option<&dyn DeployedStack> {
        None
    }

    fn command(&self, arguments: &str) -> String {
        format!("landfall {arguments} --stack {}", self.name)
    }

    fn file_command(&self, arguments: &str) -> String {
        format!("landfall {arguments}")
    }

    fn redeploy(&self) -> String {
        "deploy it again".into()
    }

    fn config_path(&self) -> &Path {
        Path::new("landfall.toml")
    }

    fn is_edited_since(&self, _: &Project) -> bool {
        false
    }

    fn private_folder(&self) -> Result<PathBuf> {
        bail!("a function keeps no files")
    }

    fn started_at(&self) -> Result<Option<Time>> {
        Ok(self.manifest.changed_at)
    }

    fn is_idle(&self) -> Result<bool> {
        Ok(false)
    }

    fn source_urls(&self, source: &Source) -> Result<Vec<String>> {
        self.manifest.urls(source)
    }

    async fn dispatch(&self, wakeup: &Wakeup) -> Result<()> {
        self.queue.send(wakeup).await
    }

    async fn identity(&self) -> Result<String> {
        bail!("a function changes things only for somebody who has logged in")
    }

    async fn refusals(&self, since: Time) -> Result<Vec<(&'static str, u64)>> {
        landfall_aws::refusals::count(&self.sdk, &self.name, since).await
    }
}
