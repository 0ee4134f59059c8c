//! A source's `allow_from`.

use std::net::IpAddr;

use ipnet::IpNet;
use toml::Spanned;

use crate::error::Mistake;

/// The addresses that may call a source.
#[derive(Clone, Debug)]
pub struct Senders(pub Vec<IpNet>);

impl Senders {
    /// Whether `address` is among them. A socket for both families gives an IPv4 address in IPv6's form.
    pub fn contains(&self, address: IpAddr) -> bool {
        self.0.iter().any(|range| range.contains(&address.to_canonical()))
    }
}

/// `false` is for an environment that is to do without.
pub(crate) fn read(value: &Spanned<toml::Value>) -> Result<Option<Senders>, Mistake> {
    let range = |entry: &toml::Value| {
        let text = entry.as_str().unwrap_or_default().trim();
        let range = text.parse::<IpNet>().ok().or_else(|| Some(text.parse::<IpAddr>().ok()?.to_canonical().into()));
        match range {
            Some(range) if range == range.trunc() => Ok(range),
            // It would let in more than its owner may think.
            Some(range) => {
                Err(format!("in allow_from, write {} for that range, or {} alone", range.trunc(), range.addr()))
            }
            None => Err(format!("in allow_from, {entry} is no address, and no range such as \"192.0.2.0/24\"")),
        }
    };
    let read = match value.get_ref() {
        toml::Value::Boolean(false) => Ok(None),
        toml::Value::Array(entries) if entries.is_empty() => {
            Err("an empty allow_from would refuse every request; to allow all, remove it or write false".into())
        }
        toml::Value::Array(entries) => {
            entries.iter().map(range).collect::<Result<_, _>>().map(|all| Some(Senders(all)))
        }
        _ => Err("allow_from must be a list such as [\"192.0.2.7\", \"2001:db8::/32\"], or false".into()),
    };
    read.map_err(|problem| Mistake::at(value, problem))
}
