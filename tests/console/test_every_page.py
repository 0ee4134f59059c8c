"""What must hold on every page. With LANDFALL_SCREENSHOTS set to a folder, it also saves a picture of each."""

import os

import scene
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect
from test_team import log_in, team

SCREENSHOTS = os.environ.get("LANDFALL_SCREENSHOTS")


def faults_of(page, picture):
    faults = []
    if SCREENSHOTS:
        page.wait_for_load_state("networkidle")
    for scheme, width in [("light", 1280), ("light", 360), ("dark", 360), ("dark", 1280)]:
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size({"width": width, "height": 700})
        if page.evaluate("document.documentElement.scrollWidth") > width:
            faults.append(f"{page.url} is wider than {width}")
        if SCREENSHOTS:
            page.screenshot(path=f"{SCREENSHOTS}/{picture}-{scheme}-{width}.png", full_page=True)
        if (scheme, width) in [("light", 1280), ("dark", 360)]:
            for found in Axe().run(page).response["violations"]:
                faults.append(f"{page.url} {scheme} {found['id']} {[it['html'][:200] for it in found['nodes'][:2]]}")
    return faults


def test_each_page_passes_axe_and_fits_a_phone_in_light_and_in_dark(page, project):
    scene.configure(project)
    with project.serving("dev") as url:
        hashes, job = scene.fill(project)
        project.run("send", "github", "--to", f"{url}/webhooks/cleff", status=1)
        reads, previews = scene.pages(hashes, job)
        others = [f"/events/cleff/{hashes['paid']}/try?destination=app", "/send", "/nowhere"]
        faults = []
        # The first is seen before the login.
        for number, path in enumerate(["/", *reads, *previews, *others]):
            page.goto(url + path)
            faults += faults_of(page, f"{number:02}")
            if number == 0:
                page.goto(project.link)
        assert not faults, "\n".join(faults)


def test_so_does_each_that_only_the_team_console_has(page, project):
    with team(project, "hide_bodies = true") as site:
        faults, event = [], f"/events/cleff/{site.hashes['failed']}"
        visits = [("stranger", "/"), ("viewer", event), ("viewer", "/replay"), ("operator", "/audit")]
        for number, (user, path) in enumerate(visits):
            log_in(page, site.url + path, user)
            faults += faults_of(page, f"team-{number}")
        page.get_by_role("button", name="Log out").click()
        expect(page.locator("h1")).to_contain_text("logged out")
        faults += faults_of(page, "team-logged-out")
        page.goto(site.url)
        page.get_by_role("button", name="Deny").click()
        expect(page.locator("body")).to_contain_text("The login failed")
        faults += faults_of(page, "team-denied")
        assert not faults, "\n".join(faults)


def test_a_customer_is_found_and_erased_with_the_keyboard_alone(page, project):
    def tab_to(name):
        for _ in range(60):
            page.keyboard.press("Tab")
            if page.evaluate("document.activeElement.innerText").startswith(name):
                assert page.evaluate("getComputedStyle(document.activeElement).outlineStyle") != "none"
                return page.keyboard.press("Enter")
        raise AssertionError(f"{name} cannot be reached")

    scene.configure(project)
    with project.serving("dev"):
        scene.fill(project)
        page.goto(project.link)
        page.keyboard.press("/")
        page.keyboard.type("cus_1\n")
        expect(page.locator(".timeline .step")).to_have_text(["payout.returned", "payout.disbursed"])
        expect(page.locator(".timeline").first).to_contain_text("occurred May 26")
        tab_to("Erase")
        expect(page.locator("h1")).to_have_text("Erase 3 events?")
        tab_to("Erase 3 events")
        expect(page.locator(".job .badge")).to_have_text("done")
        assert len(scene.rows(project, "events", "list", "--state", "erased")) == 3


def test_one_cause_of_failure_is_replayed_from_its_destinations_page(page, project, url):
    for count, (event_id, answer) in enumerate([("a", (500, scene.TRACEBACK)), ("b", (422, "no"))], 1):
        project.service.answer = answer
        project.send(scene.event(event_id))
        scene.wait_for(project, "failed", count)
    page.goto(f"{url}/destinations/app")
    expect(page.locator("article.source").first).to_contain_text("100.0% of 4 attempts")
    group = page.locator(".cause", has_text="HTTP 500")
    assert group.locator("pre").inner_text() == scene.TRACEBACK
    project.service.answer = (200, "")
    group.get_by_role("link", name="Replay").click()
    page.get_by_role("button", name="Replay 1 event").click()
    scene.wait_for(project, "delivered", 1)
    assert [row["id"] for row in scene.rows(project, "events", "list", "--state", "failed")] == ["b"]
