//! Who an issuer says somebody is, and the rights that the configuration gives them.

use landfall_admin::{Actor, Role, Via};
use landfall_config::{Member, TeamConsole};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// What counts of a verified token's claims.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Identity {
    subject: String,
    /// In lower case. None if the issuer says that it is not verified.
    email: Option<String>,
    /// Only those that the configuration names, since all might not fit a cookie.
    groups: Vec<String>,
}

impl Identity {
    pub fn of(claims: &Map<String, Value>, config: &TeamConsole) -> Self {
        let text = |name| claims.get(name).and_then(Value::as_str);
        let is_verified = claims.get("email_verified").is_none_or(|it| it == true || it == "true");
        // A claim's own name may have dots, as a URL has. Keycloak's roles are inside an object.
        let nested = || config.groups_claim.split_once('.').and_then(|(outer, inner)| claims.get(outer)?.get(inner));
        let groups = match claims.get(&config.groups_claim).or_else(nested) {
            Some(Value::Array(names)) => names.iter().filter_map(Value::as_str).collect(),
            one => Vec::from_iter(one.and_then(Value::as_str)),
        };
        let is_named =
            |name: &&str| config.viewers.iter().chain(&config.operators).any(|it| *it == Member::Group((*name).into()));
        Self {
            subject: text("sub").unwrap_or_default().into(),
            email: text("email").filter(|_| is_verified).map(str::to_ascii_lowercase),
            groups: groups.into_iter().filter(is_named).map(Into::into).collect(),
        }
    }

    /// What pages and the audit log call them.
    pub fn name(&self) -> String {
        self.email.clone().unwrap_or_else(|| format!("sub:{}", self.subject))
    }

    fn is(&self, member: &Member) -> bool {
        match member {
            Member::Email(address) => self.email.as_ref() == Some(address),
            Member::Domain(domain) => {
                self.email.as_ref().and_then(|it| it.split_once('@')).is_some_and(|it| it.1 == domain)
            }
            Member::Group(name) => self.groups.contains(name),
            Member::Subject(subject) => self.subject == *subject,
        }
    }

    /// None for a stranger. It is worked out for each request, so a deploy takes a right away at once.
    pub fn actor(&self, config: &TeamConsole, via: Via) -> Option<Actor> {
        let lists = [(Role::Operator, &config.operators), (Role::Viewer, &config.viewers)];
        let (role, _) = lists.into_iter().find(|(_, members)| members.iter().any(|member| self.is(member)))?;
        Some(Actor { login: Some(self.name()), via, role, sees_bodies: role == Role::Operator || !config.hide_bodies })
    }
}

#[cfg(test)]
mod tests {
    use landfall_config::Project;
    use serde_json::json;

    use super::*;

    #[test]
    fn only_what_the_configuration_names_gives_a_role() {
        let text = r#"
            [stack.console]
            issuer = "https://id.example.com"
            client_id = "landfall"
            groups_claim = "realm.roles"
            viewers = ["*@example.com", "support"]
            operators = [" Ada@Example.com ", "group:on@call", "sub:robot"]
        "#;
        let config = Project::parse(text).unwrap().environment(None).unwrap().stack.console.unwrap();
        for (claims, role) in [
            (json!({"email": "ADA@example.com"}), Some(Role::Operator)),
            (json!({"email": "ada@example.com", "email_verified": false}), None),
            (json!({"email": "ada@example.com", "email_verified": "false"}), None),
            (json!({"email": "bob@example.com", "email_verified": true}), Some(Role::Viewer)),
            (json!({"email": "bob@example.com.evil.test"}), None),
            (json!({"email": "bob@notexample.com"}), None),
            (json!({"email": "bob@evil.test@example.com"}), None),
            (json!({"sub": "ada@example.com"}), None),
            (json!({"sub": "robot"}), Some(Role::Operator)),
            (json!({"realm": {"roles": ["support", "on@call"]}}), Some(Role::Operator)),
            (json!({"realm.roles": "support"}), Some(Role::Viewer)),
            (json!({"groups": ["support"], "email": "support"}), None),
        ] {
            let found = Identity::of(claims.as_object().unwrap(), &config).actor(&config, Via::Api);
            assert_eq!(found.map(|actor| actor.role), role, "{claims}");
        }
    }
}
