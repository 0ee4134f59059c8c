//! `allow_from` and `domain`.

use landfall_config::Project;
use serde_json::json;

use crate::template::{SOURCES, resources};

const CERTIFICATE: &str = "certificate_arn = 'arn:aws:acm:us-east-1:123456789012:certificate/0a1b'";

#[test]
fn allow_from_takes_addresses_and_ranges_of_both_families_and_an_environment_can_lift_it() {
    let text = "[sources.a]\nprovider = 'cleff'\nallow_from = [' 192.0.2.7 ', '198.51.100.0/24', '2001:DB8::/32']\n\
                [env.open.sources.a]\nallow_from = false";
    let project = Project::parse(text).unwrap();
    let senders = project.environment(None).unwrap().sources["a"].allow_from.clone().unwrap();
    for (address, is_allowed) in [
        ("192.0.2.7", true),
        ("::ffff:192.0.2.7", true),
        ("192.0.2.8", false),
        ("198.51.100.255", true),
        ("198.51.101.0", false),
        ("2001:db8:ffff::1", true),
        ("2001:db9::", false),
    ] {
        assert_eq!(senders.contains(address.parse().unwrap()), is_allowed, "{address}");
    }
    assert!(project.environment(Some("open")).unwrap().sources["a"].allow_from.is_none());
}

#[test]
fn a_domain_has_a_record_only_in_a_zone_that_is_named_and_no_environment_inherits_it() {
    let stack = |more| format!("[stack]\ndomain = {{ name = ' Hooks.Example.com. ', {CERTIFICATE}{more} }}");
    let (bare, in_zone) = (resources(&stack("")), resources(&stack(", hosted_zone_id = '/hostedzone/Z01'")));
    assert_eq!(bare["Domain"]["Properties"]["DomainName"], "hooks.example.com");
    assert_eq!(bare["DomainMapping"]["Properties"]["ApiId"], json!({"Ref": "Api"}));
    assert!(bare.get("DomainRecord").is_none() && resources("").get("Domain").is_none());
    assert_eq!(in_zone["DomainRecord"]["Properties"]["HostedZoneId"], "Z01");
    let project = Project::parse(&format!("{SOURCES}{}\n[env.staging]", stack(""))).unwrap();
    assert!(project.environment(Some("staging")).unwrap().stack.domain.is_none());
}

#[test]
fn a_mistake_in_either_is_refused_with_its_cause() {
    let source = |list: &str| format!("c = {{ provider = 'cleff', allow_from = {list} }}");
    let domain = |fields: String| format!("[stack]\ndomain = {{ {fields} }}");
    for (text, complaint) in [
        (source("[]"), "would refuse every request"),
        (source("'192.0.2.7'"), "must be a list"),
        (source("['api.stripe.com']"), "is no address"),
        (source("['192.0.2.0/33']"), "is no address"),
        (source("['192.0.2.7/24']"), "write 192.0.2.0/24 for that range, or 192.0.2.7 alone"),
        (domain(format!("name = 'https://hooks.example.com/', {CERTIFICATE}")), "a host name alone"),
        (domain(format!("name = '*.example.com', {CERTIFICATE}")), "a host name alone"),
        (domain("name = 'hooks.example.com'".into()), "certificate_arn"),
        (domain("name = 'hooks.example.com', certificate_arn = '0a1b'".into()), "certificate_arn"),
        (domain(format!("name = 'a.example.com', {CERTIFICATE}, hosted_zone_id = 'example.com'")), "not its name"),
    ] {
        let error = Project::parse(&format!("{SOURCES}{text}")).err().unwrap().to_string();
        assert!(error.contains(complaint), "{text}: {error}");
    }
}
