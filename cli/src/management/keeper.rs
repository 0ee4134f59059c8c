//! Asking for a secret that is shown only once, in a way that cannot lose it.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use landfall_config::SecretName;
use landfall_gateway::{Time, secrets};
use landfall_providers::Secret;

use super::{Failure, Issued, Link};
use crate::output::quoted;

const WRITES: u32 = 3;

/// Proof that a secret can be stored. From its making until its end, the table says that ours is in doubt.
pub struct Keeper {
    name: SecretName,
    old: Secret,
    was_in_doubt: bool,
    /// Where it waits until it is stored.
    folder: PathBuf,
}

impl Keeper {
    pub async fn prepare(link: &mut Link<'_>) -> Result<Self> {
        let (name, secrets) = (SecretName::Source(link.source.name.clone()), &link.session.gateway.secrets);
        ensure!(!secrets.is_overridden(&name), "{} would hide the new secret; unset it", name.variable());
        let check = async {
            let old = secrets.vault().read(&name).await?;
            // Only a write shows that a write is allowed, and Secrets Manager takes no empty one.
            let same = if old.expose().is_empty() { &Secret::new("\n") } else { &old };
            secrets.vault().write(&name, same).await?;
            let folder = link.session.private_folder()?;
            tempfile::tempfile_in(&folder)?;
            anyhow::Ok((old, folder))
        };
        let (old, folder) = check.await.context("a secret could not be stored, so none was asked for")?;
        let was_in_doubt = link.remembered().secret_in_doubt;
        link.remember(|saved| saved.secret_in_doubt = true).await?;
        Ok(Self { name, old, was_in_doubt, folder })
    }

    /// For when the stored secret is wrong already, and stays so if no new one is issued.
    pub fn certain_of_doubt(self) -> Self {
        Self { was_in_doubt: true, ..self }
    }

    /// For when it turns out that no secret was issued.
    pub async fn cancel(self, link: &mut Link<'_>) -> Result<()> {
        link.remember(|saved| saved.secret_in_doubt = self.was_in_doubt).await
    }

    /// The error to end with when the request for a secret has failed. `again` is the command that asks anew.
    pub async fn give_up(self, link: &mut Link<'_>, error: anyhow::Error, again: &str) -> anyhow::Error {
        if Failure::is_clean(&error) {
            // If this fails too, the doubt only costs a needless rotation.
            _ = self.cancel(link).await;
            return error;
        }
        anyhow::anyhow!(
            "{error:#}. It may have issued a secret that did not reach us, and its deliveries would then fail. \
             The request was not repeated. Run this now: {}",
            link.session.command(again)
        )
    }

    /// Stores the secret of subscription `id`. The old one still verifies until `until`.
    pub async fn keep(self, link: &mut Link<'_>, id: Option<&str>, issued: &Issued, until: Time) -> Result<()> {
        let gateway = link.session.gateway.clone();
        let text = secrets::rotated(&issued.secret, &self.old, gateway.now(), until);
        // On disk first, in case this process dies while the vault is slow.
        let spare = save(&self.folder, &link.source.name, &text);
        let mut stored = Ok(());
        for round in 0..WRITES {
            tokio::time::sleep(Duration::from_millis(500) * round).await;
            stored = gateway.secrets.vault().write(&self.name, &text).await;
            if stored.is_ok() {
                break;
            }
        }
        if let (Ok(()), Ok(path)) = (&stored, &spare) {
            std::fs::remove_file(path).with_context(|| format!("cannot delete {}", path.display()))?;
        }
        let noted = link
            .remember(|saved| {
                saved.id = id.map(Into::into).or(saved.id.take());
                saved.secret_in_doubt = stored.is_err();
            })
            .await;
        let source = &link.source.name;
        match (stored, spare) {
            (Ok(()), _) => noted.context("the secret is stored, but the table could not be told"),
            (Err(error), Ok(path)) => bail!(
                "the new secret could not be stored ({error:#}). It is kept in the private file {0} \
                 and deliveries may fail until you store it. Run this, and then delete the file: {1} < {0}",
                quoted(&path.display().to_string()),
                link.session.command(&format!("secret set {source}"))
            ),
            (Err(error), Err(other)) => bail!(
                "the new secret could be neither stored ({error:#}) nor saved ({other:#}). Fix that, and run: {}",
                link.session.command(&format!("register {source}"))
            ),
        }
    }
}

/// Writes a new file that only its owner can read.
fn save(folder: &Path, source: &str, text: &Secret) -> Result<PathBuf> {
    let mut file = tempfile::Builder::new().prefix(&format!("secret-{source}-")).suffix(".txt").tempfile_in(folder)?;
    writeln!(file, "{}", text.expose())?;
    file.as_file().sync_all()?;
    Ok(file.keep()?.1)
}
