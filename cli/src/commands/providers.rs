//! `landfall providers`, and the manual's page of the same facts.

use anyhow::{Result, anyhow};
use landfall_providers::{Facts, Provider, catalog};

use crate::options::Options;
use crate::output::{report, say};

#[derive(clap::Args)]
pub struct Args {
    /// Describe only this one
    provider: Option<String>,
    /// Print the end of docs/reference/providers.md
    #[arg(long, hide = true, conflicts_with = "provider")]
    markdown: bool,
}

pub fn find(options: &Options, name: &str) -> Result<&'static Provider> {
    catalog::find(name).ok_or_else(|| match name {
        Provider::CUSTOM => {
            anyhow!(
                "a custom provider is described in landfall.toml; start one with: {}",
                options.file_command("add custom")
            )
        }
        _ => anyhow!(landfall_config::unknown("provider", name, catalog::names())),
    })
}

pub fn run(options: &Options, args: Args) -> Result<()> {
    let all: Vec<_> = match &args.provider {
        Some(name) => vec![find(options, name)?.facts()],
        None => catalog::all().map(Provider::facts).collect(),
    };
    if args.markdown {
        return Ok(say(&all.iter().map(markdown).collect::<Vec<_>>().join("\n\n"))?);
    }
    for facts in &all {
        report(options.json, &serde_json::to_value(facts)?, &block(facts))?;
    }
    if !options.json {
        if args.provider.is_none() {
            let names = catalog::names().collect::<Vec<_>>().join(", ");
            say(&format!("Built in: {names}. For any other: {}\n", options.file_command("add custom")))?;
        }
        let name = args.provider.as_deref();
        let (provider, source) = (name.unwrap_or("<provider>"), name.unwrap_or("<source>"));
        let (add, set) =
            (options.file_command(&format!("add {provider}")), options.command(&format!("secret set {source}")));
        say(&format!("Add a source with: {add}\nStore its secret with: {set}"))?;
    }
    Ok(())
}

fn block(facts: &Facts) -> String {
    let lines = [
        ("Secret", &facts.secret),
        ("Signed", &facts.signed),
        ("Id", &facts.id),
        ("Distinct", &facts.distinct.join(", ")),
        ("Id signed", &facts.id_signed.into()),
        ("Type", &facts.event_type),
        ("Order", &facts.order_note),
        ("", &facts.order.as_ref().map(|order| format!("order = {order}")).unwrap_or_default()),
        ("Headers", &facts.headers.join(", ")),
        ("Replays", &facts.replays),
        ("Retries", &facts.retries),
        ("Deadline", &format!("{}s", facts.deadline_seconds)),
        ("Checked", &facts.checked),
        ("Samples", &facts.samples.join(", ")),
    ];
    let lines =
        lines.into_iter().filter(|(_, value)| !value.is_empty()).chain(facts.note.iter().map(|note| ("Note", note)));
    lines.fold(format!("{}\n", facts.name), |text, (label, value)| format!("{text}  {label:11}{value}\n"))
}

fn markdown(facts: &Facts) -> String {
    let code =
        |locator: &str| locator.split('|').map(|part| format!("`{}`", part.trim())).collect::<Vec<_>>().join(", else ");
    let list = |values: &[String]| values.iter().map(|value| code(value)).collect::<Vec<_>>().join(", ");
    let order = facts.order.as_ref().map(|order| format!(" In full: `order = {order}`")).unwrap_or_default();
    let lines = [
        ("Secret", facts.secret.clone()),
        ("Signed", facts.signed.clone()),
        ("Id", code(&facts.id)),
        ("Type", code(&facts.event_type)),
        ("Distinct", list(&facts.distinct)),
        ("Order", facts.order_note.clone() + &order),
        ("Headers", if facts.headers.is_empty() { "none of its own".into() } else { list(&facts.headers) }),
        ("Id signed", facts.id_signed.into()),
        ("Replays", facts.replays.clone()),
        ("Retries", facts.retries.clone()),
        ("Deadline", format!("{}s", facts.deadline_seconds)),
        ("Least retention", format!("{}d", facts.horizon_days)),
        ("Checked against", facts.checked.clone()),
        ("Note", facts.note.clone().unwrap_or_default()),
    ];
    let lines = lines.into_iter().filter(|(_, value)| !["", "``"].contains(&value.as_str()));
    lines.fold(format!("## {}\n", facts.name), |text, (label, value)| format!("{text}\n- **{label}:** {value}"))
}
