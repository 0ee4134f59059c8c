//! The manual's page for each provider, and their table.

use std::fs;
use std::path::Path;

use anyhow::Result;
use landfall_admin::vendors::Vendor;
use landfall_providers::{Evidence, Facts, Provider, catalog};

const NOTICE: &str = "<!-- Generated from shared/providers/catalog. See docs/contributing/providers.md. -->";

pub fn write(folder: &Path) -> Result<()> {
    fs::create_dir_all(folder)?;
    for provider in catalog::all() {
        fs::write(folder.join(format!("{}.md", provider.name)), page(provider))?;
    }
    Ok(fs::write(folder.join("index.md"), index())?)
}

fn read_in(facts: &Facts) -> &'static str {
    match facts.evidence {
        Evidence::Provider => "its own docs or code",
        Evidence::Independent => "two implementations by others",
    }
}

fn index() -> String {
    let mut all: Vec<_> = catalog::all().map(Provider::facts).collect();
    all.sort_by_key(|facts| facts.category);
    let checked = all.iter().filter(|facts| facts.is_checked()).count();
    let mut text = format!(
        "{NOTICE}\n\n# Built-in providers\n\nChoose a provider to see how to connect it. `landfall providers WORD` searches the same \
         list.\n\nThere are {}, of which {checked} are checked against a published vector or the provider's own SDK. The rest \
         have met only Landfall's own signer. [What a provider's page says](../reference/providers.md) defines the terms.\n",
        all.len()
    );
    for group in all.chunk_by(|one, another| one.category == another.category) {
        text += &format!(
            "\n## {}\n\n| Provider | Name | Scheme read in | Checked against |\n|---|---|---|---|\n",
            group[0].category.heading()
        );
        for facts @ Facts { name, title, checked, .. } in group {
            text += &format!("| [{title}]({name}.md) | `{name}` | {} | {checked} |\n", read_in(facts));
        }
    }
    text
}

/// Text that Markdown leaves as it is.
fn plain(text: &str) -> String {
    text.replace('\\', "\\\\").replace('*', "\\*").replace('<', "&lt;").replace('[', "\\[")
}

fn page(provider: &Provider) -> String {
    let facts @ Facts { name, title, .. } = &provider.facts();
    let register = match Vendor::named(name) {
        Some(_) => "with an API key, makes the webhook",
        None => "prints the URL, and asks for the secret",
    };
    let mut text = format!(
        "{NOTICE}\n\n# {title}\n\nTo take {title}'s webhooks, add a source, try it on your machine, and [deploy](../guides/deploy.md):\n\n\
         ```sh\nlandfall add {name}\nlandfall send {name}    # while `landfall dev` runs\n\
         landfall register {name} --stack landfall-shop    # {register}\n```\n\n## Set it up\n\n"
    );
    if Vendor::named(name).is_some() {
        text += "With an API key, [`register` does this for you](../guides/register.md). By hand:\n\n";
    }
    let token = provider
        .has_verify_token()
        .then(|| format!("Choose a long token, and store it with `landfall secret set {name} --verify-token`."));
    let secret = format!("Store {}, with `register` or `landfall secret set {name}`.", plain(&facts.secret));
    let steps = token
        .into_iter()
        .chain(facts.setup.iter().map(|step| plain(step)))
        .chain(provider.needs_secret().then_some(secret));
    text.extend((1..).zip(steps).map(|(number, step)| format!("{number}. {step}\n")));
    if facts.has_sandbox {
        text += "\nA source for the sandbox needs [`sandbox = true`](../guides/sources.md#providers-that-sign-with-their-own-key).\n";
    }
    text.extend(facts.note.iter().map(|note| format!("\n{}\n", plain(note))));
    text + "\n## Facts\n\n[What a provider's page says](../reference/providers.md) defines each.\n\n" + &list(facts)
}

fn list(facts: &Facts) -> String {
    let code =
        |locator: &str| locator.split('|').map(|part| format!("`{}`", part.trim())).collect::<Vec<_>>().join(", else ");
    let all = |values: &[String], none: &str| match values {
        [] => none.to_owned(),
        _ => values.iter().map(|value| code(value)).collect::<Vec<_>>().join(", "),
    };
    let order = facts.order.as_ref().map(|order| format!(" In full: `order = {order}`")).unwrap_or_default();
    let scheme = facts.resells.as_ref().map(|scheme| format!("[{scheme}]({scheme}.md), as ")).unwrap_or_default();
    let lines = [
        ("Signed", plain(&facts.signed)),
        ("Keys", facts.keys.as_deref().map(plain).unwrap_or_default()),
        ("Id", code(&facts.id)),
        ("Id signed", facts.id_signed.into()),
        ("Type", code(&facts.event_type)),
        ("Distinct", all(&facts.distinct, "")),
        ("Find events by", facts.suggested_keys.as_ref().map(|keys| format!("`{keys}`")).unwrap_or_default()),
        ("Order", plain(&facts.order_note) + &order),
        ("Headers", all(&facts.headers, "none of its own")),
        ("Replays", facts.replays.clone()),
        ("Retries", plain(&facts.retries)),
        ("Retries change", all(&facts.retries_change, "nothing in the event, as far as is known")),
        ("Deadline", format!("{}s", facts.deadline_seconds)),
        ("Least retention", format!("{}d", facts.horizon_days)),
        ("Samples", all(&facts.samples, "")),
        ("Checked against", facts.checked.clone()),
        ("Scheme", format!("{scheme}read in {}: {}", read_in(facts), plain(&facts.sources.join("; ")))),
    ];
    let lines = lines.into_iter().filter(|(_, value)| !["", "``"].contains(&value.as_str()));
    lines.map(|(label, value)| format!("- **{label}:** {value}\n")).collect()
}
