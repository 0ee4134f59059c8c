//! `landfall providers`

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Result, anyhow, ensure};
use landfall_config::unknown_provider;
use landfall_providers::{Facts, Provider, catalog};

use super::provider_pages;
use crate::options::Options;
use crate::output::{report, say};

const WIDTH: usize = 100;

#[derive(clap::Args)]
pub struct Args {
    /// A provider's name, or words to search for in the names and categories
    words: Vec<String>,
    /// Write the manual's page for each provider into this folder
    #[arg(long, hide = true, conflicts_with = "words")]
    pages: Option<PathBuf>,
}

pub fn find(options: &Options, name: &str) -> Result<&'static Provider> {
    catalog::find(name).ok_or_else(|| match name {
        Provider::CUSTOM => {
            anyhow!(
                "a custom provider is described in landfall.toml; start one with: {}",
                options.file_command("add custom")
            )
        }
        _ => anyhow!(unknown_provider(name)),
    })
}

pub fn run(options: &Options, args: Args) -> Result<()> {
    if let Some(folder) = &args.pages {
        return provider_pages::write(folder);
    }
    let words = args.words.join(" ");
    let found = match catalog::find(&words) {
        Some(named) => vec![named],
        None if words.is_empty() => catalog::all().collect(),
        None if words == Provider::CUSTOM => Vec::new(),
        None => catalog::search(&words),
    };
    ensure!(!found.is_empty(), find(options, &words).err().unwrap_or_else(|| anyhow!("no provider is built in")));
    let all: Vec<_> = found.into_iter().map(Provider::facts).collect();
    if options.json {
        return all.iter().try_for_each(|facts| Ok(report(true, &serde_json::to_value(facts)?, "")?));
    }
    let describe = format!("Describe one with: {}", options.file_command("providers <name>"));
    let text = match &all[..] {
        [only] => {
            let [add, register] = [
                options.file_command(&format!("add {}", only.name)),
                options.command(&format!("register {}", only.name)),
            ];
            let set = format!("\nStore its secret with: {}", options.command(&format!("secret set {}", only.name)));
            let set = if find(options, only.name)?.needs_secret() { &set } else { "" };
            format!("{}\nAdd a source with: {add}\nConnect it with: {register}{set}", block(only))
        }
        _ if words.is_empty() => {
            format!("{}\n\n{describe}\nFor any other: {}", by_category(), options.file_command("add custom"))
        }
        _ => {
            let line = |facts: &Facts| format!("{:22}{:28}{}\n", facts.name, facts.title, facts.category.heading());
            format!("{}\n{describe}", all.iter().map(line).collect::<String>())
        }
    };
    Ok(say(&text)?)
}

/// Every provider's name, under its category.
pub fn by_category() -> String {
    let mut groups: BTreeMap<_, Vec<String>> = BTreeMap::new();
    for facts in catalog::all().map(Provider::facts) {
        let lines = groups.entry(facts.category).or_default();
        match lines.last_mut().filter(|line| line.len() + facts.name.len() < WIDTH) {
            Some(line) => *line += &format!("  {}", facts.name),
            None => lines.push(format!("  {}", facts.name)),
        }
    }
    groups
        .iter()
        .map(|(category, lines)| format!("{}\n{}", category.heading(), lines.join("\n")))
        .collect::<Vec<_>>()
        .join("\n\n")
}

fn block(facts: &Facts) -> String {
    let steps = (1..)
        .zip(&facts.setup)
        .map(|(number, step)| (if number == 1 { "Setup" } else { "" }, format!("{number}. {step}")));
    let lines = [
        ("Secret", facts.secret.clone()),
        ("Keys", facts.keys.clone().unwrap_or_default()),
        ("Sandbox", if facts.has_sandbox { "needs a source with sandbox = true" } else { "" }.into()),
        ("Signed", facts.signed.clone()),
        ("Id", facts.id.clone()),
        ("Distinct", facts.distinct.join(", ")),
        ("Id signed", facts.id_signed.into()),
        ("Type", facts.event_type.clone()),
        ("Find by", facts.suggested_keys.clone().unwrap_or_default()),
        ("Order", facts.order_note.clone()),
        ("", facts.order.as_ref().map(|order| format!("order = {order}")).unwrap_or_default()),
        ("Headers", facts.headers.join(", ")),
        ("Replays", facts.replays.clone()),
        ("Retries", facts.retries.clone()),
        ("Changing", facts.retries_change.join(", ")),
        ("Deadline", format!("{}s", facts.deadline_seconds)),
        ("Checked", facts.checked.clone()),
        ("Samples", facts.samples.join(", ")),
        ("Note", facts.note.clone().unwrap_or_default()),
    ];
    let lines = steps.chain(lines).filter(|(_, value)| !value.is_empty());
    lines.fold(format!("{}: {}\n", facts.name, facts.title), |text, (label, value)| {
        format!("{text}  {label:11}{value}\n")
    })
}
