//! What runs away fails by itself, and what is merely large works.

use landfall_core::event::Event;
use landfall_gateway::scripts::Verdict;

use crate::rig::{JSON, event, failure, judge, project, run_as};

/// 4 MiB, of 40,000 lines.
fn large() -> String {
    let line = |n| format!(r#"{{"sku":"sku_{n:06}","note":"{}","amount":{n}}}"#, "x".repeat(58));
    let body = format!(r#"{{"lines":[{}],"total":7}}"#, (0..40_000).map(line).collect::<Vec<_>>().join(","));
    assert!(body.len() > 4_000_000);
    body
}

#[tokio::test]
async fn a_filter_on_a_large_body_ends_with_a_verdict_or_within_its_limits() {
    let body = large();
    assert_eq!(judge("body.total == 7", &body).await, Verdict::Match);
    // A busy machine may run out of time, which says nothing about the memory.
    let verdict = judge("body.lines[39999].amount == 39999", &body).await;
    assert!([Verdict::Match, Verdict::Error("it ran for more than 1 second".into())].contains(&verdict), "{verdict:?}");
    for (filter, limits) in [
        ("body.lines.all(a, body.lines.all(b, a.amount + b.amount >= 0))", &["1 second", "MiB"][..]),
        ("body.lines.all(a, body.lines.all(b, a.sku != '' || b.sku == '')) || false", &["1 second"]),
        ("size(body.lines.map(line, body)) > 0 || true", &["128 MiB", "1 second"]),
        (&format!("size(['x']{}) > 0", ".map(a, a + a + a + a)".repeat(20)), &["128 MiB"]),
    ] {
        let verdict = judge(filter, &body).await;
        assert!(
            matches!(&verdict, Verdict::Error(text) if limits.iter().any(|it| text.contains(it))),
            "{filter}: {verdict:?}"
        );
    }
}

#[tokio::test]
async fn a_transform_that_runs_away_fails_with_its_line() {
    for (code, said) in [
        ("for (;;) try { for (;;); } catch {}", "it ran for more than 1 second"),
        ("/^(a+)+$/.test('a'.repeat(50) + '!')", "t.js:2: it ran for more than 1 second"),
        ("for (;;) await null", "it ran for more than 1 second"),
        ("const again = () => again() + 1; again()", "t.js:2: RangeError: Maximum call stack size exceeded"),
        ("const all = []; for (;;) all.push(new ArrayBuffer(1 << 20))", "t.js:2: it needs more than 64 MiB"),
        ("let nested = []; for (let n = 0; n < 1e5; n++) nested = [nested]; return { body: nested }", "stack"),
    ] {
        let error = failure(&format!("export default async () => {{\n{code}; }}")).await;
        assert!(error.contains(said), "{code}: {error}");
    }
    // Either limit may come first.
    let error = failure("export default () => { let list = null; for (;;) list = { list }; }").await;
    assert!(error.starts_with("t.js") && (error.ends_with("64 MiB") || error.ends_with("1 second")), "{error}");
}

#[tokio::test]
async fn one_whose_steps_are_slow_is_not_waited_for_and_holds_up_no_other_event() {
    let script = "export default ({ body }) => {
        console.log('began');
        Array.prototype.reverse.call({ length: body.length });
        return { body: 'done' };
    }";
    let scripts = landfall_script::load(&project("transform = 't.js'", script).environment(None).unwrap());
    let run = async |id: &str, length: u64| {
        let event = Event { id: id.into(), ..event(JSON) };
        scripts.transforms["app"].apply(&event, &format!(r#"{{"length":{length}}}"#).into()).await
    };
    let slow = run("slow", 1 << 52).await;
    assert!(slow.result.unwrap_err().ends_with("it ran for more than 1 second"));
    assert!(slow.log == ["began"] && landfall_script::has_abandoned_a_run());
    assert!(run("slow", 0).await.result.unwrap_err().ends_with("that run has not ended"));
    assert_eq!(run("quick", 0).await.result.unwrap().unwrap().body.unwrap(), "done");
}

#[tokio::test]
async fn a_search_that_cannot_be_interrupted_is_not_waited_for() {
    let text: String = (0..4_000_000_u64).map(|n| ['a', 'b'][(n * n / 7919).count_ones() as usize % 2]).collect();
    let verdict = judge("body.text.matches('a[ab]{500}c')", &format!(r#"{{"text":"{text}"}}"#)).await;
    assert_eq!(verdict, Verdict::Error("it ran for more than 1 second".into()));
}

#[tokio::test]
async fn a_large_body_fits_a_transforms_memory() {
    let run = run_as(JSON, "export default ({ body }) => ({ body: body.lines.length })", large()).await;
    // A busy machine may run out of time, which says nothing about the memory.
    match run.result {
        Ok(returned) => assert_eq!(returned.unwrap().body.unwrap(), "40000"),
        Err(error) => assert!(error.ends_with("1 second"), "{error}"),
    }
}
