//! Erasing one event. Many are erased by a [job](crate::jobs).

use landfall_core::record::Record;
use landfall_gateway::jobs::Task;
use landfall_gateway::ops::Filter;

use crate::views::Affected;
use crate::{Result, Session, audit};

/// Erases `record`, and names the deliveries that this stops. To repeat it finishes one that was cut short.
pub async fn one(session: &Session, record: Record, dry_run: bool) -> Result<Affected> {
    session.require_operator()?;
    let choice = Task::Erase.choose(&session.ops, &Filter::default(), record).await?;
    let event = choice.record.event.clone();
    if !dry_run {
        audit::record_event(session, "erase", &event, &[]).await?;
        session.ops.erase(choice.record).await?;
        session.ops.remove_copies([(event.source.clone(), event.id.clone())].into()).await?;
        session.ops.compact().await?;
    }
    Ok(Affected::new(event, choice.destinations, dry_run))
}
