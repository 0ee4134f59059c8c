//! `landfall sources`

use anyhow::Result;
use landfall_admin::sources;

use crate::home;
use crate::options::Options;
use crate::output::{Table, note};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the sources, their URLs, their keys and where they route
    List,
}

pub async fn run(options: &Options, Command::List: Command) -> Result<()> {
    let rows = sources::list(&home::open(options).await?);
    if rows.is_empty() {
        note(&format!("There is no source. Add one with: {}", options.file_command("add <provider>")));
    }
    let mut table = Table::new(options.json, ["NAME", "PROVIDER", "KEYS", "DESTINATIONS", "URL", "DESCRIPTION"]);
    for row in &rows {
        let (keys, to) = (Vec::from_iter(row.keys.keys().cloned()).join(", "), row.destinations.join(", "));
        let [url, description] = [&row.url, &row.description].map(|cell| cell.as_deref().unwrap_or_default());
        table.row(row, [&row.name, row.provider, &keys, &to, url, description])?;
    }
    Ok(table.flush()?)
}
