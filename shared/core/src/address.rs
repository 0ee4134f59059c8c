//! Where an HTTP destination may be, unless it sets `allow_private`.

use std::net::{IpAddr, Ipv4Addr};

use ipnet::IpNet;
use url::{Host, Url};

const PRIVATE_SUFFIXES: [&str; 5] = [".localhost", ".local", ".internal", ".localdomain", ".home.arpa"];

/// Blocks of IANA's special-purpose registry that are not reachable across the internet.
const RESERVED: [&str; 18] = [
    "0.0.0.0/8",
    "10.0.0.0/8",
    "100.64.0.0/10",
    "127.0.0.0/8",
    "169.254.0.0/16",
    "172.16.0.0/12",
    "192.0.0.0/24",
    "192.0.2.0/24",
    "192.88.99.0/24",
    "192.168.0.0/16",
    "198.18.0.0/15",
    "198.51.100.0/24",
    "203.0.113.0/24",
    "224.0.0.0/3",
    "2001::/23",
    "2001:db8::/32",
    "2002::/16",
    "3fff::/20",
];
/// The only IPv6 addresses that are handed out.
const GLOBAL_UNICAST: &str = "2000::/3";
/// Reaches the IPv4 address in its last 32 bits.
const NAT64: &str = "64:ff9b::/96";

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
    let address = address.to_canonical();
    let is_in = |block: &str| block.parse::<IpNet>().expect("the blocks are constants").contains(&address);
    match address {
        IpAddr::V6(v6) if is_in(NAT64) => is_public(Ipv4Addr::from_bits(v6.to_bits() as u32).into()),
        _ => (address.is_ipv4() || is_in(GLOBAL_UNICAST)) && !RESERVED.into_iter().any(is_in),
    }
}

/// The URL without its credentials, path and query, any of which may be a token.
pub fn redact(url: &Url) -> String {
    let more = if url.path() != "/" || url.query().is_some() { "/…" } else { "" };
    format!("{}{more}", url.origin().ascii_serialization())
}
