"""The console, as its user sees it."""

import json
import os
import subprocess

import pytest
import scene
from playwright.sync_api import expect
from standardwebhooks import Webhook

MARKUP = "\"'><img src=x onerror=alert(1)><script>document.title='pwned'</script></pre>$(touch pwned)`id`\\'"


def payout(event_id, kind="payout.disbursed", entity="po_1", day=1):
    occurred = f"2026-05-{day:02}T00:00:00Z"
    return json.dumps({"id": event_id, "type": kind, "occurred_at": occurred, "data": {"payout_id": entity}})


def test_an_event_is_sent_fails_is_opened_replayed_and_delivered(page, project, url):
    project.service.answer = (500, "the ledger is locked")
    page.goto(url)
    expect(page.get_by_text("landfall send cleff")).to_be_visible()
    page.get_by_role("link", name="Events").click()
    project.run("send", "cleff", "--id", "evt_1")
    expect(page.locator("tbody tr .badge")).to_have_text("failed")

    page.keyboard.press("j")
    page.keyboard.press("Enter")
    expect(page.locator(".timeline li")).to_contain_text(["HTTP 500", "the ledger is locked"])
    project.service.answer = (200, "booked")
    page.get_by_role("button", name="Replay").click()
    expect(page.locator("#state")).to_have_text("delivered")
    expect(page.locator(".timeline li").first).to_contain_text("booked")
    assert len(project.service.requests) == 3


def test_a_conflict_is_found_from_the_overview_and_promoted(page, project, url):
    for kind in ["transfer.settled", MARKUP]:
        project.send(json.dumps({"id": "tr_1", "type": kind}))
    page.goto(url)
    page.get_by_role("link", name="See the conflicts").click()
    page.get_by_role("link", name=MARKUP).click()
    page.get_by_role("link", name="See that event").click()
    expect(page.locator("#conflicts .badge")).to_have_text("conflict")
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Promote").click()
    expect(page.locator("#conflicts .badge")).to_have_text("delivered")
    assert len(project.service.requests) == 2


@pytest.mark.parametrize("tail", ["", "\x1b[2J\x03\u202e é\t\r\n"])
def test_a_payload_full_of_markup_stays_text_in_pages_and_in_the_copied_command(page, project, url, tail):
    project.service.answer = (500, MARKUP)
    event = json.dumps({"id": MARKUP, "type": MARKUP, "occurred_at": MARKUP, MARKUP: MARKUP})
    body = event[:-1] + ', "n": [1.10, 12345678901234567890, 1e400]}' + tail
    project.send(body)
    project.run("send", "github", "--to", f"{url}/webhooks/{MARKUP}", status=1)
    page.goto(f"{url}/refused")
    expect(page.locator(".refusal")).to_contain_text("unknown_source")
    page.get_by_role("searchbox", name="Look up").fill(MARKUP)
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text(MARKUP)
    expect(page.locator(".response").first).to_have_text(MARKUP)
    if not tail:
        expect(page.locator(".pretty")).to_contain_text("[ 1.10, 12345678901234567890, 1e400 ]")
        page.get_by_text("Raw", exact=True).click()
        assert page.locator(".raw").inner_text() == body
    expect(page.locator("#state")).to_have_text("failed")

    page.get_by_role("link", name="Copy as curl").click()
    expect(page.get_by_role("link", name="Copied")).to_be_visible()
    command = page.evaluate("navigator.clipboard.readText()")
    assert command.isascii() and command.replace("\n", "").isprintable()
    variables = os.environ | {"URL": project.service.url, "no_proxy": "*"}
    subprocess.run(["sh", "-c", command], cwd=project.folder, env=variables, check=True, capture_output=True)
    headers, sent = project.service.requests[-1]
    assert (sent.decode(), headers["landfall-event-id"]) == (body, MARKUP) and len(project.service.requests) == 3
    Webhook(project.run("destinations", "secret", "forward").strip()).verify(sent, headers, json_parse=False)
    assert not (project.folder / "pwned").exists()

    of_event = [page.url + rest for rest in ["", "/try?destination=app", f"/try?destination={MARKUP}"]]
    others = [url + rest for rest in ["/", "/send", f"/events?q={MARKUP}", f"/replay?source={MARKUP}"]]
    others += [f"{url}/entities", f"{url}/entities?destination={MARKUP}", f"{url}/refused", f"{url}/destinations/app"]
    project.run("events", "dismiss", "cleff", MARKUP)
    project.run("replay", "cleff", MARKUP)
    scene.wait_for(project, "failed", 1)
    project.run("events", "dismiss", "--state", "failed", "--yes")
    job = json.loads(project.run("jobs", "list", "--json"))["id"]
    others += [f"{url}/audit", f"{url}/jobs/{job}", f"{url}/events?value={MARKUP}", f"{url}/erase?type={MARKUP}"]
    for path in of_event + others:
        page.goto(path)
        assert page.locator("main img, main script").count() == 0 and "url-token" not in page.content()


def test_filters_live_in_the_url_and_a_replay_takes_only_what_it_counted(page, project, url):
    project.service.answer = (500, "")
    for event_id, entity in [("a", "po_Needle"), ("b", "po_needle_2"), ("c", "po_other")]:
        project.send(payout(event_id, entity=entity))
    page.goto(f"{url}/events?state=failed")
    expect(page.locator("tbody tr")).to_have_count(3)
    page.get_by_label("Body contains").fill("needle")
    page.keyboard.press("Enter")
    expect(page.locator("td.id")).to_have_text(["b", "a"])
    assert page.url == f"{url}/events?state=failed&q=needle"
    expect(page.get_by_label("Since")).to_have_value("24h")

    page.get_by_role("link", name="Replay all").click()
    expect(page.locator("h1")).to_have_text("Replay 2 events?")
    project.send(payout("late", entity="po_needle_3"))
    watcher = page.context.new_page()
    watcher.goto(f"{url}/events?state=failed")
    expect(watcher.locator("tbody tr")).to_have_count(4)
    project.service.answer = (200, "")
    page.get_by_role("button", name="Replay 2 events").click()
    expect(page.locator(".job .badge")).to_have_text("done")
    page.goto(f"{url}/events")
    expect(page.locator("tbody .badge")).to_have_text(["failed", "failed", "delivered", "delivered"])

    page.goto(f"{url}/events?since=yesterday")
    expect(page.get_by_role("alert")).to_contain_text("Since: write 2h")


def test_a_replay_leaves_an_event_that_failed_after_the_count(page, project, url):
    project.service.answer = (500, "")
    project.send(payout("counted"))
    page.goto(f"{url}/events?state=failed")
    expect(page.locator("tbody tr")).to_have_count(1)
    project.run("destinations", "pause", "app")
    project.send(payout("pending then", entity="po_2"))
    preview = page.context.new_page()
    preview.goto(f"{url}/replay")
    project.run("destinations", "resume", "app")
    expect(page.locator("tbody tr")).to_have_count(2)
    preview.get_by_role("button", name="Replay 1 event").click()
    expect(preview.get_by_role("status")).to_have_text("Replaying 1 event.")


def test_text_in_any_script_is_shown_as_written_and_a_direction_override_is_not(page, project, url):
    project.send(json.dumps({"id": "a", "memo": "नमस्ते สวัสดี \u202e"}, ensure_ascii=False))
    page.goto(f"{url}/events?id=a")
    expect(page.locator(".pretty")).to_contain_text("नमस्ते สวัสดี \\u{202e}")


def test_pages_give_each_event_of_a_batch_once(page, project, url):
    (project.folder / "batch").write_text(json.dumps([{"eventId": number} for number in range(130)]))
    project.run("send", "hubspot", "--body", "batch", "--json")
    page.goto(f"{url}/events")
    ids = page.locator("td.id").all_inner_texts()
    # On a busy machine a page ends early, with what it has found.
    assert 0 < len(ids) < 130
    while page.locator("[rel=next]").count():
        page.goto(url + page.locator("[rel=next]").get_attribute("href"))
        ids += page.locator("td.id").all_inner_texts()
    assert len(ids) == len(set(ids)) == 130


def test_an_entitys_events_are_shown_in_their_order_and_not_that_of_arrival(page, project, url):
    for event_id, entity, day in [("third", "po_1", 3), ("first", "po_1", 1), ("x", "po_2", 2), ("second", "po_1", 2)]:
        project.send(payout(event_id, kind=event_id, entity=entity, day=day))
    page.goto(f"{url}/events?id=first")
    expect(page.locator(".history li > :is(a, strong)")).to_have_text(["first", "second", "third"])


@pytest.mark.parametrize("source", ["cleff", "github", "hubspot", "xero"])
def test_a_sample_is_sent_and_downloaded_as_an_event_that_verifies(page, project, url, source):
    page.goto(f"{url}/send")
    page.get_by_label("Source and type").select_option(
        page.locator(f"[label={source}] option").first.get_attribute("value")
    )
    page.get_by_role("button", name="Sign and send").click()
    expect(page.locator("#state")).to_have_text("delivered")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download for SAM").click()
    project.run("verify", source, download.value.path())
    event = json.loads(download.value.path().read_text())
    headers = {name: value for name, value in event["headers"].items() if name != "content-length"}
    headers |= {"x-forwarded-host": headers.pop("host"), "x-forwarded-proto": "https"}
    answer = page.request.post(url + event["rawPath"], headers=headers, data=event["body"].encode())
    assert answer.headers["landfall-status"] == "duplicate"


def test_a_destination_is_paused_tested_and_resumed_and_trouble_comes_first(page, project, url):
    page.goto(f"{url}/destinations")
    page.get_by_role("button", name="Pause").click()
    expect(page.get_by_role("status")).to_contain_text("app is paused")
    project.run("send", "cleff")
    page.get_by_role("button", name="Test").click()
    expect(page.get_by_role("status")).to_contain_text("app took the test: HTTP 200")
    page.goto(url)
    expect(page.get_by_label("Needs attention")).to_contain_text("1 delivery is held for app")
    expect(page.locator("article.source").first.locator("rect.pending")).to_have_count(1)
    page.get_by_role("link", name="See the destination").click()
    page.get_by_role("button", name="Resume").click()
    expect(page.get_by_role("status")).to_contain_text("Released 1 delivery")
    page.goto(url)
    expect(page.locator(".legend").first).to_have_text("1 delivered")


def test_a_refused_request_is_explained(page, project, url):
    page.goto(f"{url}/refused")
    project.run("send", "github", "--to", f"{url}/webhooks/cleff", status=1)
    expect(page.locator(".refusal")).to_contain_text("signature_missing")
    expect(page.locator(".refusal li")).to_contain_text("github")


def test_the_console_command_works_without_dev_and_a_page_says_when_it_is_gone(page, project):
    with project.serving("dev"):
        project.run("send", "cleff", "--id", "kept")
    with project.serving("console") as url:
        page.goto(project.link)
        expect(page.get_by_label("Needs attention")).to_contain_text("until you run landfall dev")
        assert page.goto(f"{url}/send").status == 404
        page.goto(f"{url}/events")
    expect(page.get_by_role("alert")).to_contain_text("cannot be refreshed")
    expect(page.locator("td.id")).to_have_text("kept")
