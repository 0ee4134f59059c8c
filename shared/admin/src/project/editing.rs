//! Changing an owner's files, with their comments and their layout kept.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use toml_edit::{DocumentMut, Item, Table};

/// A file that does not exist yet is empty.
pub(crate) fn read(path: &Path) -> Result<String> {
    if !path.exists() {
        return Ok(String::new());
    }
    fs::read_to_string(path).with_context(|| format!("cannot read {} as UTF-8 text", path.display()))
}

pub(crate) fn write(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    let folder = path.parent().map_or(Ok(()), fs::create_dir_all);
    folder.and_then(|()| fs::write(path, contents)).with_context(|| format!("cannot write {}", path.display()))
}

/// `text` with each of `tables` added at its end, under its path. No byte of `text` changes.
pub(crate) fn with_tables(text: &str, tables: Vec<(Vec<&str>, Table)>) -> Result<String> {
    let mut added = DocumentMut::new();
    for (path, table) in tables {
        let (name, parents) = path.split_last().context("a table needs a name")?;
        let mut parent = added.as_table_mut();
        for key in parents {
            parent = parent.entry(key).or_insert_with(toml_edit::table).as_table_mut().context("it is no table")?;
            parent.set_implicit(true);
        }
        parent.insert(name, Item::Table(table));
    }
    let gap = match text {
        "" => "",
        _ if text.ends_with('\n') => "\n",
        _ => "\n\n",
    };
    let ending = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let whole = text.to_owned() + &format!("{gap}{added}").replace('\n', ending);
    whole.parse::<DocumentMut>().map(|_| whole).map_err(|error| {
        anyhow!(
            "a new table would break the file, so it is unchanged: {}; use [headers] in place of {{ }}",
            error.message()
        )
    })
}
