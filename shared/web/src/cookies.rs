//! Reading and setting cookies. Their values are base64 or hex, and so need no quoting.

use std::time::Duration;

use http::HeaderMap;
use http::header::COOKIE;

/// The value of each cookie called `name`. Another program on this host may have set one that is not ASCII.
pub fn values(headers: &HeaderMap, name: &str) -> Vec<String> {
    let lines: Vec<_> = headers.get_all(COOKIE).iter().map(|line| String::from_utf8_lossy(line.as_bytes())).collect();
    let pairs = lines.iter().flat_map(|line| line.split(';')).filter_map(|pair| pair.trim().split_once('='));
    pairs.filter(|pair| pair.0 == name).map(|pair| pair.1.into()).collect()
}

/// A `Set-Cookie` that no script can read. With no `life` it lasts until the browser is closed.
pub fn set(name: &str, value: &str, life: Option<Duration>) -> String {
    let secure = if name.starts_with("__Host-") { "; Secure" } else { "" };
    let age = life.map(|life| format!("; Max-Age={}", life.as_secs())).unwrap_or_default();
    format!("{name}={value}; Path=/; HttpOnly; SameSite=Lax{secure}{age}")
}

pub fn clear(name: &str) -> String {
    set(name, "", Some(Duration::ZERO))
}
