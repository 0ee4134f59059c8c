//! `landfall doctor`

use anyhow::{Result, ensure};
use landfall_admin::doctor::{self, CheckRow, Status};
use landfall_core::printable::{count, inline};
use serde_json::json;

use crate::home;
use crate::options::Options;
use crate::output::report;

pub async fn run(options: &Options) -> Result<()> {
    let rows = doctor::run(&home::open(options).await?).await;
    for row @ CheckRow { check, subject, status, detail, fix } in &rows {
        let about = subject.as_ref().map_or(check.to_string(), |subject| format!("{subject} {check}"));
        let mut text = format!("{:8} {about}: {}", json!(status).as_str().unwrap_or_default(), inline(detail));
        text.extend(fix.as_ref().map(|fix| format!("\n         fix: {fix}")));
        report(options.json, row, &text)?;
    }
    let problems = rows.iter().filter(|row| row.status == Status::Problem).count();
    ensure!(problems == 0, "found {}, each with its fix", count(problems, "problem", "problems"));
    Ok(())
}
