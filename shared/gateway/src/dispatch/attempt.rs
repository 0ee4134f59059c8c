//! One attempt, from its admission to the record of how it went.

use std::pin::pin;
use std::time::Duration;

use anyhow::{Context, Result};
use aws_sdk_dynamodb::types::TransactWriteItem;
use futures_util::future::join;
use landfall_core::Time;
use landfall_core::delivery::{Delivery, Lane};
use landfall_core::record::Body;
use landfall_core::report::{Report, SLOW_ATTEMPT};
use landfall_core::step::Input;
use tokio::time::timeout;

use super::admission::{Admission, Halt};
use super::delivery_task::DeliveryTask;
use super::permit::Permit;
use super::preparation::Prepared;
use crate::sinks::{NotSent, Outgoing, Receipt, Reshaped, failure};
use crate::store::port::{ItemWrite, TransactionRefused};
use crate::watermark::Watermark;

/// An attempt on the fast lane that takes this long has stalled: it may hang, and other destinations must not wait for it.
const STALL: Duration = Duration::from_millis(500);

/// What a look at a delivery has come to.
#[derive(Clone, Copy)]
pub(super) enum Progress {
    /// It waits, or another worker has it.
    Unmoved,
    /// It has left the front of its order queue, and the next may go.
    Moved,
}

/// Takes the delivery as far as it can go now.
pub(super) async fn advance(task: &DeliveryTask<'_>) -> Result<Progress> {
    let mut admission = Admission::new(task);
    let (mut permit, prepared) = match admission.pass().await {
        Ok(admitted) => admitted,
        Err(Halt::Step(input @ (Input::LeaseLapsed | Input::Supersede))) => {
            return task.step(input).await.map(|()| Progress::Moved);
        }
        Err(Halt::Step(input)) => return task.step(input).await.map(|()| Progress::Unmoved),
        Err(Halt::Idle) => return Ok(Progress::Unmoved),
        Err(Halt::Error(error)) => return Err(error),
    };
    let result = attempt(task, &permit, prepared).await;
    result.and(permit.free().await).map(|()| Progress::Moved)
}

async fn attempt(task: &DeliveryTask<'_>, permit: &Permit<'_>, prepared: Prepared) -> Result<()> {
    let token = &permit.lease.token;
    task.parent.claim(task.name, &permit.lease, permit.is_stale()).await?;
    let Some(delivery) = task.delivery().await.filter(|delivery| delivery.is_leased_by(token)) else { return Ok(()) };

    let (reshaped, log) = match prepared {
        Prepared::AsReceived => (None, Vec::new()),
        Prepared::Reshaped(reshaped, log) => (Some(reshaped), log),
        Prepared::Ended(report) => return task.step(Input::Finish { token: token.clone(), report }).await,
    };
    let started = task.now();
    let (sent, ended) =
        watched(task, task.parent.writes.during(send(task, &delivery, permit, reshaped.as_deref()))).await;
    let took = ended.since(started);
    let complete = |mut report: Report| {
        report.outcome.log.clone_from(&log);
        report.took(took)
    };

    let report = complete(match sent {
        Ok(Receipt { report, writes }) if writes.is_empty() => report,
        Ok(Receipt { mut report, writes }) if task.parent.event.is_probe() => {
            report.outcome.response = Some(format!("writes: {}, which a test does not commit", writes.len()));
            report
        }
        Ok(Receipt { report, writes }) => match commit(task, permit, complete(report), writes).await {
            Ok(()) => return Ok(()),
            // If the commit landed after all, the lease is gone and this is not recorded.
            Err(error) => failure(&error),
        },
        Err(error) => failure(&error),
    });
    task.note_lane(report.lane());
    task.step(Input::Finish { token: token.clone(), report }).await
}

/// Runs `attempt`, and sees to it that one which takes long holds nothing up and shows in its record. Gives its end too.
async fn watched<T>(task: &DeliveryTask<'_>, attempt: impl Future<Output = T>) -> (T, Time) {
    let mut attempt = pin!(async { (attempt.await, task.now()) });
    if let Ok(ended) = timeout(STALL, &mut attempt).await {
        return ended;
    }
    if task.parent.lane.is_fast() && task.worker.config.destinations.len() > 1 {
        task.note_lane(Lane::Slow);
        task.parent.stalled.notify_one();
    }
    if let Ok(ended) = timeout(SLOW_ATTEMPT - STALL, &mut attempt).await {
        return ended;
    }
    // If this fails, the claim is stored with its result.
    join(attempt, Box::pin(task.parent.save_claims())).await.0
}

async fn send(
    task: &DeliveryTask<'_>,
    delivery: &Delivery,
    permit: &Permit<'_>,
    reshaped: Option<&Reshaped>,
) -> Result<Receipt> {
    let (DeliveryTask { worker, parent, destination, name, .. }, lease_end) = (task, permit.lease.until);
    let sink = worker.sinks.get(*name).context("this build cannot send to a destination of this type")?;
    let body = timeout(lease_end.since(task.now()), parent.body()).await.context("cannot read the body");
    let outgoing = Outgoing {
        event: &parent.event,
        body: body.flatten().context(NotSent)?,
        object: if let Body::Object(key) = &parent.stored_body { Some((worker.blobs.location(), key)) } else { None },
        destination: name,
        webhook_id: delivery.webhook_id(&parent.key, name),
        cycle: delivery.cycle,
        retry_count: delivery.tries - 1,
        max_retries: if parent.event.is_probe() { 0 } else { destination.retry.len() },
        stale: permit.is_stale(),
        reshaped: None,
        max_envelope: destination.sink.max_envelope(),
        timeout: destination.timeout,
        lease_end,
        clock: &**worker.store.clock(),
    };
    match reshaped {
        Some(reshaped) => sink.send(&outgoing.reshaped(reshaped)).await,
        None => sink.send(&outgoing).await,
    }
}

/// Ends the attempt in one transaction with a sink's `writes`, which fails if another worker has taken the entity.
async fn commit(
    task: &DeliveryTask<'_>,
    permit: &Permit<'_>,
    report: Report,
    writes: Vec<TransactWriteItem>,
) -> Result<()> {
    let mut writes: Vec<_> = writes.into_iter().map(|write| ItemWrite::Owners(write.into())).collect();
    writes.extend(permit.watermark.as_ref().map(Watermark::freeing).transpose()?);
    let finish = Input::Finish { token: permit.lease.token.clone(), report };
    let committed = task.parent.step(task.name, finish, &writes).await;
    // Only a refusal is the fault of the writes.
    committed.map_err(|error| if error.is::<TransactionRefused>() { error } else { error.context(NotSent) })
}
