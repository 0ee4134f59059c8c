//! Where a scheme is easy to get wrong.

use landfall_providers::{Provider, Request, Secret, SignError, VerifyError};

use crate::sending::{BODY, FORM, SECRET, edited, provider, request, sample, signed, text, verify};

const HEX_KEY: &str = "00112233445566778899AABBCCDDEEFF";
const PRIVATE_KEY: &str = "whsk_AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8=";

fn by(name: &str, secret: &str) -> Request {
    signed(provider(name), secret, request(&[], BODY))
}

fn with_header(mut request: Request, name: &'static str, edit: impl Fn(&str) -> String) -> Request {
    let value = edit(request.headers.get(name).map_or("", |value| value.to_str().unwrap()));
    request.headers.insert(name, value.parse().unwrap());
    request
}

#[test]
fn each_provider_takes_only_its_own_key_rule() {
    let (decoded, as_text) = (by("cleanedweb", SECRET), by("properly", SECRET));
    for (name, takes) in
        [("cleanedweb", [true, false]), ("properly", [false, true]), ("openai", [true, false]), ("polar", [true, true])]
    {
        assert_eq!([&decoded, &as_text].map(|sent| verify(provider(name), SECRET, sent).is_ok()), takes, "{name}");
    }
    let bare = &SECRET["whsec_".len()..];
    assert_eq!(verify(provider("openai"), bare, &by("properly", bare)), Ok(()));
    assert_eq!(verify(provider("openai"), bare, &decoded), Err(VerifyError::Mismatch));
    let unescaped = by("xero", "a&lt;'").headers["x-xero-signature"].clone();
    assert_eq!(by("woocommerce", "a&amp;lt;&#039;").headers["x-wc-webhook-signature"], unescaped);
}

#[test]
fn any_signature_and_any_secret_may_match() {
    let rotating =
        with_header(by("cleanedweb", SECRET), "webhook-signature", |own| format!("v2,AAAA v1,!! v1,AAAA  {own}"));
    let secrets = ["not base64!", "whsec_b2xk", SECRET.trim_end_matches('=')].map(Secret::new);
    assert_eq!(provider("cleanedweb").verify(&secrets, &rotating).unwrap().secret.expose(), secrets[2].expose());
    for (name, header, before) in [
        ("stripe", "stripe-signature", "v1=00,secret=a,v0=ab,"),
        ("paddle", "paddle-signature", "h1=00;"),
        ("pagerduty", "x-pagerduty-signature", "v1=00, "),
    ] {
        assert_eq!(
            verify(provider(name), SECRET, &with_header(by(name, SECRET), header, |own| format!("{before}{own}"))),
            Ok(())
        );
    }
    let other_version = with_header(by("stripe", SECRET), "stripe-signature", |own| own.replace("v1=", "v0="));
    assert!(matches!(verify(provider("stripe"), SECRET, &other_version), Err(VerifyError::Malformed(_))));
}

#[test]
fn hex_counts_in_either_case_but_only_whole() {
    let with = |edit: fn(&str) -> String| {
        verify(
            provider("cleversearch"),
            SECRET,
            &with_header(by("cleversearch", SECRET), "x-cleversearch-signature", edit),
        )
    };
    assert_eq!(with(str::to_uppercase), Ok(()));
    assert_eq!(with(|own| own[..62].into()), Err(VerifyError::Mismatch));
    assert_eq!(with(|_| String::new()), Err(VerifyError::Mismatch));
}

#[test]
fn an_empty_or_public_key_is_never_a_shared_one() {
    for (name, secret) in
        [("cleff", ""), ("cleanedweb", ""), ("cleanedweb", "whsec_"), ("polar", "whpk_AAAA"), ("gitlab", "")]
    {
        assert_eq!(verify(provider(name), secret, &by(name, SECRET)), Err(VerifyError::NoKey), "{name}");
    }
    let standard = provider("standard-webhooks");
    let public = standard.public_key(&Secret::new(PRIVATE_KEY)).unwrap();
    assert!(verify(standard, &public, &by("cleanedweb", &public.replace("whpk_", "whsec_"))).is_err());
    assert!(matches!(
        standard.sign(&[Secret::new(&public)], "a", &mut request(&[], BODY)),
        Err(SignError::OnlyPublicKey)
    ));
}

#[test]
fn v2a_holds_for_its_own_endpoint_only() {
    let at = |endpoint: Option<&str>| {
        let mut provider = provider("standard-webhooks").clone();
        provider.endpoint_id = endpoint.map(Into::into);
        provider
    };
    let sent = signed(&at(Some("ep_1")), PRIVATE_KEY, request(&[], BODY));
    assert!(text(sent.headers["webhook-signature"].as_bytes()).starts_with("v2a,"));
    assert_eq!(
        [Some("ep_1"), Some("ep_2"), None].map(|id| verify(&at(id), PRIVATE_KEY, &sent).is_ok()),
        [true, false, false]
    );
}

#[test]
fn the_id_that_is_signed_is_the_one_that_is_read() {
    let (svix, standard) = (provider("svix"), provider("standard-webhooks"));
    assert_eq!(verify(standard, SECRET, &by("svix", SECRET)), Ok(()));
    let plain = by("standard-webhooks", SECRET);
    assert_eq!(verify(svix, SECRET, &plain), Ok(()));
    assert_eq!(verify(svix, SECRET, &with_header(plain, "svix-id", |_| "another".into())), Err(VerifyError::Mismatch));
}

#[test]
fn gitlab_takes_a_token_only_for_a_secret_that_does_not_sign() {
    let (gitlab, with_token) = (provider("gitlab"), |token| request(&[("x-gitlab-token", token)], BODY));
    assert_eq!(verify(gitlab, "a token", &with_token("a token")), Ok(()));
    for wrong in ["a toke", "a token2", "A token", ""] {
        assert_eq!(verify(gitlab, "a token", &with_token(wrong)), Err(VerifyError::Mismatch));
    }
    assert!(matches!(verify(gitlab, SECRET, &with_token(SECRET)), Err(VerifyError::Missing(_))));
}

#[test]
fn twilio_refuses_a_body_that_nothing_covers() {
    let twilio = provider("twilio");
    let empty = signed(twilio, SECRET, request(&[], ""));
    let smuggled = Request { body: BODY.into(), ..empty };
    assert!(
        matches!(verify(twilio, SECRET, &smuggled), Err(VerifyError::Missing(what)) if what.contains("bodySHA256"))
    );

    let form = signed(twilio, SECRET, request(&[FORM], "B=&A=1+2"));
    assert_eq!(verify(twilio, SECRET, &Request { body: "A=1%202&B".into(), ..form.clone() }), Ok(()));
    assert_eq!(verify(twilio, SECRET, &edited(&form, "B=&", "")), Err(VerifyError::Mismatch));
}

#[test]
fn hubspot_signs_the_url_with_only_its_own_escapes_undone() {
    // Computed with Python's hmac, over the query to=a@b:c%20d.
    let headers = [
        ("x-hubspot-signature-v3", "l9AXgPi6uBLP1VRMWgva4dhZuPRSwMa8X3UYlGfmF3w="),
        ("x-hubspot-request-timestamp", "1780000000000"),
    ];
    let with =
        |query: &str| verify(provider("hubspot"), SECRET, &Request { query: query.into(), ..request(&headers, BODY) });
    assert_eq!(with("to=a%40b%3Ac%20d"), Ok(()));
    assert_eq!(with("to=%61%40b%3Ac%20d"), Err(VerifyError::Mismatch));
}

#[test]
fn a_public_url_stands_in_for_the_requests_own() {
    for name in ["twilio", "square", "hubspot"] {
        let mut behind_proxy: Provider = provider(name).clone();
        behind_proxy.public_url = Some("https://example.com/shop/hooks".into());
        let to = |url: &str| {
            signed(
                provider(name),
                SECRET,
                Request { url: url.into(), query: "b=%20+&a".into(), ..request(&[FORM], "") },
            )
        };
        let arrived = |sent, url: &str| Request { url: url.into(), ..sent };
        assert_eq!(
            verify(&behind_proxy, SECRET, &arrived(to("https://example.com/shop/hooks"), "https://inner/")),
            Ok(())
        );
        assert_eq!(verify(&behind_proxy, SECRET, &to("https://inner/")), Err(VerifyError::Mismatch));
        assert_eq!(verify(provider(name), SECRET, &arrived(to("https://inner"), "https://inner/")), Ok(()));
    }
}

#[test]
fn adyen_checks_every_item_and_refuses_what_a_parser_could_read_otherwise() {
    let adyen = provider("adyen");
    let item = |psp| format!(r#"{{"NotificationRequestItem":{{"pspReference":"{psp}","amount":{{"value":{psp}}}}}}}"#);
    let sent = signed(adyen, HEX_KEY, request(&[], format!(r#"{{"notificationItems":[{}, {}]}}"#, item(1), item(2))));
    assert_eq!(verify(adyen, HEX_KEY, &sent), Ok(()));
    assert_eq!(verify(adyen, HEX_KEY, &edited(&sent, r#""value":2"#, r#""value":9"#)), Err(VerifyError::Mismatch));
    for added in
        [r#""value":2,"value":9"#, r#""value":2,"Value":9"#, r#""value":2,"currency":["USD"]"#, r#""value":2,x:1"#]
    {
        let verdict = verify(adyen, HEX_KEY, &edited(&sent, r#""value":2"#, added));
        assert!(matches!(verdict, Err(VerifyError::Malformed(_))), "{added}");
    }
    for unsigned in [r#"{"notificationItems":[]}"#, "{}"] {
        assert!(matches!(verify(adyen, HEX_KEY, &request(&[], unsigned)), Err(VerifyError::Missing(_))));
    }
}

#[test]
fn mailgun_is_verified_in_json_for_a_parent_account_and_in_forms() {
    let mailgun = provider("mailgun");
    let sent = signed(mailgun, SECRET, sample(mailgun, "a", "delivered"));
    let for_parent = edited(&sent, r#","signature":""#, r#","signature":"00","parent-signature":""#);
    // Computed with Python's hmac.
    let fields = [
        ("timestamp", "1780000000"),
        ("token", "tok"),
        ("signature", "8b01a1829855432170201a34cd0984d81d31dfbb136b939f4c3bac552882f091"),
    ];
    let parts = fields
        .map(|(name, value)| format!("--b\r\nContent-Disposition: form-data; name=\"{name}\"\r\n\r\n{value}\r\n"));
    let multipart = request(&[("content-type", "multipart/form-data; boundary=b")], parts.concat() + "--b--\r\n");
    let form = request(&[FORM], fields.map(|(name, value)| format!("{name}={value}")).join("&"));
    assert_eq!(verify(mailgun, SECRET, &for_parent), Ok(()));
    for sent in [form, multipart] {
        assert_eq!(mailgun.verify(&[Secret::new(SECRET)], &sent).unwrap().nonce.unwrap(), b"tok");
    }
}
