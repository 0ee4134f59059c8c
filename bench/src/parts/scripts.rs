//! What a filter and a transform add to a delivery. The processors take turns, and differ only in those.

use std::time::Duration;

use anyhow::Result;

use crate::report::Target::AtMost;
use crate::report::{Report, Times};
use crate::rig::events::{PLAIN, SMALL, webhook};
use crate::rig::programs::Programs;
use crate::rig::stack::{Inbox, Stack};

const WARM_UP: usize = 20;
const FILTER: &str =
    r#"event.type == "payout.disbursed" && body.data.amount_due >= 100 && body.data.currency in ["usd", "eur"]"#;
/// It returns the whole body with a change, so all of that is parsed and written.
const TRANSFORM: &str = "export default (request) => {
  const { data } = request.body;
  const summary = `Invoice ${data.number}: ${data.lines.length} lines, ${(data.amount_due / 100).toFixed(2)}`;
  return { ...request, headers: { ...request.headers, 'x-customer': data.customer }, body: { ...request.body, summary } };
};";

pub fn measure(programs: &Programs, report: &mut Report) -> Result<()> {
    report.heading("The processor, with one 2 KB event for a destination that answers at once");
    let (stack, mut webhooks) =
        (Stack::start_with(programs, Duration::ZERO, "")?, (1..).map(|seed| webhook(PLAIN, SMALL, seed)));
    let (ingest, _) = stack.open(Inbox::Fetched, &webhook(PLAIN, SMALL, 0))?;
    let (filter, transform) =
        (format!("filter = '{FILTER}'"), format!("transform = {:?}", stack.write("summary.js", TRANSFORM)?));
    let mut contenders = Vec::new();
    for (name, settings) in [("with neither", ""), ("with a filter", &filter), ("with a transform", &transform)] {
        contenders.push((name, stack.processor_with(settings)?, Times::default()));
    }
    for round in 0..WARM_UP + 1000 {
        for (_, processor, times) in &mut contenders {
            let invocations = stack.deliver(&ingest, processor, &Vec::from_iter(webhooks.next()))?;
            invocations
                .last()
                .filter(|_| round >= WARM_UP)
                .into_iter()
                .for_each(|batch| times.push(batch.billed_time()));
        }
    }
    contenders.iter().for_each(|(name, _, times)| report.times(name, times));
    let added = |index: usize| contenders[index].2.median() - contenders[0].2.median();
    report.figure("a filter adds", added(1), " ms", AtMost(0.1, None));
    report.figure("a transform adds", added(2), " ms", AtMost(1.0, None));
    Ok(())
}
