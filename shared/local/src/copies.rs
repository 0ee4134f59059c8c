//! What a data folder still has of an erased event: its lines in the outbox, and the table's unused pages and log.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use async_trait::async_trait;
use landfall_gateway::ports::LocalCopies;
use serde::Deserialize;
use tokio::task::spawn_blocking;

use crate::connection::connect;
use crate::{Outbox, Table};

pub(crate) struct Copies {
    pub table: Table,
    pub table_file: PathBuf,
    pub outbox: PathBuf,
}

#[derive(Deserialize)]
struct Envelope {
    source: String,
    event_id: String,
}

#[async_trait]
impl LocalCopies for Copies {
    async fn remove(&self, events: BTreeSet<(String, String)>) -> Result<()> {
        let folder = self.outbox.clone();
        let remove = move || {
            if !folder.exists() {
                return Ok(());
            }
            let _alone = Outbox::lock(&folder)?;
            let paths = fs::read_dir(&folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
            let mut files = paths.iter().filter(|path| path.extension().is_some_and(|kind| kind == "jsonl"));
            files.try_for_each(|path| remove_lines(path, &folder, &events))
        };
        spawn_blocking(remove).await?
    }

    async fn compact(&self) -> Result<()> {
        let (table, path) = (self.table.clone(), self.table_file.clone());
        let compact = move || {
            table.vacuum()?;
            let is_busy: bool = connect(&path)?.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0))?;
            ensure!(!is_busy, "another program is reading the table; close it, and erase again");
            Ok(())
        };
        spawn_blocking(compact).await?
    }
}

fn remove_lines(path: &Path, folder: &Path, events: &BTreeSet<(String, String)>) -> Result<()> {
    let (mut rest, mut has_changed) = (BufWriter::new(tempfile::NamedTempFile::new_in(folder)?), false);
    for line in BufReader::new(fs::File::open(path)?).split(b'\n') {
        let line = line?;
        if serde_json::from_slice(&line).is_ok_and(|it: Envelope| events.contains(&(it.source, it.event_id))) {
            has_changed = true;
        } else {
            rest.write_all(&[&line[..], b"\n"].concat())?;
        }
    }
    if has_changed {
        rest.into_inner()?.persist(path)?;
    }
    Ok(())
}
