//! `landfall dev` and `send`.

use std::io::{Read, Write};
use std::net::TcpStream;

use crate::project::{Project, wait_for};
use crate::receiver::Receiver;

#[test]
fn with_no_configuration_an_event_is_accepted_processed_and_then_a_duplicate() {
    let project = Project::empty();
    let _dev = project.dev("");
    let sent = project.ok("send cleff --id evt_1 --repeat");
    let words: Vec<_> = sent.lines().map(|line| line.split(' ').next().unwrap()).collect();
    assert_eq!(words, ["accepted", "delivered", "duplicate"]);
    assert_eq!(project.json("payouts po_sample")[0]["status"], "disbursed");
    for source in ["cleanedweb", "cleversearch", "properly"] {
        assert_eq!(project.json(&format!("send {source}"))[0]["status"], "accepted");
    }
    let log = project.read("dev.log");
    assert!(log.contains("/webhooks/properly"), "{log}");
    assert!(log.contains("delivered  cleff payout.disbursed evt_1 → cleff-payouts"), "{log}");
}

#[test]
fn after_a_kill_the_attempt_in_flight_is_made_again_without_waiting_for_its_lease() {
    let receiver = Receiver::answering(None);
    let project = Project::delivering_to(&receiver.url, "timeout = '60s'");
    let dev = project.dev("");
    project.json("send cleff");
    wait_for("the first attempt", || receiver.bodies().pop());
    drop(dev);

    receiver.answer(200);
    let _dev = project.dev("");
    project.wait_for_events(1, "delivered");
    let ids = receiver.headers("webhook-id");
    assert_eq!(ids, [&*ids[0]; 2]);
}

#[test]
fn a_large_binary_body_is_forwarded_and_shown_intact() {
    let (project, receiver) = (Project::empty(), Receiver::answering(Some(200)));
    let body: Vec<u8> = std::iter::repeat_n(0..=255, 4096).flatten().collect();
    project.write("body", &body);
    let _dev = project.dev(&format!("--forward-to {}", receiver.url));
    project.ok("send properly --body body --id evt_1");
    assert!(wait_for("the delivery", || receiver.bodies().pop()) == body);
    assert!(project.run("events show properly evt_1 --raw", "").stdout == body);
}

#[test]
fn bad_requests_get_their_status_and_a_large_one_is_refused_unread() {
    let project = Project::empty();
    let dev = project.dev("");
    for (start, length, status, word) in [
        ("GET /healthz", 0, "200", "ok"),
        ("POST /webhooks/cleff?%zz", 0, "401", "signature_missing"),
        ("POST /webhooks/nobody", 0, "404", "unknown_source"),
        ("GET /webhooks/cleff", 0, "405", "method_not_allowed"),
        ("POST /webhooks/cleff", 1_u64 << 40, "413", "body_too_large"),
    ] {
        let (mut stream, mut answer) = (TcpStream::connect(&dev.address).unwrap(), String::new());
        write!(stream, "{start} HTTP/1.1\r\nhost: a\r\nconnection: close\r\ncontent-length: {length}\r\n\r\n").unwrap();
        stream.read_to_string(&mut answer).unwrap();
        assert!(answer.starts_with(&format!("HTTP/1.1 {status}")) && answer.contains(word), "{answer}");
    }
    assert!(project.json("events list").is_empty());
}

#[test]
fn a_senders_text_cannot_drive_the_terminal() {
    let project = Project::empty();
    project.write("body", r#"{"id":"evt_1","type":"a\u001b[2J\nforged line"}"#);
    let _dev = project.dev("");
    let sent = project.ok("send cleversearch --body body");
    for text in [sent, project.ok("events list"), project.ok("events show cleversearch evt_1"), project.read("dev.log")]
    {
        assert!(text.contains(r"a\u{1b}[2J\nforged line") && !text.contains('\u{1b}'), "{text}");
    }
}

#[test]
fn two_gateways_cannot_share_a_data_folder() {
    let project = Project::empty();
    let _dev = project.dev("");
    assert!(project.error("dev --listen 127.0.0.1:0").contains("another landfall dev"));
}

#[test]
fn a_sample_sent_to_a_url_without_its_path_is_told_the_path() {
    let project = Project::delivering_to("http://127.0.0.1:1/", "");
    let dev = project.dev("");
    let error = project.error(&format!("send cleff --to http://{}", dev.address));
    assert!(error.contains("The URL has no path; add /webhooks/cleff"), "{error}");
    let error = project.error(&format!("send cleff --to http://{}/webhooks/other", dev.address));
    assert!(error.contains("If the source is new"), "{error}");
}

#[test]
fn an_address_that_is_not_allowed_is_refused_unread_whatever_its_headers_claim() {
    let project = Project::delivering_to(
        "http://127.0.0.1:1/",
        "[sources.near]\nprovider = 'cleff'\nallow_from = ['127.0.0.0/8']",
    );
    project.write(
        "landfall.toml",
        project.read("landfall.toml").replacen("'cleff'", "'cleff'\nallow_from = ['192.0.2.7']", 1),
    );
    let dev = project.dev("");
    let (mut stream, mut answer) = (TcpStream::connect(&dev.address).unwrap(), String::new());
    let claims = "x-forwarded-for: 192.0.2.7\r\nforwarded: for=192.0.2.7\r\nx-real-ip: 192.0.2.7";
    write!(
        stream,
        "POST /webhooks/cleff HTTP/1.1\r\nhost: a\r\nconnection: close\r\n{claims}\r\ncontent-length: 99\r\n\r\n"
    )
    .unwrap();
    stream.read_to_string(&mut answer).unwrap();
    assert!(answer.starts_with("HTTP/1.1 403") && answer.contains("address_not_allowed"), "{answer}");
    assert!(project.json("events list").is_empty());
    assert_eq!(project.json("send near")[0]["status"], "accepted");
}
