//! Which types a source's events can have. Providers add types, so this knows only how they are written.

use jiff::Timestamp;

use crate::{Draft, Locator, Provider, catalog};

/// The type of an event whose own cannot be read.
const UNKNOWN: &str = "unknown";
/// What providers put between the parts of a type.
const JOINERS: [char; 4] = ['.', '/', ':', ' '];

#[derive(Clone, Copy)]
enum Spelling {
    /// Lower case, with these joiners.
    Lower(&'static str),
    /// A small first letter, and dots.
    Camel,
    /// A capital first letter, dots and no underscore.
    Pascal,
    /// Upper case, with no joiner.
    Upper,
    /// Anything that starts so.
    After(&'static str),
}

/// Empty where a provider's types follow no rule, or its customers choose them.
fn spellings(provider: &str) -> &'static [Spelling] {
    use Spelling::{After, Camel, Lower, Pascal, Upper};
    match provider {
        "adyen" => &[Upper],
        "adyen-header" | "clerk" | "hubspot" => &[Camel],
        "github" => &[Lower("."), After("repository_dispatch.")],
        "linear" => &[Pascal],
        "mailgun" | "sendgrid" | "typeform" => &[Lower("")],
        "openai" | "paddle" | "pagerduty" | "polar" | "resend" | "square" | "stripe" | "twitch" | "zoom" => {
            &[Lower(".")]
        }
        "shopify" => &[Lower("/"), After("customer."), Pascal],
        "woocommerce" => &[Lower("."), After("action.")],
        _ => &[],
    }
}

impl Spelling {
    fn allows(self, text: &str, is_start: bool) -> bool {
        let joins = |own: &str| text.chars().all(|c| !JOINERS.contains(&c) || own.contains(c));
        match self {
            Self::Lower(own) => joins(own) && !text.contains(char::is_uppercase),
            Self::Camel => joins(".") && !text.starts_with(char::is_uppercase),
            Self::Pascal => joins(".") && !text.starts_with(char::is_lowercase) && !text.contains('_'),
            Self::Upper => joins("") && !text.contains(char::is_lowercase),
            Self::After(start) => text.starts_with(start) || is_start && start.starts_with(text),
        }
    }
}

impl Provider {
    fn type_locators(&self) -> impl Iterator<Item = &Locator> {
        self.cases.iter().map(|case| &case.event_type).chain([&self.event_type]).flatten()
    }

    /// Whether it is a built-in, and the source leaves its `type` alone.
    fn has_own_types(&self) -> bool {
        let text = |provider: &Self| provider.event_type.as_ref().map(ToString::to_string);
        catalog::find(self.name).is_some_and(|built_in| text(built_in) == text(self))
    }

    /// Says why no event's type is `text`, or with `is_start` starts with it.
    pub fn check_type(&self, text: &str, is_start: bool) -> Result<(), String> {
        if UNKNOWN == text || is_start && UNKNOWN.starts_with(text) {
            return Ok(());
        }
        let own = spellings(self.name);
        // What follows such a start is the owner's own text.
        if own.iter().any(|spelling| matches!(spelling, Spelling::After(start) if text.starts_with(start)))
            && self.has_own_types()
        {
            return Ok(());
        }
        let is_written = |c| self.type_locators().any(|locator| locator.to_string().contains(c));
        if text.starts_with('!') && !is_written('!') {
            return Err("a ! excludes nothing; list the types that are wanted".into());
        }
        if text.contains('|') || text.contains(',') && !is_written(',') {
            return Err("give each type its own quotes, as in [\"a\", \"b\"]".into());
        }
        if !self.type_locators().any(|locator| locator.can_give(text, is_start)) {
            return Err(match self.type_locators().last() {
                Some(locator) => format!("its types are made as {:?}", locator.to_string()),
                None => format!("the source has no type = \"…\", so every event's is {UNKNOWN:?}"),
            });
        }
        if own.is_empty() || !self.has_own_types() || own.iter().any(|spelling| spelling.allows(text, is_start)) {
            return Ok(());
        }
        Err(match self.type_meant(text, is_start) {
            Some(meant) => format!("did you mean {meant:?}?"),
            None => format!("{}'s types are written like {:?}", self.name, self.sample_types()[0]),
        })
    }

    /// The pattern that fits a type of the samples, where `text` fits none and nearly does.
    pub fn type_meant(&self, text: &str, is_start: bool) -> Option<String> {
        let known = self.sample_types();
        let fits = |known: &&str| if is_start { known.starts_with(text) } else { *known == text };
        if !self.has_own_types() || known.iter().any(fits) {
            return None;
        }
        let fold = |text: &str| text.to_ascii_lowercase().replace(JOINERS, "_");
        let wanted = fold(text);
        known.into_iter().find_map(|known| match fold(known).strip_prefix(&wanted) {
            Some("") if !is_start => Some(known.into()),
            Some(_) if is_start => Some(format!("{}*", &known[..text.len()])),
            // A family of types, named as if it were one.
            Some(_) if known[text.len()..].starts_with(JOINERS) => Some(format!("{}*", &known[..=text.len()])),
            // One type, named as if it were a family.
            _ => (is_start && text.strip_suffix(JOINERS) == Some(known)).then(|| known.into()),
        })
    }

    /// What the events that the first release gave this type have today.
    pub fn type_today(&self, former: &str) -> Option<&'static str> {
        match (self.name, former) {
            _ if !self.has_own_types() => None,
            ("twilio", "DELIVERED") => Some("message.delivered"),
            ("twilio", "READ") => Some("message.read"),
            ("meta", "page" | "instagram") => Some("messages"),
            _ => None,
        }
    }

    /// Whether the sample of this type only tests the connection, and so reaches no destination.
    pub fn is_connection_test(&self, event_type: &str) -> bool {
        let draft = Draft { id: "1", event_type, now: Timestamp::UNIX_EPOCH, body: None };
        self.sample_types().contains(&event_type)
            && self.sample(&draft).is_ok_and(|request| {
                self.handshake(&request).is_some()
                    || self.events(&request).is_some_and(|events| events.is_empty())
                    || self.ping.as_ref().is_some_and(|ping| ping.holds(self.whole(&request)))
            })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_sample_is_spelled_as_its_provider_is_said_to() {
        for provider in catalog::all() {
            for known in provider.sample_types().into_iter().filter(|known| !provider.is_connection_test(known)) {
                assert_eq!(provider.check_type(known, false), Ok(()), "{} {known}", provider.name);
                for end in 0..=known.len() {
                    assert_eq!(provider.check_type(&known[..end], true), Ok(()), "{} {known}", provider.name);
                }
            }
        }
    }
}
