//! Bodies, secrets and outgoing envelopes, as files.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Write};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use async_trait::async_trait;
use bytes::Bytes;
use landfall_config::{Config, SecretName, Source};
use landfall_gateway::ports::{BlobStore, SecretStore};
use landfall_gateway::secrets;
use landfall_gateway::sinks::{Envelope, Outgoing, Receipt, Sink};
use landfall_providers::Secret;

use crate::private;
use crate::threads::Threads;

const PAGE: usize = 1000;

/// Stands in for S3: a key is a path in the folder.
pub struct BodyFolder {
    root: PathBuf,
    threads: Threads,
}

impl BodyFolder {
    pub(crate) fn new(root: PathBuf) -> Self {
        Self { root, threads: Threads::new(4) }
    }

    fn path(&self, key: &str) -> Result<PathBuf> {
        let is_inside = Path::new(key).components().all(|part| matches!(part, Component::Normal(_)));
        ensure!(
            is_inside && ["bodies/", "spill/"].iter().any(|start| key.starts_with(start)),
            "{key:?} is not the key of a body"
        );
        Ok(self.root.join(key))
    }
}

/// Adds the files under `folder` that follow `after`, in order, until there is a page of them.
fn walk(folder: &Path, after: &Path, found: &mut Vec<PathBuf>) -> io::Result<()> {
    let mut paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.sort();
    for path in paths {
        match path.is_dir() {
            _ if found.len() >= PAGE => break,
            true if path > after || after.starts_with(&path) => walk(&path, after, found)?,
            false if path > after => found.push(path),
            _ => {}
        }
    }
    Ok(())
}

#[async_trait]
impl BlobStore for BodyFolder {
    fn location(&self) -> String {
        self.root.display().to_string()
    }

    async fn put(&self, key: &str, body: Bytes) -> Result<()> {
        let path = self.path(key)?;
        self.threads.run(move || private::replace(&path, &body)).await?
    }

    async fn get(&self, key: &str) -> Result<Bytes> {
        let path = self.path(key)?;
        Ok(self.threads.run(move || fs::read(path)).await??.into())
    }

    async fn delete(&self, key: &str) -> Result<()> {
        let path = self.path(key)?;
        fs::remove_file(&path).or_else(|error| if path.exists() { Err(error) } else { Ok(()) })?;
        // The folders of its event, its source and its day go if they are empty.
        for folder in path.ancestors().skip(1).take(3).filter(|folder| folder.starts_with(self.root.join("bodies"))) {
            _ = fs::remove_dir(folder);
        }
        Ok(())
    }

    async fn list(&self, prefix: &str, after: &str) -> Result<Vec<String>> {
        let (folder, mut found) = (self.path(prefix)?, Vec::new());
        if folder.exists() {
            walk(&folder, &self.root.join(after), &mut found)?;
        }
        found.iter().map(|path| Ok(path.strip_prefix(&self.root)?.to_string_lossy().replace('\\', "/"))).collect()
    }
}

/// Stands in for Secrets Manager. A secret that no destination has issued is generated on first use.
pub struct SecretFolder {
    pub(crate) path: PathBuf,
    /// For the kind of secret that each one's provider takes.
    pub(crate) sources: BTreeMap<String, Source>,
}

impl SecretFolder {
    pub(crate) fn of(data: &Path, config: &Config) -> Self {
        Self { path: data.join("secrets"), sources: config.sources.clone() }
    }

    fn generate(&self, name: &SecretName) -> Result<Secret> {
        match name {
            SecretName::Source(source) if self.sources.contains_key(source) => {
                self.sources[source].provider.generate_secret(&secrets::random()?).context("cannot generate a key pair")
            }
            _ => secrets::generate(),
        }
    }
}

#[async_trait]
impl SecretStore for SecretFolder {
    async fn read(&self, name: &SecretName) -> Result<Secret> {
        let path = self.path.join(name.variable());
        if matches!(
            name,
            SecretName::Headers(_) | SecretName::Client(_) | SecretName::ApiKey(_) | SecretName::ConsoleClient
        ) && !path.exists()
        {
            return Ok(Secret::new(""));
        }
        Ok(Secret::new(&private::read_or_create(&path, || Ok(self.generate(name)?.expose().into()))?))
    }

    async fn write(&self, name: &SecretName, text: &Secret) -> Result<()> {
        private::replace(&self.path.join(name.variable()), text.expose().as_bytes())
    }
}

/// Stands in for every destination on AWS: each envelope is a line of `<destination>.jsonl`.
pub struct Outbox(pub(crate) PathBuf);

impl Outbox {
    /// Keeps others from writing in `folder` until it is dropped, since an erasure replaces the files.
    pub(crate) fn lock(folder: &Path) -> io::Result<fs::File> {
        let lock = private::options().create(true).append(true).open(folder.with_file_name("setup.lock"))?;
        lock.lock().map(|()| lock)
    }
}

#[async_trait]
impl Sink for Outbox {
    async fn send(&self, outgoing: &Outgoing<'_>) -> Result<Receipt> {
        let line = Envelope::of(outgoing)?.text + "\n";
        let append = async {
            private::create_folder(&self.0)?;
            let _alone = Self::lock(&self.0)?;
            let path = self.0.join(format!("{}.jsonl", outgoing.destination));
            Ok(private::options().create(true).append(true).open(path)?.write_all(line.as_bytes())?)
        };
        outgoing.within_timeout(append).await.map(|()| Receipt::default())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn lists_bodies_in_order_after_a_key() {
        let folder = tempfile::tempdir().unwrap();
        let bodies = BodyFolder::new(folder.path().into());
        let keys = ["bodies/a/2026-01-01/s/1/x", "bodies/a/2026-01-01/s/2/x", "bodies/a/2026-01-02/s/0/x"];
        for key in keys.iter().rev().chain(&["bodies/b/2026-01-01/s/1/x"]) {
            bodies.put(key, Bytes::from_static(b"{}")).await.unwrap();
        }
        assert_eq!(bodies.list("bodies/a/", "").await.unwrap(), keys);
        bodies.delete(keys[0]).await.unwrap();
        assert_eq!(bodies.list("bodies/a/", keys[0]).await.unwrap(), keys[1..]);
        assert!(bodies.get("bodies/../secrets/x").await.unwrap_err().to_string().contains("not the key"));
    }
}
