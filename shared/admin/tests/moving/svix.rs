//! The kinds of transformation and filter in Svix's manual, rewritten as the guide to moving says.

use serde_json::{Value, json};

use crate::support::{App, Request};

fn app(body: &str) -> App {
    App::written("transform = 'app.js'", &format!("export default (request) => {{ {body} }};"))
}

#[tokio::test]
async fn a_message_is_chosen_by_the_type_and_other_types_are_unchanged() {
    let app = app("
        const { reader, fee } = request.body;
        const text = { 'fine.raised': `${reader} owes $${fee}`, 'fine.waived': `${reader} owes nothing` }[request.event.type];
        return text ? { ...request, body: { text } } : request;");
    let body = json!({"reader": "Ada", "fee": 12.75});
    let request = |kind| Request::json(&body).of_type(kind);
    assert_eq!(app.body(&request("fine.raised")).await, json!({"text": "Ada owes $12.75"}));
    assert_eq!(app.body(&request("fine.waived")).await, json!({"text": "Ada owes nothing"}));
    assert_eq!(app.body(&request("fine.paid")).await, body);
}

#[tokio::test]
async fn a_payload_is_rebuilt_for_a_chat_a_crm_a_tracker_or_a_mailer() {
    let given = json!({"kind": "joined", "reader": {"id": "r9", "name": "Ada", "mail": "ada@example.com"}, "card": {"fee": 4.5}});
    let cases: [(&str, Value); 6] = [
        ("{ text: `📚 ${reader.name} paid $${card.fee}` }", json!({"text": "📚 Ada paid $4.5"})),
        (
            "{ embeds: [{ description: `${reader.mail} has ${kind}`, color: 0x00ff00 }] }",
            json!({"embeds": [{"description": "ada@example.com has joined", "color": 65280}]}),
        ),
        ("{ properties: { name: reader.name, phone: reader.phone } }", json!({"properties": {"name": "Ada"}})),
        (
            "{ userId: reader.id, event: kind, properties: { ...card, name: reader.name } }",
            json!({"userId": "r9", "event": "joined", "properties": {"fee": 4.5, "name": "Ada"}}),
        ),
        (
            "{ to: [reader.mail], html: `<p>Hello, ${reader.name}</p>` }",
            json!({"to": ["ada@example.com"], "html": "<p>Hello, Ada</p>"}),
        ),
        (
            "(({ kind, ...rest }) => ({ event_kind: kind, ...rest }))(request.body)",
            json!({"event_kind": "joined", "reader": given["reader"], "card": given["card"]}),
        ),
    ];
    for (payload, sent) in cases {
        let app =
            app(&format!("const {{ kind, reader, card }} = request.body; return {{ ...request, body: {payload} }};"));
        assert_eq!(app.body(&Request::json(&given)).await, sent);
    }
}

#[tokio::test]
async fn a_payload_chooses_the_path_and_without_one_the_url_is_the_destinations() {
    let app = app("return { ...request, path: request.body.branch ?? '' };");
    for (body, path) in [(json!({"branch": "/north"}), "/north"), (json!({}), "")] {
        assert_eq!(app.transform(&Request::json(&body)).await.unwrap().unwrap().path, path);
    }
}

#[tokio::test]
async fn null_cancels_and_headers_and_variables_carry_over() {
    let code = "export default (request) =>
        request.body.draft ? null : { ...request, headers: { ...request.headers, 'x-desk': process.env.DESK } };";
    let app = App::written("transform = 'app.js'\ntransform_env = { DESK = 'north' }", code);
    assert!(app.transform(&Request::json(&json!({"draft": true}))).await.unwrap().is_none());
    assert_eq!(app.transform(&Request::json(&json!({}))).await.unwrap().unwrap().headers["x-desk"], "north");
}

#[tokio::test]
async fn an_endpoint_gets_the_types_that_it_chose_or_else_all() {
    let (chosen, all) = (App::written("events = ['fine.raised', 'fine.paid']", ""), App::written("", ""));
    for (kind, is_chosen) in [("fine.paid", true), ("fine.waived", false)] {
        let request = Request::json(&json!({})).of_type(kind);
        assert_eq!([chosen.wants(&request).await, all.wants(&request).await], [is_chosen, true]);
    }
}

#[tokio::test]
async fn an_endpoint_with_channels_needs_one_in_common() {
    let app = App::written(r#"filter = 'body.channels.exists(c, c in ["north", "south"])'"#, "");
    for (body, is_wanted) in [
        (json!({"channels": ["annex", "south"]}), true),
        (json!({"channels": ["annex", "North"]}), false),
        (json!({"channels": []}), false),
        (json!({}), false),
    ] {
        assert_eq!(app.wants(&Request::json(&body)).await, is_wanted, "{body}");
    }
}
