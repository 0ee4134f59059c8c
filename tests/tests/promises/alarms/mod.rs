//! Each alarm of the template fires under its fault, on the lines that the functions write, and none in a healthy run.

mod cloudwatch;

use std::collections::BTreeSet;

use http::Method;
use landfall_aws::EmbeddedMetrics;
use landfall_config::{Project, SecretName};
use landfall_deploy::plan::storage::MAX_RECEIVES;
use landfall_gateway::ports::Clock;
use landfall_providers::Secret;
use landfall_tests::attempts::Reaction;
use landfall_tests::faults::{Fault, Service};
use landfall_tests::sender::payout_event;
use landfall_tests::{MINUTE, SECOND};
use serde_json::Value;
use tokio::time::sleep;

use crate::rig::{Rig, http};
use cloudwatch::{CloudWatch, STACK};

const WELL_FOR: u8 = 20;
const FAULTY_FOR: u8 = 25;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Trouble {
    None,
    TableDown,
    TableAndBucketDown,
    Scanner,
    WrongSecret,
    Silence,
    NewAddress,
    OtherContent,
    DestinationFails,
    DestinationGone,
    OneEventFails,
    MessagesLost,
    RecordsUnreadable,
    SweeperStopped,
    /// Only Lambda sees these two, so the test writes its metric for it.
    Throttled,
    Crashed,
}

/// Each fault, and all the alarms that it fires.
const CASES: [(Trouble, &[&str]); 16] = [
    (Trouble::None, &[]),
    (Trouble::TableDown, &["spilled", "sweeper-not-running"]),
    (Trouble::TableAndBucketDown, &["answer-success-rate", "signed-request-refused", "sweeper-not-running"]),
    (Trouble::Scanner, &["signature-failures"]),
    (Trouble::WrongSecret, &["signatures-failing", "source-silent"]),
    (Trouble::Silence, &["source-silent"]),
    (Trouble::NewAddress, &["address-refused", "source-silent"]),
    (Trouble::OtherContent, &["conflicts"]),
    (
        Trouble::DestinationFails,
        &[
            "delivery-success-rate",
            "destination-needs-attention",
            "entity-blocked",
            "failed-deliveries",
            "oldest-pending",
        ],
    ),
    (Trouble::DestinationGone, &["destination-needs-attention", "oldest-pending"]),
    (Trouble::OneEventFails, &["entity-blocked", "failed-deliveries", "oldest-pending"]),
    (Trouble::MessagesLost, &["delivery-latency"]),
    (Trouble::RecordsUnreadable, &["dead-letters", "sweeper-not-running"]),
    (Trouble::SweeperStopped, &["sweeper-not-running"]),
    (Trouble::Throttled, &["lambda-throttles"]),
    (Trouble::Crashed, &["lambda-errors"]),
];

fn settings() -> String {
    let source = "expect_every = '10m'\nallow_from = ['192.0.2.0/24']\n[stack]\nmax_pending_age = '10m'\n";
    source.to_owned() + &http("app", "in_order = true\nretry = ['5s']")
}

fn resources() -> Value {
    let project = Project::parse(&format!("[sources.cleff]\nprovider = 'cleff'\n{}", settings())).unwrap();
    landfall_deploy::sam::build(&project.to_plan().unwrap()).unwrap()["Resources"].take()
}

struct Run {
    rig: Rig,
    cloudwatch: CloudWatch,
}

impl Run {
    fn begin(&self, trouble: Trouble) {
        let Rig { world, .. } = &self.rig;
        match trouble {
            Trouble::TableDown => self.rig.fail(usize::MAX, Fault::Throttled, |call| call.service == Service::Table),
            Trouble::TableAndBucketDown => {
                self.rig
                    .fail(usize::MAX, Fault::Refused, |call| matches!(call.service, Service::Table | Service::Bucket));
            }
            Trouble::RecordsUnreadable => {
                self.rig.fail(usize::MAX, Fault::Denied, |call| {
                    call.operation == "GetItem" && call.request.contains("event#")
                });
            }
            Trouble::WrongSecret => {
                _ = world.state().secrets.insert(SecretName::Source("cleff".into()), Secret::new("x"))
            }
            Trouble::DestinationFails => world.on_send(|_| Reaction::status(500)),
            Trouble::DestinationGone => world.on_send(|_| Reaction::status(410)),
            Trouble::OneEventFails => {
                world.on_send(|sent| {
                    Reaction::status(if sent.event_id == format!("evt_{WELL_FOR}_0") { 500 } else { 200 })
                });
            }
            _ => {}
        }
    }

    /// Two events, and then a sweep. The first is of a payout that has one in every minute.
    async fn minute(&mut self, minute: u8, trouble: Trouble) {
        for number in (0..2).filter(|_| trouble != Trouble::Silence) {
            let payout = format!("po_{}", number * minute);
            self.send(payout_event(&format!("evt_{minute}_{number}"), &payout, (minute, number)), trouble).await;
        }
        let (rig, now) = (&self.rig, self.rig.world.now());
        match trouble {
            Trouble::Scanner => {
                (_, _, _, _, _) = tokio::join!(self.scan(), self.scan(), self.scan(), self.scan(), self.scan())
            }
            Trouble::OtherContent => self.send(payout_event("evt_0_0", "another", (0, 0)), trouble).await,
            Trouble::Throttled => {
                self.cloudwatch.put(["AWS/Lambda", "Throttles", "FunctionName", "SourceCleffFunction"], now, 1.0)
            }
            Trouble::Crashed => {
                self.cloudwatch.put(["AWS/Lambda", "Errors", "FunctionName", "ProcessorFunction"], now, 1.0)
            }
            Trouble::RecordsUnreadable => {
                // As SQS does, it gives a message up after so many failures.
                let (batch, processor, mut failures) = (rig.world.next_batch().await, rig.dispatcher(), 0);
                while failures < MAX_RECEIVES && processor.process(&batch).await.iter().any(Result::is_err) {
                    failures += 1;
                }
                let series = ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "DeadLetterQueue"];
                self.cloudwatch.put(series, now, (failures / MAX_RECEIVES).into());
            }
            _ => {}
        }
        // Just too early for these events.
        self.rig.process_for(29 * SECOND).await;
        if trouble != Trouble::SweeperStopped {
            self.rig.gateway.sweeper.run().await;
        }
        self.rig.process_for(30 * SECOND).await;
        sleep(SECOND).await;
    }

    async fn scan(&self) {
        self.rig.receive("cleff", &self.rig.unsigned("{}", &[])).await;
    }

    async fn send(&self, event: Value, trouble: Trouble) {
        let ingest = &self.rig.gateway.ingest;
        let address = if trouble == Trouble::NewAddress { [198, 51, 100, 1] } else { [192, 0, 2, 1] };
        if ingest.admit("cleff", &Method::POST, Some(address.into())).is_ok() {
            let answer = ingest.receive("cleff", &self.rig.request("cleff", event.to_string())).await;
            if trouble != Trouble::MessagesLost {
                ingest.enqueue(&answer.wakeups).await;
            }
        }
    }
}

async fn fired(trouble: Trouble) -> BTreeSet<String> {
    let mut run = Run { rig: Rig::serving("cleff", &settings()), cloudwatch: CloudWatch::default() };
    // A new stack's alarms may fire once, before there is any data.
    let start = run.rig.world.now() + 2 * MINUTE;
    for minute in 0..WELL_FOR + FAULTY_FOR {
        if minute == WELL_FOR {
            run.begin(trouble);
        }
        run.minute(minute, if minute < WELL_FOR { Trouble::None } else { trouble }).await;
    }
    let (meter, end) = (EmbeddedMetrics { stack: STACK.into() }, run.rig.world.now());
    for it in &run.rig.world.state().measurements {
        run.cloudwatch.read(&meter.line(it.source.as_deref(), &it.readings, it.at));
    }
    run.cloudwatch.fired(&resources(), start, end)
}

fn check(cases: &[(Trouble, &[&str])]) {
    let wrong = cases.iter().filter_map(|(trouble, expected)| {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build().unwrap();
        let fired = runtime.block_on(fired(*trouble));
        (!fired.iter().eq(*expected)).then(|| format!("{trouble:?} fires {fired:?}"))
    });
    assert_eq!(Vec::from_iter(wrong), [""; 0]);
}

#[test]
fn no_alarm_fires_in_a_healthy_run_and_a_fault_in_receiving_fires_its_own() {
    check(&CASES[..8]);
}

#[test]
fn a_fault_in_delivering_fires_its_own() {
    check(&CASES[8..]);
}

#[test]
fn every_alarm_has_a_fault_that_fires_it() {
    let all: BTreeSet<_> = cloudwatch::alarms(&resources()).map(cloudwatch::runbook).collect();
    assert_eq!(all, CASES.iter().flat_map(|(_, fired)| *fired).map(ToString::to_string).collect());
}
