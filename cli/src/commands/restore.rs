//! `landfall events import`

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use landfall_admin::restore::{self, ImportResult, ImportRow};
use landfall_admin::{Session, audit};
use landfall_core::printable::{count, inline};
use landfall_providers::json::without_mark;

use crate::output::{json_line, note};
use crate::progress::Progress;

/// So many lines are stored side by side, unless they come to more bytes than this.
const AT_ONCE: (usize, usize) = (32, 16 * 1024 * 1024);
/// A file that is no export is not read to its end.
const MOST_REFUSED_IN_A_ROW: usize = 1000;

#[derive(clap::Args)]
pub struct Args {
    /// What `events export` has printed, or - for standard input
    #[arg(default_value = "-")]
    file: PathBuf,
    /// Only say which events are new
    #[arg(long)]
    dry_run: bool,
}

pub async fn run(session: &Session, Args { file, dry_run }: Args, json: bool) -> Result<()> {
    let (mut input, name): (Box<dyn BufRead>, _) = match file.to_str() {
        Some("-") => (Box::new(io::stdin().lock()), "standard input".into()),
        _ => {
            let opened = File::open(&file).with_context(|| format!("cannot read {}", file.display()))?;
            (Box::new(BufReader::new(opened)), file.display().to_string())
        }
    };
    // As Windows PowerShell's > writes it.
    ensure!(!input.fill_buf()?.starts_with(b"\xff\xfe"), "{name} is in UTF-16; save it as UTF-8");
    if !dry_run {
        audit::record(session, "import", &name).await?;
    }
    let (mut lines, bar) = ((1..).zip(input.split(b'\n')), Progress::start("Importing", None));
    let (mut counts, mut refused_in_a_row) = (BTreeMap::<_, usize>::new(), 0);
    while refused_in_a_row < MOST_REFUSED_IN_A_ROW {
        let (mut batch, mut size) = (Vec::new(), 0);
        while batch.len() < AT_ONCE.0
            && size < AT_ONCE.1
            && let Some((number, line)) = lines.next()
        {
            let line = without_mark(&line.with_context(|| format!("cannot read {name}"))?).trim_ascii().to_vec();
            size += line.len();
            batch.extend((!line.is_empty()).then_some((number, line)));
        }
        if batch.is_empty() {
            break;
        }
        for row @ ImportRow { line, result, error, .. } in &restore::import(session, &batch, dry_run).await? {
            *counts.entry(*result).or_default() += 1;
            refused_in_a_row = if error.is_some() { refused_in_a_row + 1 } else { 0 };
            error.iter().for_each(|error| note(&inline(&format!("warning: line {line} is not stored: {error}"))));
            // A reader that goes away must not cut an import short.
            _ = json.then(|| json_line(row));
        }
        bar.advance(batch.len());
    }
    drop(bar);
    let of = |result| counts.get(&result).copied().unwrap_or_default();
    if of(ImportResult::Erased) > 0 && !dry_run {
        restore::finish(session).await?;
    }
    let mut text = format!(
        "{} {}.",
        if dry_run { "Would store" } else { "Stored" },
        count(of(ImportResult::New), "event", "events")
    );
    for (result, what) in [
        (ImportResult::Duplicate, "Already in the table"),
        (ImportResult::Conflict, "Kept as conflicts, since the table has other content under their ids"),
        (ImportResult::Erased, "Erased here, as in the export"),
    ] {
        text.extend((of(result) > 0).then(|| format!(" {what}: {}.", of(result))));
    }
    note(&text);
    if of(ImportResult::New) > 0 && !dry_run && session.home.is_idle()? {
        note(&format!("Any that are pending go out once the gateway runs: {}", session.command("dev")));
    }
    let rest = if lines.next().is_some() { ", and the rest was not read" } else { "" };
    let refused = count(of(ImportResult::Refused), "line was", "lines were");
    ensure!(of(ImportResult::Refused) == 0, "{refused} not stored{rest}; put that right, and import the file again");
    Ok(())
}
