//! Printing. Whatever goes through here is safe for a terminal.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::sync::LazyLock;

use landfall_admin::{Notice, Session};
use landfall_core::printable::{escape_json, inline, safe};
use serde::Serialize;

use crate::progress;

/// Only a line for the terminal has to make way for a progress bar.
fn line(text: &str) -> io::Result<()> {
    static IS_TERMINAL: LazyLock<bool> = LazyLock::new(|| io::stdout().is_terminal());
    let print = || writeln!(io::stdout(), "{text}");
    if *IS_TERMINAL { progress::above(print) } else { print() }
}

/// Prints to standard output.
pub fn say(text: &str) -> io::Result<()> {
    line(&safe(text))
}

/// Prints to standard error, where it stays out of what a program reads.
pub fn note(text: &str) {
    _ = progress::above(|| writeln!(io::stderr(), "{}", safe(text)));
}

/// Prints what `landfall-admin` has to say while it works.
pub fn notice(notice: Notice) {
    note(&match notice {
        Notice::Progress(text) => text,
        Notice::Note(text) => format!("note: {text}"),
        Notice::Warning(text) => format!("warning: {text}"),
    });
}

pub fn warn(warnings: &[impl Display]) {
    warnings.iter().for_each(|warning| note(&format!("warning: {warning}")));
}

/// For after work has been made due.
pub fn note_if_idle(session: &Session) -> anyhow::Result<()> {
    if session.home.is_idle()? {
        note(&format!("They go out once the gateway runs: {}", session.command("dev")));
    }
    Ok(())
}

/// Prints a line of JSON.
pub fn json_line(value: &impl Serialize) -> io::Result<()> {
    line(&escape_json(&serde_json::to_string(value)?))
}

/// Lines of JSON that are printed together, since a call to the system for each would take most of a long listing.
#[derive(Default)]
pub struct JsonLines {
    text: Vec<u8>,
    /// Where each line ends, before its newline.
    ends: Vec<usize>,
}

impl JsonLines {
    pub fn add(&mut self, value: &impl Serialize) -> serde_json::Result<()> {
        serde_json::to_writer(&mut self.text, value)?;
        self.ends.push(self.text.len());
        self.text.push(b'\n');
        Ok(())
    }

    /// Prints the first `most`, and says how many that was.
    pub fn print(&self, most: usize) -> anyhow::Result<usize> {
        let ends = &self.ends[..most.min(self.ends.len())];
        if let Some(&end) = ends.last() {
            line(&escape_json(str::from_utf8(&self.text[..end])?))?;
        }
        Ok(ends.len())
    }
}

/// Prints a body byte for byte, but to a terminal only as text that cannot drive it.
pub fn raw(body: &[u8]) -> io::Result<()> {
    if !io::stdout().is_terminal() {
        return io::stdout().write_all(body);
    }
    let text = String::from_utf8_lossy(body);
    if safe(&text).as_bytes() != body {
        note("note: what a terminal cannot show is escaped. For the exact bytes, send this to a file or a pipe");
    }
    say(&text)
}

/// Prints `value` if JSON was asked for, else `text`.
pub fn report(json: bool, value: &impl Serialize, text: &str) -> io::Result<()> {
    if json { json_line(value) } else { say(text) }
}

/// Rows as aligned columns or as JSON Lines, printed a page at a time.
pub struct Table<const N: usize> {
    json: bool,
    headings: Option<[&'static str; N]>,
    widths: [usize; N],
    page: Vec<[String; N]>,
}

impl<const N: usize> Table<N> {
    const PAGE: usize = 200;
    /// A longer cell pushes its own row out, and no other.
    const WIDEST: usize = 48;

    pub fn new(json: bool, headings: [&'static str; N]) -> Self {
        Self { json, headings: Some(headings), widths: [0; N], page: Vec::new() }
    }

    pub fn row(&mut self, value: &impl Serialize, cells: [&str; N]) -> io::Result<()> {
        if self.json {
            return json_line(value);
        }
        self.page.extend(self.headings.take().map(|headings| headings.map(Into::into)));
        self.page.push(cells.map(|cell| safe(&inline(cell))));
        if self.page.len() >= Self::PAGE { self.flush() } else { Ok(()) }
    }

    pub fn flush(&mut self) -> io::Result<()> {
        for row in &self.page {
            for (width, cell) in self.widths.iter_mut().zip(row) {
                *width = cell.chars().count().min(Self::WIDEST).max(*width);
            }
        }
        for row in self.page.drain(..) {
            let line: String = row.iter().zip(self.widths).map(|(cell, width)| format!("{cell:width$}  ")).collect();
            say(line.trim_end())?;
        }
        Ok(())
    }
}
