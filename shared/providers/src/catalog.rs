//! The built-in providers. Each is a file in `catalog/`, read when it is first asked for.

use std::sync::OnceLock;

use crate::Provider;

macro_rules! files {
    ($($name:literal)*) => { [$(($name, include_str!(concat!("../catalog/", $name, ".toml")))),*] };
}

const FILES: &[(&str, &str)] = &files![
    "adyen" "adyen-header" "cleanedweb" "cleff" "clerk" "cleversearch" "discord" "github" "gitlab" "hubspot"
    "intercom" "linear" "mailgun" "meta" "openai" "paddle" "pagerduty" "polar" "properly" "resend" "sendgrid"
    "shopify" "slack" "square" "standard-webhooks" "stripe" "svix" "twilio" "twitch" "typeform" "woocommerce"
    "xero" "zendesk" "zoom"
];

static READ: [OnceLock<Provider>; FILES.len()] = [const { OnceLock::new() }; FILES.len()];

/// The name of every built-in provider, in order.
pub fn names() -> impl Iterator<Item = &'static str> {
    FILES.iter().map(|(name, _)| *name)
}

/// Every built-in provider, by name.
pub fn all() -> impl Iterator<Item = &'static Provider> {
    names().filter_map(find)
}

/// The provider called `name`.
pub fn find(name: &str) -> Option<&'static Provider> {
    let index = names().position(|known| known == name)?;
    Some(READ[index].get_or_init(|| {
        let name = FILES[index].0;
        let provider = keys(name).and_then(toml::Table::try_into::<Provider>);
        Provider { name, ..provider.unwrap_or_else(|error| panic!("catalog/{name}.toml: {error}")) }
    }))
}

/// Standard Webhooks, which is also how Landfall signs what it sends.
pub fn standard_webhooks() -> &'static Provider {
    find("standard-webhooks").expect("it is in the list")
}

/// A file's keys, over those of the provider that it is `like`.
fn keys(name: &str) -> Result<toml::Table, toml::de::Error> {
    let mut own: toml::Table = FILES.iter().find(|(known, _)| *known == name).map_or("", |(_, text)| text).parse()?;
    let Some(toml::Value::String(base)) = own.remove("like") else { return Ok(own) };
    let mut all = keys(&base)?;
    all.extend(own);
    Ok(all)
}
