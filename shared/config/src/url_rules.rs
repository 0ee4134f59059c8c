//! Where an HTTP destination may be, unless it sets `allow_private`.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use url::{Host, Url};

const PRIVATE_SUFFIXES: [&str; 5] = [".localhost", ".local", ".internal", ".localdomain", ".home.arpa"];

/// Blocks of IANA's special-purpose registry that are not reachable across the internet.
const RESERVED_V4: [([u8; 4], u32); 14] = [
    ([0, 0, 0, 0], 8),
    ([10, 0, 0, 0], 8),
    ([100, 64, 0, 0], 10),
    ([127, 0, 0, 0], 8),
    ([169, 254, 0, 0], 16),
    ([172, 16, 0, 0], 12),
    ([192, 0, 0, 0], 24),
    ([192, 0, 2, 0], 24),
    ([192, 88, 99, 0], 24),
    ([192, 168, 0, 0], 16),
    ([198, 18, 0, 0], 15),
    ([198, 51, 100, 0], 24),
    ([203, 0, 113, 0], 24),
    ([224, 0, 0, 0], 3),
];

/// Reads a destination's URL. The error does not repeat it, since it may hold a token.
pub fn parse(text: &str, allow_private: bool) -> Result<Url, String> {
    let url = Url::parse(text).map_err(|error| format!("url is not valid ({error}); write it as https://host/path"))?;
    let problem = match (url.scheme(), url.host()) {
        ("http" | "https", _) if allow_private => return Ok(url),
        ("http", _) => "must use https",
        ("https", Some(Host::Domain(name))) => {
            let name = name.trim_end_matches('.');
            if name.contains('.') && !PRIVATE_SUFFIXES.iter().any(|suffix| name.ends_with(suffix)) {
                return Ok(url);
            }
            "must name a public host"
        }
        ("https", _) => "must use a domain name, not an IP address",
        _ => return Err("url must start with https://".into()),
    };
    Err(format!("url {problem}; set allow_private = true if the destination is on your own network"))
}

/// Whether `url` names this machine.
pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    }
}

/// Whether `address` is on the public internet.
pub fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(v4) => {
            RESERVED_V4.iter().all(|(block, bits)| (v4.to_bits() ^ u32::from_be_bytes(*block)) >> (32 - bits) != 0)
        }
        IpAddr::V6(v6) => is_public_v6(v6),
    }
}

fn is_public_v6(address: Ipv6Addr) -> bool {
    match address.segments() {
        // NAT64 reaches the IPv4 address in the last 32 bits.
        [0x64, 0xff9b, 0, 0, 0, 0, ..] => is_public(Ipv4Addr::from_bits(address.to_bits() as u32).into()),
        // Teredo and other protocol assignments, documentation, and 6to4.
        [0x2001, 0..0x200 | 0xdb8, ..] | [0x3fff, 0..0x1000, ..] | [0x2002, ..] => false,
        [first, ..] => first & 0xe000 == 0x2000,
    }
}

/// The URL without its credentials, path and query, any of which may be a token.
pub fn redact(url: &Url) -> String {
    let more = if url.path() != "/" || url.query().is_some() { "/…" } else { "" };
    format!("{}{more}", url.origin().ascii_serialization())
}
