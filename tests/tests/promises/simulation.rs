//! The quick set of seeds. `simulate` runs more.

use landfall_tests::simulation::{run, run_all};
use landfall_tests::world::Backend;

#[test]
fn the_promises_hold_through_every_kind_of_fault() {
    let tally = run_all(0..60, |seed| run(Backend::Memory, seed)).unwrap();
    for kind in [
        "calls refused",
        "replies lost",
        "calls that landed late",
        "stale index reads",
        "transaction conflicts",
        "transactions seen item by item",
        "stalls",
        "messages lost",
        "messages repeated",
        "messages reordered",
        "crashes",
        "destination faults",
        "duplicates",
        "calls in an outage",
        "events spilled",
        "spills left to the sweeper",
        "events recovered",
        "fetched events known",
        "pauses",
        "resumes",
        "replays",
        "waits cut short",
        "deliveries given up",
        "endings dismissed",
        "attempts spared",
        "order queues drained",
        "sends in strict order",
        "sends after settling",
        "deliveries parked",
        "fronts dismissed",
        "fronts replayed",
        "configuration changes",
        "records expired",
        "endings after an expired lease",
        "endings failed",
        "endings superseded",
        "endings skipped",
        "writes cut off",
        "writes that came slowly",
        "writes that came too late",
        "events counted once",
        "events erased",
        "jobs done",
        "jobs left to the sweeper",
    ] {
        assert!(tally.contains_key(kind), "no {kind} in {tally:?}");
    }
}

#[test]
fn they_hold_through_the_real_client_too() {
    assert!(run_all(0..12, |seed| run(Backend::Dynoxide, seed)).unwrap().contains_key("jobs done"));
}

#[test]
fn a_seed_repeats_exactly() {
    for backend in [Backend::Memory, Backend::Dynoxide] {
        assert_eq!(run(backend, 7).unwrap(), run(backend, 7).unwrap());
    }
}
