"""A gateway that has some of everything, for the tests that go through every page or every route."""

import json
import time

MARKER = "card-4242-marker"
TRACEBACK = f"Traceback (most recent call last):\n  File \"/srv/app.py\", line 7, in book\nKeyError: '{MARKER}'"
LONG = "x" * 300


def configure(project, more=""):
    config = project.folder / "landfall.toml"
    config.write_text(f'sources.cleff.keys.customer = "data.customer"\n{config.read_text()}{more}')


def event(event_id, kind="payout.disbursed", customer="cus_1"):
    data = {"payout_id": f"po_{event_id}", "customer": customer, "card": MARKER}
    return json.dumps({"id": event_id, "type": kind, "occurred_at": "2026-05-26T12:00:00Z", "data": data})


def rows(project, *command):
    return [json.loads(line) for line in project.run(*command, "--json").splitlines()]


def wait_for(project, state, count):
    deadline = time.monotonic() + 30
    while len(rows(project, "events", "list", "--state", state)) != count:
        assert time.monotonic() < deadline, f"{count} events are not {state}"
        time.sleep(0.1)


def fill(project):
    """With `dev` running. Gives the hash of each event by its id, and the id of a job."""
    for body in [event("paid"), event("paid", "payout.reversed"), event("gone"), event(LONG, "y" * 300, LONG)]:
        project.send(body)
    wait_for(project, "delivered", 3)
    project.service.answer = (500, TRACEBACK)
    project.send(event("failed", "payout.returned"))
    wait_for(project, "failed", 1)
    project.run("events", "erase", "gone", "--yes")
    project.run("replay", "--yes")
    wait_for(project, "failed", 1)
    return {row["id"]: row["hash"] for row in rows(project, "events", "list")}, rows(project, "jobs", "list")[0]["id"]


def pages(hashes, job):
    """Each page but Send, which only `dev` has. The second list is of those that count before a change."""
    events = [f"/events/cleff/{hashes[name]}" for name in ["failed", "paid", "gone", LONG]]
    lists = ["/", "/events", "/events?key=customer%3Dcus_1", "/events?id=nothing", "/conflicts", "/entities"]
    others = ["/destinations", "/destinations/app", "/refused", "/jobs", f"/jobs/{job}", "/audit"]
    return lists + events + others, ["/replay", "/dismiss?state=failed", "/erase?key=customer%3Dcus_1", "/index"]
