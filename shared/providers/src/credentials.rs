//! Which names are taken for those of credentials, which are never stored.

/// A parameter whose name ends in one of these is taken for a credential.
const CREDENTIALS: [&str; 11] = [
    "token",
    "secret",
    "password",
    "passwd",
    "passphrase",
    "signature",
    "hmac",
    "authorization",
    "credential",
    "credentials",
    "jwt",
];

/// So is one that ends in one of these and "key". Any other key is more likely an order's or an issue's.
const KEYS: [&str; 14] = [
    "api",
    "access",
    "secret",
    "auth",
    "private",
    "signing",
    "client",
    "webhook",
    "hook",
    "subscription",
    "app",
    "shared",
    "master",
    "security",
];

pub(crate) fn sounds_secret(name: &str) -> bool {
    let name: String = name.chars().filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_lowercase()).collect();
    ["key", "auth", "sig", "pass", "pwd", "pw"].contains(&name.as_str())
        || CREDENTIALS.iter().any(|end| name.ends_with(end))
        || name.strip_suffix("key").is_some_and(|name| KEYS.iter().any(|end| name.ends_with(end)))
}
