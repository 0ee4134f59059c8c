//! `domain` in `[stack]`.

use landfall_deploy::plan::Domain;
use serde::Deserialize;
use toml::Spanned;

use crate::error::Mistake;
use crate::values::arn;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "{ name = \"…\", certificate_arn = \"…\", hosted_zone_id = \"…\" }")]
pub(crate) struct RawDomain {
    name: Spanned<String>,
    certificate_arn: Spanned<String>,
    hosted_zone_id: Option<Spanned<String>>,
}

impl RawDomain {
    pub fn check(self) -> Result<Domain, Mistake> {
        let name = self.name.get_ref().trim().trim_end_matches('.').to_ascii_lowercase();
        let is_label = |label: &str| {
            (1..=63).contains(&label.len())
                && label.trim_matches('-') == label
                && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
        };
        if !name.contains('.') || name.len() > 253 || !name.split('.').all(is_label) {
            let problem = "a domain's name is a host name alone, such as \"hooks.example.com\", in ASCII";
            return Err(Mistake::at(&self.name, problem));
        }
        Ok(Domain {
            name,
            certificate_arn: arn("certificate_arn", &self.certificate_arn, "acm", "certificate")?,
            hosted_zone_id: self.hosted_zone_id.as_ref().map(zone).transpose()?,
        })
    }
}

fn zone(value: &Spanned<String>) -> Result<String, Mistake> {
    // Route 53's own commands print it so.
    let id = value.get_ref().trim().trim_start_matches("/hostedzone/");
    let fits =
        (1..=32).contains(&id.len()) && id.bytes().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit());
    let problem = "hosted_zone_id is the id of a Route 53 zone, such as \"Z0123456789ABCDEFGHIJ\", and not its name";
    fits.then(|| id.into()).ok_or_else(|| Mistake::at(value, problem))
}
