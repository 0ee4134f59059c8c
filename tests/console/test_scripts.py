"""Filters, transforms and redaction, as the console shows them."""

import json

import pytest
from playwright.sync_api import expect
from test_pages import MARKUP

TRANSFORM = """export default (request) => {
  const { memo, amount } = request.body.data;
  console.log("memo:", memo);
  console.log("amount:", amount);
  if (memo === "skip") return null;
  if (memo.startsWith("throw")) throw new Error(memo);
  return { ...request, path: "/chat", headers: { ...request.headers, "x-amount": `${amount}` }, body: { text: memo } };
};
"""
CARD = "4242-4242-4242-4242"


@pytest.fixture
def project(project):
    """Beside `app`, `chat` has a filter and a transform, and Cleff's card is redacted."""
    (project.folder / "chat.js").write_text(TRANSFORM)
    chat = f'type = "http", url = "{project.service.url}url-token", allow_private = true, retry = []'
    scripts = 'filter = "body.data.amount >= 100 && body.data.memo != null", transform = "chat.js"'
    with (project.folder / "landfall.toml").open("a") as config:
        config.write(f'sources.cleff.redact = ["data.card"]\ndestinations.chat = {{ {chat}, {scripts} }}\n')
    return project


def open_event(page, project, url, memo, amount=250):
    data = {"payout_id": "po_1", "memo": memo, "amount": amount, "card": CARD}
    project.send(json.dumps({"id": "evt_1", "type": "payout.disbursed", "data": data}))
    page.goto(f"{url}/events?id=evt_1")


def try_chat(page):
    page.get_by_role("combobox", name="Destination").select_option("chat")
    page.get_by_role("button", name="Try").click()
    expect(page.locator("h1")).to_have_text("payout.disbursed → chat")


def wait_for_reload(page, url):
    with page.context.new_page() as overview:
        overview.goto(url)
        expect(overview.get_by_text("has an edit that is not in use")).to_be_hidden()


def test_a_trial_shows_the_input_the_verdict_the_log_and_the_output_and_sends_nothing(page, project, url):
    open_event(page, project, url, "rent")
    expect(page.locator("#deliveries .badge")).to_have_text(["delivered", "delivered"])
    try_chat(page)
    expect(page.locator("#verdict .notice")).to_have_text("The filters match, and it would be sent.")
    expect(page.get_by_role("row", name="body.data.amount")).to_contain_text("250")
    expect(page.locator("#verdict .log pre")).to_have_text("memo: rent\namount: 250")
    expect(page.locator("#input pre")).to_contain_text('"memo": "rent"')
    expect(page.locator("#output")).to_contain_text("/chat")
    expect(page.get_by_role("row", name="x-amount")).to_contain_text("250")
    assert json.loads(page.locator("#output pre").inner_text()) == {"text": "rent"}
    expect(page.get_by_role("combobox", name="Destination")).to_have_value("chat")
    assert len(project.service.requests) == 2

    page.goto(page.url.replace("=chat", "=gone"))
    expect(page.locator("main")).to_contain_text('unknown destination "gone"')


@pytest.mark.parametrize(
    ("memo", "amount", "verdict"),
    [
        ("rent", 5, "The filters do not match"),
        ("rent", "many", "It would fail"),
        ("skip", 250, "the transform skips it"),
        ("throw up", 250, "chat.js:6"),
    ],
)
def test_a_trial_says_why_nothing_would_be_sent(page, project, url, memo, amount, verdict):
    open_event(page, project, url, memo, amount)
    try_chat(page)
    expect(page.locator("#verdict .notice")).to_contain_text(verdict)
    expect(page.locator("#output")).to_contain_text("Nothing would be sent.")


@pytest.mark.parametrize("memo", [MARKUP, f"throw {MARKUP}"], ids=["sent", "thrown"])
def test_markup_that_a_script_passes_on_stays_text(page, project, url, memo):
    open_event(page, project, url, memo)
    expect(page.locator(".timeline .log")).to_contain_text(memo)
    assert page.locator("main img, main script").count() == 0
    try_chat(page)
    expect(page.locator("#verdict .log")).to_contain_text(memo)
    expect(page.locator("#output pre" if memo == MARKUP else "#verdict .notice")).to_contain_text("<img src=x")
    assert page.locator("main img, main script").count() == 0 and "url-token" not in page.content()


def test_a_trial_fits_a_narrow_window_and_is_run_from_the_keyboard(page, project, url):
    page.set_viewport_size({"width": 360, "height": 700})
    open_event(page, project, url, "x" * 300)
    expect(page.locator(".timeline .log")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.get_by_role("combobox", name="Destination").focus()
    for key in ["ArrowDown", "Tab", "Enter"]:
        page.keyboard.press(key)
    expect(page.get_by_role("heading")).to_have_text(["payout.disbursed → chat", "Verdict", "Input", "Output"])
    expect(page.get_by_role("figure", name="The transform's log")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_a_skipped_delivery_is_shown_with_what_its_attempt_logged(page, project, url):
    open_event(page, project, url, "skip")
    chat = page.locator(".delivery", has=page.get_by_role("heading", name="chat"))
    expect(chat.locator(".badge")).to_have_text("skipped")
    expect(chat.locator(".timeline .log pre")).to_have_text("memo: skip\namount: 250")
    expect(page.locator("#state")).to_have_text("delivered")
    assert len(project.service.requests) == 1

    (project.folder / "chat.js").write_text(TRANSFORM.replace('"skip"', '"never"'))
    wait_for_reload(page, url)
    page.on("dialog", lambda dialog: dialog.accept())
    chat.get_by_role("button", name="Run again").click()
    expect(chat.locator(".badge")).to_have_text("delivered")
    assert json.loads(project.service.requests[-1][1]) == {"text": "skip"}


def test_a_redacted_value_is_on_no_page_and_in_no_export(page, project, url):
    open_event(page, project, url, "rent")
    event = page.url
    expect(page.locator(".facts")).to_contain_text("Has redacted values")
    for rest in ["", "/body", "/curl", "/lambda.json", "/try?destination=app", "/try?destination=chat"]:
        text = page.request.get(event + rest).text()
        assert "[redacted]" in text and CARD not in text, rest
    for path in [f"{event}/history", *(url + rest for rest in ["/", "/events", "/conflicts", "/replay", "/send"])]:
        response = page.request.get(path)
        assert response.ok and CARD not in response.text(), path
    for searched, found in [("rent", 1), (CARD, 0)]:
        page.goto(f"{url}/events?q={searched}")
        assert page.locator("td.id").count() == found
    exported = project.run("events", "export", "--json")
    assert "[redacted]" in exported and CARD not in exported


def test_an_edit_is_tried_at_once_and_only_one_that_is_not_in_use_needs_attention(page, project, url):
    open_event(page, project, url, "rent")
    try_chat(page)
    trial, script = page.url, project.folder / "chat.js"
    script.write_text("export default (")
    page.goto(url)
    expect(page.get_by_text("has an edit that is not in use")).to_be_visible()
    assert "it would be sent" in page.request.get(trial).text()

    script.write_text(TRANSFORM.replace("text: memo", "edited: memo"))
    expect(page.get_by_text("has an edit that is not in use")).to_be_hidden()
    page.goto(trial)
    expect(page.locator("#output pre")).to_contain_text('"edited": "rent"')


def test_the_console_command_asks_for_a_restart_after_an_edit(page, project):
    with project.serving("console") as url:
        page.goto(project.link)
        (project.folder / "chat.js").write_text(TRANSFORM.replace("text:", "edited:"))
        page.goto(url)
        expect(page.get_by_label("Needs attention")).to_contain_text("Restart it to use the change")
