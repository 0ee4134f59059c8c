//! Reads a stack's manifest, and the configuration that it names.

mod calls;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io::{self, Cursor};

use anyhow::{Context, Result};
use aws_config::SdkConfig;
use landfall_config::{Project, RELEASE_FILE, Source};
use landfall_core::Time;
use landfall_deploy::plan::manifest::PREFIX;
use landfall_deploy::plan::{Route, Setting};
use serde_json::json;
use zip::ZipArchive;

use crate::calls::Calls;

/// What a deploy has published about a stack.
#[derive(Default)]
pub struct Manifest {
    entries: BTreeMap<String, String>,
    /// When a deploy last changed it.
    pub changed_at: Option<Time>,
}

impl Manifest {
    /// That of the stack called `name`, if it has one.
    pub async fn read(sdk: &SdkConfig, name: &str) -> Result<Option<Self>> {
        let (calls, mut manifest) = (Calls::new(sdk), Self::default());
        let mut input = json!({"Path": format!("{PREFIX}{name}")});
        loop {
            let mut page = calls.ssm("GetParametersByPath", &input).await?;
            let parameters = page["Parameters"].as_array().into_iter().flatten();
            // The owner may keep parameters of their own beside its numbered parts.
            for part in parameters.filter(|it| it["Name"].as_str().is_some_and(is_part)) {
                let entries: BTreeMap<_, _> = serde_json::from_str(part["Value"].as_str().unwrap_or_default())
                    .with_context(|| format!("the parameter {} is not as Landfall wrote it", part["Name"]))?;
                manifest.entries.extend(entries);
                let changed_at = part["LastModifiedDate"].as_f64().map(|seconds| Time((seconds * 1000.0) as _));
                manifest.changed_at = manifest.changed_at.max(changed_at);
            }
            if page["NextToken"].as_str().is_none_or(str::is_empty) {
                return Ok(Some(manifest).filter(|manifest| !manifest.entries.is_empty()));
            }
            input["NextToken"] = page["NextToken"].take();
        }
    }

    /// An ARN that a later stack of the same name does not share.
    pub fn stack_id(&self) -> Result<&str> {
        self.get(&Setting::StackId)
    }

    /// Each URL of `source`, the one to register first: at the owner's domain, its Function URL, and on the HTTP API.
    pub fn urls(&self, source: &Source) -> Result<Vec<String>> {
        let route = |origin: &str| format!("{origin}{}{}", Route::PREFIX, source.name);
        let own = self.get(&Setting::SourceUrl(source.name.clone()))?;
        let mut urls = vec![own.into(), route(self.get(&Setting::ApiEndpoint)?)];
        if source.needs_api_route() {
            urls.reverse();
        }
        urls.dedup();
        Ok(self.get(&Setting::DomainUrl).map(route).into_iter().chain(urls).collect())
    }

    /// The value of `setting`.
    pub fn get(&self, setting: &Setting) -> Result<&str> {
        let key = setting.key();
        let value = self.entries.get(&key).map(String::as_str);
        value.with_context(|| format!("the stack's manifest has no {key}; if no deploy is under way, deploy it again"))
    }

    /// The configuration that was deployed with it.
    pub async fn project(&self, sdk: &SdkConfig) -> Result<Project> {
        let (calls, arn) = (Calls::new(sdk), self.get(&Setting::Configuration)?);
        let fetch = async {
            let query: String = url::form_urlencoded::byte_serialize(arn.as_bytes()).collect();
            let layer = calls.lambda(&format!("/2018-10-31/layers?Arn={query}&find=LayerVersion")).await?;
            let zip = calls.download(layer["Content"]["Location"].as_str().context("it has no content")?).await?;
            anyhow::Ok(RefCell::new(ZipArchive::new(Cursor::new(zip))?))
        };
        let archive = fetch.await.with_context(|| format!("cannot get the deployed configuration from {arn}"))?;
        let read = |name: &str| io::read_to_string(archive.borrow_mut().by_name(name)?);
        Project::from_artifact(read).with_context(|| {
            let release = read(RELEASE_FILE).unwrap_or_default();
            format!(
                "this command cannot read the deployed configuration; use Landfall {}, as the stack does",
                release.trim()
            )
        })
    }
}

fn is_part(name: &str) -> bool {
    name.rsplit('/').next().is_some_and(|last| last.parse::<u32>().is_ok())
}
