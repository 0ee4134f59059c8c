//! Where a destination of Hookdeck's is, and how its requests say who sends them.

use serde_json::Value;
use toml_edit::{InlineTable, Table, value};

use super::address;
use super::export::{Auth, Export, fetch_details, is_old, settings};
use super::report::Findings;

/// The keys that say where events go.
pub struct Target {
    pub table: Table,
    /// The command of `destinations` that stores its credential, and what that is.
    pub credential: Option<(&'static str, String)>,
}

pub fn read(destination: &Value, export: &Export, findings: &mut Findings) -> Option<Target> {
    let settings = settings(destination);
    let is_http = is_old(destination) || destination["type"] == "HTTP";
    let url = settings["url"].as_str().filter(|_| is_http);
    let Some(address) = url.and_then(|url| address::read(url, export, findings)) else {
        findings.leave_out(
            "its destination has no HTTP URL, as with Hookdeck's CLI or mock API",
            "for a program on your machine, use `landfall listen` or `landfall dev --forward-to`",
        );
        return None;
    };
    if let Some(method) = settings["http_method"].as_str().filter(|method| *method != "POST") {
        findings.disable(format!("Hookdeck sends {method}, and Landfall only POST"), "have the service take a POST");
    }
    let mut target = Target { table: Table::from_iter([("url", address.url)]), credential: None };
    target.table.extend(address.is_private.then_some(("allow_private", true)));
    target.authenticate(destination, export, findings);
    Some(target)
}

impl Target {
    fn authenticate(&mut self, destination: &Value, export: &Export, findings: &mut Findings) {
        let auth = Auth::of(destination);
        let kind = auth.kind.as_deref().unwrap_or("HOOKDECK_SIGNATURE");
        let is_carried = match kind {
            "HOOKDECK_SIGNATURE" => Some(()),
            "CUSTOM_SIGNATURE" | "STANDARD_WEBHOOKS" => {
                findings.note(
                    format!("its {kind} is not carried, since Landfall signs with a secret of its own"),
                    "have the service accept Landfall's signature too",
                );
                Some(())
            }
            "BEARER_TOKEN" => self.send_header(Some("Authorization"), "Bearer <the token>"),
            "BASIC_AUTH" => self.send_header(Some("Authorization"), "Basic <user:password in base64>"),
            "API_KEY" if auth.detail("to") == Some("header") => self.send_header(auth.detail("key"), "<the key>"),
            "OAUTH2_CLIENT_CREDENTIALS" => self.oauth2(&auth, export, findings),
            "AWS_SIGNATURE" => self.sigv4(&auth, findings),
            _ => None,
        };
        if is_carried.is_some() {
            return;
        }
        let could_be = ["API_KEY", "OAUTH2_CLIENT_CREDENTIALS", "AWS_SIGNATURE"].contains(&kind);
        match could_be && auth.details.as_object().is_none_or(|details| details.is_empty()) {
            true => findings.leave_out(
                format!("the export lacks the details of its destination's {kind}"),
                format!("{}, and import again", fetch_details("destinations", destination)),
            ),
            false => findings.disable(
                format!("its {kind} is of a kind that Landfall lacks, or the export does not say which"),
                "give it auth or secret_headers by hand: see docs/guides/auth.md",
            ),
        }
    }

    fn send_header(&mut self, name: Option<&str>, form: &str) -> Option<()> {
        self.credential = Some(("headers", format!("{}: {form}", name?)));
        self.table.insert("secret_headers", value(true));
        Some(())
    }

    fn oauth2(&mut self, auth: &Auth<'_>, export: &Export, findings: &mut Findings) -> Option<()> {
        let credentials = match auth.detail("authentication_type")? {
            "basic" => "header",
            "x-www-form-urlencoded" => "body",
            _ => return None,
        };
        // A token URL often has a tenant's id, which only looks like a token.
        let token_url = auth.detail("auth_server")?;
        let parsed = landfall_core::address::parse(token_url, self.table.contains_key("allow_private")).ok()?;
        let token_url = match parsed.query().is_none() && parsed.username().is_empty() && parsed.password().is_none() {
            true => token_url.into(),
            false => address::read(token_url, export, findings)?.url,
        };
        let keys = [("type", "oauth2"), ("token_url", &token_url), ("client_id", auth.detail("client_id")?)];
        let scope = auth.detail("scope").map(|scope| ("scope", scope));
        let keys = keys.into_iter().chain(scope).chain([("credentials", credentials)]);
        self.table.insert("auth", value(InlineTable::from_iter(keys)));
        self.credential = Some(("auth", "the OAuth2 client secret".into()));
        Some(())
    }

    fn sigv4(&mut self, auth: &Auth<'_>, findings: &mut Findings) -> Option<()> {
        let keys = [("type", "sigv4"), ("service", auth.detail("service")?), ("region", auth.detail("region")?)];
        self.table.insert("auth", value(InlineTable::from_iter(keys)));
        findings.note(
            "it signs as the processor's role, and not with the access key that Hookdeck has",
            "let that role call the service: see docs/guides/auth.md",
        );
        Some(())
    }
}
