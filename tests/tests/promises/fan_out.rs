//! What an event's destinations cost each other.

use std::time::Duration;

use landfall_core::delivery::{Lane, State};
use landfall_gateway::ports::Clock;
use landfall_tests::attempts::Reaction;
use landfall_tests::sender::usual_event;
use landfall_tests::{MINUTE, SECOND};
use tokio::time::{sleep, timeout};

use crate::rig::{Rig, http};

/// How often the record is written after its put, when so many destinations answer `apart`.
async fn rewrites(destinations: u32, apart: Duration) -> usize {
    let rig =
        Rig::new(&String::from_iter((0..destinations).map(|number| http(&format!("d{number}"), "order = false"))));
    rig.world.on_send(move |sent| Reaction::status(200).after(apart * sent.destination[1..].parse().unwrap()));
    rig.accept_json(usual_event("evt_1")).await;
    rig.process_for(20 * SECOND).await;
    assert_eq!((rig.state("evt_1").await, rig.sent().len()), (State::Delivered, destinations as usize));
    rig.count_calls(|call| call.request.contains(r#""body":"#)) - 1
}

#[tokio::test(start_paused = true)]
async fn twenty_destinations_share_their_writes() {
    assert_eq!(rewrites(1, Duration::ZERO).await, 1);
    assert_eq!(rewrites(20, SECOND / 200).await, 2);
    assert_eq!(rewrites(20, SECOND / 20).await, 5);
}

#[tokio::test(start_paused = true)]
async fn a_destination_that_hangs_delays_another_by_under_a_second_with_one_processor() {
    let rig = Rig::new(&(http("hung", "") + &http("well", "")));
    rig.world
        .on_send(|sent| Reaction::status(200).after(if sent.destination == "hung" { MINUTE } else { SECOND / 50 }));
    let (processor, mut received) = (rig.dispatcher(), Vec::new());
    let lambda = async {
        loop {
            let mut batch = rig.world.next_batch().await;
            // The slow lane has processors of its own.
            batch.retain(|message| message.lane == Lane::Fast);
            processor.process_and_poll(&batch, &FastLane(&rig)).await;
        }
    };
    let provider = async {
        for number in 0..100 {
            received.push(rig.world.now());
            rig.accept_json(usual_event(&format!("evt_{number}"))).await;
            sleep(SECOND / 5).await;
        }
    };
    _ = tokio::join!(timeout(25 * SECOND, lambda), provider);

    let well: Vec<_> = rig.sent().into_iter().filter(|sent| sent.destination == "well").collect();
    let delay = |sent: &landfall_tests::attempts::Sent| {
        sent.at.unwrap().since(received[sent.event_id["evt_".len()..].parse::<usize>().unwrap()])
    };
    assert_eq!(well.len(), 100);
    assert!(well.iter().map(delay).max().unwrap() < SECOND);
}

struct FastLane<'a>(&'a Rig);

#[async_trait::async_trait]
impl landfall_gateway::ports::Inbox for FastLane<'_> {
    async fn take(&self) -> anyhow::Result<Vec<(landfall_gateway::ports::Message, String)>> {
        let mut batch = self.0.world.take().await?;
        batch.retain(|(message, _)| message.lane == Lane::Fast);
        Ok(batch)
    }

    async fn delete(&self, _: Vec<String>) -> anyhow::Result<()> {
        Ok(())
    }
}
