//! Notices edits of the configuration and of the files that it names.

use std::time::Duration;

use anyhow::{Result, anyhow};
use landfall_config::{Files, Project};

use crate::options::Options;

const POLL: Duration = Duration::from_millis(100);

pub struct Edits<'a> {
    options: &'a Options,
    /// Whether there has been a file, whose loss must then not bring the demo configuration in.
    had_file: bool,
    /// What the last look found, and what was last given out.
    seen: Option<Result<Files, String>>,
    given: Option<Result<Files, String>>,
}

impl<'a> Edits<'a> {
    pub fn new(options: &'a Options) -> Self {
        Self { options, had_file: !options.is_demo(), seen: None, given: None }
    }

    /// Waits for files that differ from `running`'s and from those that it last gave, and checks them.
    pub async fn next(&mut self, running: &Project) -> Result<Project> {
        loop {
            tokio::time::sleep(POLL).await;
            self.had_file |= !self.options.is_demo();
            if !self.had_file || !self.options.is_edited_since(running) {
                (self.seen, self.given) = (None, None);
                continue;
            }
            let loaded = Project::load(self.options.config_path());
            let found = Some(loaded.as_ref().map(|project| project.files().clone()).map_err(ToString::to_string));
            // An editor empties a file before it writes it, and an empty configuration is a valid one.
            let is_settled = std::mem::replace(&mut self.seen, found.clone()) == found;
            if is_settled && std::mem::replace(&mut self.given, found.clone()) != found {
                let project = loaded?;
                if project.files().config.trim().is_empty() {
                    return Err(anyhow!("{} is empty", self.options.config_path().display()));
                }
                // A transform that loops as it loads takes a second to be refused.
                tokio::task::block_in_place(|| self.options.check_code(&project))?;
                return Ok(project);
            }
        }
    }
}
