//! Whether the processor works on a batch's messages side by side.

use anyhow::Result;

use crate::report::Target::AtMost;
use crate::report::{Report, Times};
use crate::rig::events::{ORDERED, PLAIN, SMALL, webhook};
use crate::rig::lambda::Invocation;
use crate::rig::programs::Programs;
use crate::rig::stack::{Inbox, Stack};

pub fn measure(programs: &Programs, report: &mut Report) -> Result<()> {
    for (source, kind) in [(PLAIN, "unordered"), (ORDERED, "ordered")] {
        report.heading(&format!("The processor, with {kind} events for a destination that takes 100 ms"));
        let (stack, mut webhooks) = (Stack::start(programs)?, (1..).map(|seed| webhook(source, SMALL, seed)));
        let (ingest, processor) = (stack.open(Inbox::Fetched, &webhook(source, SMALL, 0))?.0, stack.processor()?);
        let (mut one, mut ten) = (Times::default(), Times::default());
        for _ in 0..31 {
            for (count, times) in [(1, &mut one), (10, &mut ten)] {
                let batch: Vec<_> = webhooks.by_ref().take(count).collect();
                let invocations = stack.deliver(&ingest, &processor, &batch)?;
                times.push(invocations[count..].iter().map(Invocation::billed_time).sum());
            }
        }
        report.times("a batch of 1", &one);
        report.times("a batch of 10", &ten);
        report.figure(&format!("10 ÷ 1, {kind}"), ten.median() / one.median(), "×", AtMost(2.0, Some(1.2)));
    }
    Ok(())
}
