"""Both receivers of the walk from Stripe, behind a real `landfall dev`."""

import base64
import hmac
import json
import os
import subprocess
import sys
import time
import uuid
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
from pages import ROOT, examples

RECEIVERS = ROOT / "examples/receivers"
WALK = "docs/start/stripe.md"


def eventually(look):
    deadline = time.monotonic() + 20
    while not (seen := look()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.05)
    return seen


def payment(event_id, status, created=1780000000):
    body = {"id": event_id, "type": f"payment_intent.{status}", "created": created}
    return json.dumps(body | {"data": {"object": {"id": "pi_1", "status": status}}}).encode()


class Walk:
    """The walk's configuration, with a receiver and `landfall dev` each on a free port."""

    def __init__(self, folder, processes, command, accept_tests):
        self.folder, self.processes = folder, processes
        [(_, config)] = examples(WALK, "toml")
        (folder / "landfall.toml").write_text(config)
        self.secret = self.landfall("destinations", "secret", "app").strip()
        variables = {"WEBHOOK_SECRET": self.secret, "PORT": "0", "ACCEPT_TESTS": "1" if accept_tests else ""}
        self.url = urlsplit(self.start("receiver", command, variables).split()[-1])
        (folder / "landfall.toml").write_text(config.replace("127.0.0.1:3000", self.url.netloc))
        self.landfall("add", "twilio")
        self.start("dev", ["landfall", "dev", "--listen", "127.0.0.1:0", "--json"], {})

    def start(self, name, command, variables):
        """Starts a server, and gives the first line that it prints."""
        log = self.folder / f"{name}.log"
        with log.open("w") as output:
            process = subprocess.Popen(command, cwd=self.folder, env=os.environ | variables, stdout=output)
        self.processes.enter_context(process)
        self.processes.callback(process.kill)
        eventually(lambda: "\n" in log.read_text())
        return log.read_text().splitlines()[0]

    def landfall(self, *arguments):
        return subprocess.check_output(["landfall", *arguments], cwd=self.folder, text=True, timeout=30)

    def send(self, body):
        (self.folder / "body.json").write_bytes(body)
        return self.landfall("send", "stripe", "--body", "body.json")

    def work(self):
        """What the receiver's `handle` has printed."""
        return (self.folder / "receiver.log").read_text().splitlines()[1:]

    def signed(self, body, age=0, webhook_id=None):
        webhook_id, timestamp = webhook_id or f"msg_{uuid.uuid4().hex}", str(int(time.time()) - age)
        key = base64.b64decode(self.secret.removeprefix("whsec_"))
        digest = hmac.digest(key, f"{webhook_id}.{timestamp}.".encode() + body, "sha256")
        return {
            "content-type": "application/json; charset=utf-8",
            "landfall-source": "stripe",
            "landfall-event-type": "payment_intent.succeeded",
            "webhook-id": webhook_id,
            "webhook-timestamp": timestamp,
            "webhook-signature": f"v1,{base64.b64encode(digest).decode()}",
        }

    def post(self, body, headers):
        """Posts straight to the receiver, and gives the status."""
        with closing(HTTPConnection(self.url.netloc, timeout=10)) as connection:
            connection.request("POST", self.url.path, body, headers)
            return connection.getresponse().status


@pytest.fixture(scope="module", params=["python", "typescript"])
def command(request, tmp_path_factory):
    if request.param == "python":
        return [sys.executable, "-u", RECEIVERS / "receiver.py"]
    packages, build = os.environ["NODE_PACKAGES"], tmp_path_factory.mktemp("build")
    options = ["--project", RECEIVERS, "--strict", "--typeRoots", f"{packages}/@types", "--outDir", build]
    subprocess.run(["node", f"{packages}/typescript/bin/tsc", *options], check=True)
    return ["node", build / "receiver.js"]


@pytest.fixture
def walk(command, tmp_path):
    with ExitStack() as processes:
        yield Walk(tmp_path, processes, command, accept_tests=True)


@pytest.fixture
def production(command, tmp_path):
    with ExitStack() as processes:
        yield Walk(tmp_path, processes, command, accept_tests=False)


def test_a_payment_is_handled_once_however_often_it_comes(walk):
    said = walk.landfall("send", "stripe", "payment_intent.succeeded", "--id", "evt_1", "--repeat")
    assert [line.split()[0] for line in said.splitlines()] == ["accepted", "delivered", "duplicate"]
    walk.landfall("replay", "stripe", "evt_1", "--force")
    eventually(lambda: "already done" in walk.landfall("events", "show", "stripe", "evt_1"))
    [work] = walk.work()
    assert work.endswith(" is now succeeded")


def test_a_form_is_read(walk):
    walk.landfall("send", "twilio", "message.received")
    assert walk.work() == ["text from +15550101: Where is my order?"]


def test_a_stale_event_is_not_taken_for_the_current_state(walk):
    walk.send(payment("evt_4", "succeeded", created=1780000060))
    walk.send(payment("evt_3", "processing"))
    assert walk.work() == ["payment pi_1 is now succeeded", "payment pi_1 was processing earlier"]


def test_production_answers_tests_and_acts_only_on_real_events(production):
    assert "the receiver is up" in production.landfall("destinations", "test", "app")
    assert "test skipped" in production.landfall("send", "stripe")
    assert production.work() == []
    body = payment("evt_1", "succeeded")
    assert production.post(body, production.signed(body)) == 200
    assert production.work() == ["payment pi_1 is now succeeded"]


def test_either_secret_verifies_during_a_rotation(walk):
    walk.landfall("destinations", "rotate", "app")
    assert "delivered" in walk.send(payment("evt_1", "succeeded"))
    body, other = payment("evt_2", "succeeded"), walk.signed(b"other")["webhook-signature"]
    for order in ["{ours} {other}", "{other} {ours}"]:
        headers = walk.signed(body)
        headers["webhook-signature"] = order.format(ours=headers["webhook-signature"], other=other)
        assert walk.post(body, headers) == 200
    assert len(walk.work()) == 3


def test_a_wrong_signature_an_old_time_and_a_large_body_are_refused(walk):
    body = payment("evt_1", "succeeded")
    refused = {
        "no signature": {},
        "another body's": walk.signed(body + b" "),
        "another id's": walk.signed(body) | {"webhook-id": "msg_other"},
        "a short one": walk.signed(body) | {"webhook-signature": "v1,é"},
        "an old time": walk.signed(body, age=360),
        "a time to come": walk.signed(body, age=-360),
        "no time": walk.signed(body) | {"webhook-timestamp": "soon"},
    }
    assert {case: walk.post(body, headers) for case, headers in refused.items()} == dict.fromkeys(refused, 401)
    assert walk.post(None, {"content-length": str(6 * 1024 * 1024 + 1)}) == 413
    assert walk.post(None, {"transfer-encoding": "chunked"}) == 411
    assert walk.work() == []
    assert walk.post(body, walk.signed(body, age=240)) == 200


def test_work_that_failed_is_not_remembered_as_done(walk):
    assert walk.post(b"{}", walk.signed(b"{}", webhook_id="msg_1")) == 500
    body = payment("evt_1", "succeeded")
    assert walk.post(body, walk.signed(body, webhook_id="msg_1")) == 200
    assert walk.work() == ["payment pi_1 is now succeeded"]
