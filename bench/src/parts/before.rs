//! Whether ingest has become slower or larger than an earlier build's. The two take turns.

use anyhow::Result;

use crate::report::Target::AtMost;
use crate::report::{Report, Times};
use crate::rig::events::{PLAIN, SMALL, webhook};
use crate::rig::programs::Programs;
use crate::rig::stack::{Inbox, Stack};

const INBOXES: [Inbox; 2] = [Inbox::Before, Inbox::Fetched];
const STARTS: usize = 101;
const ANSWERS_EACH: usize = 10;

pub fn measure(programs: &Programs, report: &mut Report) -> Result<()> {
    report.heading("Ingest, against an earlier build's");
    if programs.before.is_none() {
        report.line("not measured", "give --before the folder of that build's binaries");
        return Ok(());
    }
    let (stack, mut seeds) = (Stack::start(programs)?, 0..);
    let mut next = || webhook(PLAIN, SMALL, seeds.next().unwrap_or_default());
    let ([mut starts, mut answers], mut memory) = ([(); 2].map(|()| INBOXES.map(|_| Times::default())), [0.0; 2]);
    for turn in (0..INBOXES.len()).cycle().take(STARTS * INBOXES.len()) {
        let (function, first) = stack.open(INBOXES[turn], &next())?;
        starts[turn].push(first.answered - function.started);
        for _ in 0..ANSWERS_EACH {
            answers[turn].push(stack.send(&function, &next())?.answer_time());
        }
        // It varies a little with where the system puts the program.
        memory[turn] += function.process.peak_memory()? / STARTS as f64;
    }
    for (name, unit, [before, now]) in [
        ("warm answer", "ms", answers.map(|times| times.median())),
        ("start to first answer", "ms", starts.map(|times| times.median())),
        ("peak memory", "MB", memory),
    ] {
        report.line(name, &format!("{now:.2} {unit}, and before {before:.2} {unit}"));
        report.figure(&format!("{name}: change"), (now / before - 1.0) * 100.0, "%", AtMost(3.0, None));
    }
    Ok(())
}
