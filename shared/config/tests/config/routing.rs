//! Filters that can never match, settings with no effect, `enabled`, and what an environment inherits.

use landfall_config::{Config, Project};
use landfall_providers::{EventKind, Request, Stored};

use crate::template::sam_template;

const APP: &str = "[destinations.app]\ntype = 'http'\nurl = 'https://app.example.com/hooks'\n";

pub fn file(provider: &str, settings: &str) -> String {
    format!("[sources.in]\nprovider = '{provider}'\n{APP}{settings}\n")
}

pub fn config(text: &str, environment: Option<&str>) -> Config {
    Project::parse(text).unwrap().environment(environment).unwrap()
}

pub fn warnings(text: &str) -> String {
    config(text, None).warnings().iter().map(ToString::to_string).collect::<Vec<_>>().join("\n")
}

#[test]
fn a_filter_that_can_never_match_is_refused_with_its_line_and_the_fix() {
    for (provider, settings, fix) in [
        ("shopify", "events = ['orders.*']", "did you mean \"orders/*\""),
        ("shopify", "events = ['orders/paid', 'products.update']", "written like \"orders/create\""),
        ("shopify", "events = ['ORDERS_CREATE']", "did you mean \"orders/create\""),
        ("stripe", "events = ['Invoice.Paid']", "did you mean \"invoice.paid\""),
        ("stripe", "events = ['invoice/*']", "did you mean \"invoice.*\""),
        ("adyen", "events = ['capture']", "did you mean \"CAPTURE\""),
        ("xero", "events = ['INVOICE']", "its types are made as"),
        ("cleff", "events = ['!payout.disbursed']", "excludes nothing"),
        ("cleff", "events = ['payout.acknowledged, payout.disbursed']", "its own quotes"),
        ("cleff", "events = ['.*']", "no event pattern"),
        ("cleff", "events = 'payout.disbursed'", "events must be a list such as"),
        ("cleff", "retry = 5", "retry must be a list such as"),
        ("cleff", "where = 'data.currency == USD'", "where must be a table"),
        ("cleff", "where = { '$.data.currency' = 'USD' }", "no path"),
        ("cleff", "where = { 'data.lines.*.sku' = 'a' }", "in place of the *"),
        ("cleff", "where = { 'a | b' = 1 }", "not one value"),
        ("cleff", "where = { 'header:x-tenant' = 'a' }", "headers = [\"x-tenant\"]"),
        ("cleff", "where = { 'header:X-Cleff-Signature' = 'a' }", "never stored"),
        ("cleff", "where = { 'query:team' = 'a' }", "not signed"),
        ("xero", "where = { 'events.0.tenantId' = 'a' }", "write only \"tenantId\""),
        ("sendgrid", "where = { '0.category' = 'a' }", "write only \"category\""),
        ("stripe", "where = { 'form:livemode' = true }", "sends JSON"),
        ("stripe", "where = { livemode = true, 'json:livemode' = false }", "keep one"),
        ("cleff", "[env.staging.destinations.ap]", "did you mean \"app\""),
        ("cleff", "[env.staging.sources.inn]", "did you mean \"in\""),
        ("cleff", "[env.staging.destinations]\napp = false", "app.enabled = false"),
        ("cleff", "[sources.in.order]\nentity = '$.data.id'\nby = ['at']", "no path"),
    ] {
        let text = file(provider, settings);
        let message = Project::parse(&text).unwrap_err().to_string();
        let line = 6 + usize::from(settings.ends_with("= false"));
        assert!(message.contains(&format!("line {line}: ")) && message.contains(fix), "{settings}: {message}");
    }
    let untyped = file("custom", "events = ['user.*']").replace(APP, &format!("signature.header = 'X-Sig'\n{APP}"));
    let untyped = untyped.replace("signature.header", "signature.encoding = 'hex'\nsignature.header");
    assert!(Project::parse(&untyped).unwrap_err().to_string().contains("every event's is \"unknown\""));
}

#[test]
fn a_filter_that_can_match_is_taken_without_a_word() {
    for (provider, settings) in [
        ("shopify", "events = ['orders/*', 'refunds/create', 'customer.tags_added', 'Product.*', 'unknown']"),
        ("shopify", "where = { 'header:Shopify-Shop-Domain' = 'a.myshopify.com', 'header:user-agent' = 'Shop*' }"),
        ("github", "events = ['push', 'pull_request.*', 'repository_dispatch.Deploy/Now']"),
        ("stripe", "events = ['charge.dispute.*', 'a.type.of.next.year']\nwhere = { 'metadata.og:title' = 'a' }"),
        ("twilio", "where = { 'query:team' = 'a', 'form:To' = '+1*', NumMedia = 0 }"),
        ("cleff", "stale = 'skip'\nwhere = { data.rate = 0.5 }"),
    ] {
        assert_eq!(warnings(&file(provider, settings)), "", "{settings}");
    }
    let retyped = format!("[sources.in]\nprovider = 'shopify'\ntype = 'orders.{{id}}'\n{APP}events = ['orders.*']");
    assert_eq!(warnings(&retyped), "");
}

#[test]
fn a_setting_with_no_effect_draws_a_warning() {
    let other = "[sources.shop]\nprovider = 'shopify'";
    for (provider, settings, expected) in [
        ("cleversearch", "stale = 'skip'".to_owned(), "none of its sources has an order"),
        ("stripe", "tests = true".into(), "tests has no effect"),
        ("stripe", "where = { data.object.customer = 'cus_*' }".into(), "\"json:data.object.customer\""),
        ("stripe", "where = { data.object.currency = '!usd' }".into(), "the very text \"!usd\""),
        ("stripe", "where = { 'headers:user-agent' = 'a' }".into(), "is a key of the body"),
        ("github", "events = ['pull_request']".into(), "did you mean \"pull_request.*\""),
        ("github", "events = ['push.*']".into(), "did you mean \"push\""),
        ("stripe", "where = { '/data/id' = 'a' }".into(), "written with dots"),
        ("twilio", "events = ['DELIVERED']".into(), "such as \"message.delivered\""),
        ("meta", "events = ['page']".into(), "such as \"messages\""),
        ("stripe", "[destinations.books]\ntype = 'handler'\nhandler = 'cleff-payouts'".into(), "named after cleff"),
        ("github", "events = ['ping']".into(), "never delivered"),
        ("cleff", "events = ['Payout.*']".into(), "did you mean \"payout.*\""),
        ("stripe", format!("events = ['orders.*']\n{other}"), "did you mean \"orders/*\""),
        ("stripe", format!("sources = ['in']\n{other}"), "sources.shop: it routes nowhere"),
        ("stripe", format!("sources = ['in', 'shop']\nevents = ['invoice.*']\n{other}"), "gets no event of shop"),
        ("stripe", format!("{other}\ntolerance = '1m'"), "tolerance has no effect"),
        ("stripe", format!("sources = ['shop']\n{other}\nenabled = false"), "no enabled source routes to it"),
    ] {
        let warnings = warnings(&file(provider, &settings));
        assert!(warnings.contains(expected), "{settings}: {warnings}");
    }
}

#[test]
fn what_is_disabled_does_not_run_and_keeps_its_secrets() {
    let rest = "[sources.kept]\nprovider = 'cleff'\n";
    let text = format!("{rest}[sources.in]\nprovider = 'meta'\nenabled = false\n{APP}enabled = false");
    let (disabled, absent) = (config(&text, None), config(rest, None));
    assert_eq!((disabled.sources.len(), disabled.destinations.len()), (1, 0));
    assert_eq!((&disabled.fingerprints, disabled.secrets()), (&absent.fingerprints, absent.secrets()));
    assert_eq!(config(&format!("{rest}enabled = true"), None).fingerprints, absent.fingerprints);

    let build = |text: &str| sam_template(&Project::parse(text).unwrap()).unwrap();
    let (mut stack, running) = (build(&text), build(&text.replace("false", "true")));
    for id in ["SourceInSecret", "SourceInVerifyToken", "DestinationAppSecret"] {
        assert_eq!(stack["Resources"].as_object_mut().unwrap().remove(id).unwrap(), running["Resources"][id]);
        stack["Outputs"].as_object_mut().unwrap().remove(&format!("{id}Arn"));
    }
    stack["Resources"]["Manifest2"] = build(rest)["Resources"]["Manifest2"].take();
    assert!(stack == build(rest), "the stack has more of them than their secrets");
}

#[test]
fn an_environment_shares_no_target_unless_it_says_so() {
    let queue = "type = 'sqs'\nqueue_url = 'https://sqs.us-east-1.amazonaws.com/123456789012/";
    for (key, base, own) in [
        ("url", "type = 'http'\nurl = 'https://app.example.com/a'".to_owned(), "'https://app.example.com/b'"),
        ("queue_url", format!("{queue}a'"), "'https://sqs.us-east-1.amazonaws.com/123456789012/b'"),
        ("bus", "type = 'eventbridge'\nbus = 'a'".into(), "'b'"),
        ("tables", "type = 'handler'\nhandler = 'h'\ntables = ['a', 'c']".into(), "['b']"),
    ] {
        let text = |staging: &str| format!("[destinations.app]\n{base}\nenabled = true\n[env.staging]\n{staging}");
        let copy = format!("destinations.app.enabled = false\n[env.staging.destinations.copy]\n{base}");
        for staging in ["", "destinations.app.timeout = '3s'", &copy] {
            let project = Project::parse(&text(staging)).unwrap();
            let refusal = project.environment(Some("staging")).unwrap_err().to_string();
            assert!(refusal.contains(&format!("the same {key} as [destinations.app]")), "{refusal}");
            assert_eq!(project.to_plan().unwrap_err().to_string(), refusal);
            assert!(project.environment(None).is_ok());
        }
        for (setting, count) in [(&*format!("{key} = {own}"), 1), ("enabled = true", 1), ("enabled = false", 0)] {
            let staging = config(&text(&format!("destinations.app.{setting}")), Some("staging"));
            assert_eq!(staging.destinations.len(), count);
        }
    }
    let respelled = format!("{APP}[env.staging.destinations.app]\nurl = 'https://APP.example.com:443/hooks/'");
    assert!(Project::parse(&respelled).unwrap().environment(Some("staging")).is_err());
    let relayed = respelled.replace("APP.example.com:443/hooks/", "relay.example.com/https://app.example.com/hooks");
    assert!(Project::parse(&relayed).unwrap().environment(Some("staging")).is_ok());
}

#[test]
fn an_environment_overrides_or_lifts_each_test_of_a_where() {
    let base = "where = { 'data.live' = true, data.currency = 'eur' }\n[env.staging.destinations.app]\nenabled = true";
    for (own, expected) in [
        ("{ data.live = false }", "every type, where data.currency = \"eur\" and data.live = false"),
        ("{ 'data.currency' = [] }", "every type, where data.live = true"),
        ("{}", "every type"),
    ] {
        let staging = config(&file("stripe", &format!("{base}\nwhere = {own}")), Some("staging"));
        assert_eq!(staging.destinations["app"].describe_filters(), expected);
    }
}

#[test]
fn a_star_and_a_number_keep_their_own_meanings_in_events_where_and_ping() {
    let body = br#"{"type":"abc","star":"a*","number":1,"digits":"1"}"#;
    let wants = |settings: &str| {
        let (config, headers) = (config(&file("stripe", settings), None), Default::default());
        let (app, stored) =
            (&config.destinations["app"], Stored { provider: "stripe", headers: &headers, query: "", body });
        app.mismatch("in", "abc").is_none() && app.values.failure(|selector| selector.select(stored)).is_none()
    };
    let is_ping = |condition: &str| {
        let config = config(&format!("[sources.in]\nprovider = 'stripe'\nping = {{ {condition} }}"), None);
        let request = Request::post(&body[..], Default::default());
        config.sources["in"].provider.admit(&request, body) == Ok(EventKind::Test)
    };
    assert_eq!(["events = ['a*']", "events = ['a']"].map(wants), [true, false]);
    for (term, in_where, in_ping) in [
        ("type = 'a*'", false, true),
        ("star = 'a*'", true, true),
        ("'json:type' = 'a*'", true, true),
        ("type = '*'", false, true),
        ("absent = '*'", false, false),
        ("absent = ''", false, true),
        ("number = 1", true, true),
        ("digits = 1", false, true),
    ] {
        assert_eq!((wants(&format!("where = {{ {term} }}")), is_ping(term)), (in_where, in_ping), "{term}");
    }
}
