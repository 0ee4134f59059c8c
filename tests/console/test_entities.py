"""The entities that wait, and an event's place among its entity's."""

import json

import pytest
from playwright.sync_api import expect
from test_pages import MARKUP, payout


def configure(project, settings):
    config = project.folder / "landfall.toml"
    config.write_text(config.read_text().replace('retry = ["1s"]', settings))


def sent(project):
    return [headers["landfall-event-id"] for headers, _ in project.service.requests]


def fact(page, name):
    return page.locator(".facts div").filter(has=page.get_by_text(name, exact=True)).locator("dd")


def block(page, project, url, entity, ids):
    """The first of `ids` fails, and the rest come newest first and wait. The service then works again."""
    project.service.answer = (500, "the ledger is locked")
    project.send(payout(ids[0], kind=ids[0], entity=entity))
    page.goto(project.link)
    page.get_by_role("searchbox", name="Look up").fill(ids[0])
    page.keyboard.press("Enter")
    expect(page.locator(".timeline")).to_contain_text("Its entity's later events wait")
    project.service.answer = (200, "booked")
    for day, event_id in reversed(list(enumerate(ids[1:], start=2))):
        project.send(payout(event_id, kind=event_id, entity=entity, day=day))
    page.goto(f"{url}/entities")


@pytest.mark.parametrize(
    ("retry", "status", "button", "notice", "again"),
    [
        ("[]", "failed", "Replay", "Replaying to app", ["a"]),
        ('["1h"]', "retrying", "Retry now", "Replaying to app", ["a"]),
        ("[]", "failed", "Dismiss", "Dismissed the delivery to app", []),
        ('["1h"]', "retrying", "Dismiss", "Dismissed the delivery to app", []),
    ],
)
def test_a_button_drains_its_entity_and_comes_back_to_the_page(page, project, retry, status, button, notice, again):
    configure(project, f"in_order = true, retry = {retry}")
    with project.serving("dev") as url:
        block(page, project, url, "po_1", ["a", "b", "c", "d", "e"])
        block(page, project, url, "po_2", ["x", "y"])
        card = page.locator(".entity").filter(has_text="po_1")
        expect(card.locator(".top")).to_contain_text("4 events wait")
        rows = [f"{status}aHTTP 500", "waitingb", "waitingc", "waitingd", "and 1 more"]
        expect(card.locator("li")).to_contain_text(rows)

        page.on("dialog", lambda dialog: dialog.accept())
        card.get_by_role("button", name=button).click()
        expect(page.get_by_role("status")).to_contain_text(notice)
        assert page.url == f"{url}/entities"
        expect(page.locator(".entity h2")).to_have_text(["po_2"])
        page.goto(f"{url}/events?id=e")
        expect(page.locator("#state")).to_have_text("delivered")
        assert sent(project) == ["a", "x", *again, "b", "c", "d", "e"]


def test_the_overview_and_a_waiting_event_lead_to_what_blocks_it(page, project):
    configure(project, "in_order = true, retry = []")
    with project.serving("dev") as url:
        page.goto(project.link)
        page.get_by_role("link", name="Entities").click()
        expect(page.get_by_text("No entity is waiting")).to_be_visible()
        block(page, project, url, "po_1", ["front", "later"])

        page.goto(url)
        expect(page.get_by_label("Needs attention")).to_contain_text("1 entity's events wait behind")
        page.get_by_role("link", name="See behind what").click()
        page.get_by_role("link", name="later").click()
        page.get_by_role("link", name="its entity's turn").click()
        expect(page.locator(".heading")).to_contain_text("at app")
        page.get_by_role("link", name="po_1").click()
        expect(page.locator(".timeline code")).to_have_text(["later", "front"])

        assert page.goto(f"{url}/entities?destination=ap").status in [400, 404]
        expect(page.locator("main")).to_contain_text('"ap" is no destination')


def test_an_event_shows_its_entity_and_position_or_why_it_has_none(page, project, url):
    project.send(payout("placed"))
    project.send(json.dumps({"id": "bare", "type": "payout.disbursed"}))
    project.run("send", "github", "--id", "push")
    for event_id, why in [("bare", "it lacks the order's entity"), ("push", "its source had no order when it came")]:
        page.goto(f"{url}/events?id={event_id}")
        expect(fact(page, "Position")).to_have_text(f"None, since {why}")
    page.goto(f"{url}/events?id=placed")
    expect(fact(page, "Position")).to_contain_text("May 1 2026, 00:00:00")
    fact(page, "Entity").get_by_role("link", name="po_1").click()
    expect(page.locator(".timeline code")).to_have_text(["placed"])


def test_an_event_that_settles_says_so_and_cannot_be_hurried(page, project):
    configure(project, 'settle = "10m"')
    with project.serving("dev") as url:
        project.send(payout("early"))
        page.goto(project.link)
        page.goto(f"{url}/events?id=early")
        expect(page.locator(".timeline")).to_contain_text("Waits for older events until")
        expect(page.locator("#deliveries .badge")).to_have_text("settling")
        expect(page.locator("#deliveries button")).to_have_text(["Dismiss"])


def test_a_superseded_delivery_is_found_and_sent_anyway(page, project):
    configure(project, 'stale = "skip"')
    with project.serving("dev") as url:
        page.goto(project.link)
        for event_id, day, state in [("new", 2, "delivered"), ("old", 1, "superseded")]:
            project.send(payout(event_id, day=day))
            page.goto(f"{url}/events?state={state}")
            expect(page.locator("td.id")).to_have_text([event_id])
        page.locator("a.row").click()
        page.on("dialog", lambda dialog: dialog.accept())
        page.get_by_role("button", name="Send anyway").click()
        expect(page.locator("#state")).to_have_text("delivered")
        assert sent(project) == ["new", "old"] and project.service.requests[1][0]["landfall-stale"] == "true"


@pytest.mark.parametrize("name", [MARKUP, "x" * 200], ids=["markup", "long"])
def test_any_name_stays_text_and_within_a_narrow_window(page, project, name):
    configure(project, "in_order = true, retry = []")
    page.set_viewport_size({"width": 360, "height": 700})
    with project.serving("dev") as url:
        block(page, project, url, name, [f"1{name}", f"2{name}"])
        expect(page.locator(".entity li a")).to_have_text([f"1{name}", f"2{name}"])
        entity = page.locator(".entity h2").inner_text()
        assert entity.startswith(name[:60])
        links = [link.get_attribute("href") for link in page.locator(".entity a").all()]
        for path in ["/", "/entities", *links]:
            page.goto(url + path, wait_until="networkidle")
            assert page.locator("main img, main script").count() == 0, path
            assert page.evaluate("document.documentElement.scrollWidth") == 360, path
        expect(fact(page, "Entity")).to_have_text(entity)
