//! What is deployed: each function's binary with the configuration beside it, and the configuration alone.

use std::collections::BTreeMap;
use std::fs;
use std::io::{Cursor, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use landfall_config::{Project, RELEASE_FILE};
use landfall_deploy::plan::Architecture;
use landfall_deploy::terraform::{BUILD_FOLDER, PLAN_FILE};
use serde_json::json;
use sha2::{Digest, Sha256};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use super::editing::write;
use super::layout::Layout;

const BOOTSTRAP: &str = "bootstrap";

/// The files of one function or layer, by their paths.
pub struct Artifact(BTreeMap<String, Vec<u8>>);

impl Artifact {
    /// The configuration alone, as the release of Landfall that is called `release` has checked it.
    pub fn configuration(project: &Project, release: &str) -> Self {
        let files = project.to_artifact().into_iter().chain([(RELEASE_FILE.to_owned(), release)]);
        Self(files.map(|(name, text)| (name, text.into())).collect())
    }

    /// The same files, beside `binary`, which must run on `architecture`.
    pub fn with_binary(mut self, binary: Vec<u8>, architecture: Architecture) -> Result<Self> {
        let found = Architecture::of_binary(&binary).map_or("another system", Architecture::name);
        ensure!(
            found == architecture.name(),
            "it was built for {found}, and the stack's architecture is {architecture}"
        );
        self.0.insert(BOOTSTRAP.into(), binary);
        Ok(self)
    }

    /// Writes it into `folder`.
    pub fn write(&self, folder: &Path) -> Result<()> {
        for (name, contents) in &self.0 {
            write(&folder.join(name), contents)?;
            // SAM keeps the mode that the owner's umask gives, and Lambda runs as another user.
            #[cfg(unix)]
            fs::set_permissions(folder.join(name), std::os::unix::fs::PermissionsExt::from_mode(mode(name)))?;
        }
        Ok(())
    }

    /// Equal files give equal bytes, so that Terraform sees no change where there is none.
    fn zip(&self) -> Result<Vec<u8>> {
        let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
        for (name, contents) in &self.0 {
            let options = SimpleFileOptions::DEFAULT.system(zip::System::Unix).unix_permissions(mode(name));
            zip.start_file(name, options)?;
            zip.write_all(contents)?;
        }
        Ok(zip.finish()?.into_inner())
    }
}

fn mode(name: &str) -> u32 {
    if name == BOOTSTRAP { 0o755 } else { 0o644 }
}

/// Writes `artifacts` as the zip files of the Terraform module, with the record by which it tells that they are stale.
pub fn write_for_terraform(layout: &Layout, project: &Project, artifacts: &[(String, Artifact)]) -> Result<()> {
    let (folder, hash) = (layout.path(BUILD_FOLDER), |bytes: &[u8]| hex::encode(Sha256::digest(bytes)));
    let record = folder.join("build.json");
    // The record goes first and comes last, so that a build that is cut short counts as none.
    if record.exists() {
        fs::remove_file(&record).with_context(|| format!("cannot remove {}", record.display()))?;
    }
    write(&folder.join(".gitignore"), "*\n")?;
    let mut outputs = BTreeMap::new();
    for (name, artifact) in artifacts {
        let (name, zip) = (format!("{name}.zip"), artifact.zip()?);
        write(&folder.join(&name), &zip)?;
        outputs.insert(name, hash(&zip));
    }
    let (files, config_name) = (project.files(), layout.config_path.file_name().unwrap_or_default().to_string_lossy());
    let texts = files.named.iter().map(|(path, text)| (&**path, text)).chain([(&*config_name, &files.config)]);
    let mut inputs: BTreeMap<_, _> = texts.map(|(path, text)| (path.to_owned(), hash(text.as_bytes()))).collect();
    let mut others = vec![PLAN_FILE.to_owned()];
    others.extend(layout.handlers_source().iter().map(|path| (*path).to_owned()));
    while let Some(name) = others.pop() {
        let path = layout.path(&name);
        if path.is_dir() {
            let entries = fs::read_dir(path)?.flatten().map(|entry| entry.file_name().to_string_lossy().into_owned());
            others.extend(entries.filter(|entry| !entry.starts_with('.')).map(|entry| format!("{name}/{entry}")));
        } else if path.exists() {
            inputs.insert(name, hash(&fs::read(path)?));
        }
    }
    write(&record, format!("{:#}\n", json!({"inputs": inputs, "outputs": outputs})))
}
