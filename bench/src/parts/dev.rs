//! How soon `landfall dev` answers and delivers, when it has nothing else to do.

use std::fs;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::report::Target::AtMost;
use crate::report::{Report, Times};
use crate::rig::destination::Arrival;
use crate::rig::dev::{Dev, Project};
use crate::rig::events::{PLAIN, SMALL, webhook};
use crate::rig::http::Message;
use crate::rig::programs::Programs;

/// Lets one delivery be recorded before the next event comes.
const PAUSE: Duration = Duration::from_millis(20);

pub fn measure(programs: &Programs, report: &mut Report) -> Result<()> {
    report.heading("landfall dev, one event at a time");
    let project = Project::new(programs)?;
    let dev = project.dev()?;
    let (mut connection, mut answers, mut deliveries) = (dev.connect()?, Times::default(), Times::default());
    for webhook in (0..500).map(|seed| webhook(PLAIN, SMALL, seed)) {
        let (request, start) = (webhook.request().to_bytes(), Instant::now());
        let answer = connection.exchange(&request)?;
        answers.push(start.elapsed());
        webhook.check(&answer.body)?;
        let Arrival { id, at, .. } = project.destination.next()?;
        ensure!(id == webhook.id, "{id} was delivered in place of {}", webhook.id);
        deliveries.push(at - start);
        sleep(PAUSE);
    }
    report.times("to the answer", &answers);
    report.times("to the destination", &deliveries);
    report.figure("delivery ÷ answer", deliveries.median() / answers.median(), "×", AtMost(10.0, Some(3.0)));
    report.line("the answer to a SendGrid batch of 1,000", &format!("{:.2?}", large_batch(&project, &dev)?));
    Ok(())
}

fn large_batch(project: &Project, dev: &Dev) -> Result<Duration> {
    let event = |id| json!({"sg_event_id": id, "email": "zoe@example.com", "event": "delivered", "response": "250 OK ".repeat(40)});
    let batch = (0..1000).map(|number| event(format!("sg_{number}"))).collect::<Value>().to_string();
    fs::write(project.folder.path().join("batch"), &batch)?;
    project.landfall("send sendgrid --body batch --save signed.json").output()?;
    let signed = fs::read(project.folder.path().join("signed.json")).context("the batch was not signed")?;
    let mut request = Message::new("POST /webhooks/sendgrid HTTP/1.1", &[], batch);
    request.headers = serde_json::from_value(serde_json::from_slice::<Value>(&signed)?["headers"].take())?;
    request.headers.remove("content-length");

    let (mut connection, start) = (dev.connect()?, Instant::now());
    let (answer, time) = (connection.exchange(&request.to_bytes())?, start.elapsed());
    let answer: Value = serde_json::from_slice(&answer.body)?;
    ensure!(answer["accepted"] == 1000, "the batch got {answer}");
    Ok(time)
}
