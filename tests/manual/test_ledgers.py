"""Both examples of `commit = true`, behind a real `landfall dev`, as their README runs them."""

import base64
import json
import os
import subprocess
import sys
from contextlib import ExitStack
from decimal import Decimal
from urllib.request import ProxyHandler, build_opener

import pytest
from pages import ROOT

LEDGERS = ROOT / "examples/ledger"
# The source, the arguments that read the sample's account, and the sample's type and amount.
SAMPLES = {
    "python": ("cleff", ["--table", "ledger"], "payout.disbursed", 1250),
    "typescript": ("stripe", ["app#cus_sample#usd"], "payment_intent.succeeded", 4250),
}


@pytest.fixture(scope="module", params=SAMPLES)
def language(request):
    return request.param


@pytest.fixture(scope="module")
def command(language, tmp_path_factory):
    if language == "python":
        return [sys.executable, LEDGERS / "python/serve.py"]
    packages, build = os.environ["NODE_PACKAGES"], tmp_path_factory.mktemp("build")
    options = ["--project", LEDGERS / language, "--strict", "--typeRoots", f"{packages}/@types", "--outDir", build]
    subprocess.run(["node", f"{packages}/typescript/bin/tsc", *options], check=True)
    return ["node", build / "serve.js"]


@pytest.fixture
def start(tmp_path):
    """Starts a server on a free port, and gives the last word of its first line."""
    with ExitStack() as processes:

        def start(command, **variables):
            variables = os.environ | {"PORT": "0"} | variables
            process = subprocess.Popen(command, cwd=tmp_path, env=variables, stdout=subprocess.PIPE, text=True)
            processes.enter_context(process)
            processes.callback(process.kill)
            return process.stdout.readline().split()[-1]

        yield start


def test_a_repeated_event_is_booked_once(language, command, start, tmp_path):
    source, account, _, amount = SAMPLES[language]
    config = (LEDGERS / language / "landfall.toml").read_text()
    (tmp_path / "landfall.toml").write_text(config.replace("http://127.0.0.1:3000/", start(command)))
    start(["landfall", "dev", "--listen", "127.0.0.1:0", "--json"])

    def landfall(*arguments):
        return subprocess.check_output(["landfall", *arguments], cwd=tmp_path, text=True, timeout=30).splitlines()

    for _ in range(2):
        said = landfall("send", source, "--repeat")
        assert [line.split()[0] for line in said] == ["accepted", "delivered", "duplicate"]
    amounts = [Decimal(json.loads(line)["amount"]["N"]) for line in landfall("items", *account, "--json")]
    assert sorted(amounts) == [amount, amount, 2 * amount]


def test_either_form_of_body_is_read_and_tests_and_other_types_are_not_booked(language, command, start):
    url, opener = start(command, ACCEPT_TESTS="0"), build_opener(ProxyHandler({}))
    payout = {"payout_id": "po_1", "beneficiary_id": "Zoë", "amount": "0.10", "currency": "USD"}
    payment = {"id": "pi_1", "customer": "Zoë", "amount_received": 10, "currency": "usd"}
    body = json.dumps({"data": payout | {"object": payment}}, ensure_ascii=False)

    def answer(**fields):
        envelope = {"event_id": "evt_1", "type": SAMPLES[language][2], "origin": None} | fields
        with opener.open(url, json.dumps(envelope).encode(), timeout=10) as response:
            return json.load(response)

    booked = answer(body=body)
    assert len(booked["writes"]) == 2 and "Zoë" in str(booked)
    assert answer(body_base64=base64.b64encode(body.encode()).decode()) == booked
    assert answer(body=body, origin="test") is None and answer(body="", type="landfall.test") is None
