"""Events that come shuffled go out in their true order, from `landfall dev` and from a stack."""

import json
import random
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatchcase
from itertools import groupby

import boto3
import pytest
import senders
from deployment import RECEIVER, Deployed, emulator, statement_of
from processes import free_address, run, serving, wait_for

NAME = "order"
SHUFFLES = 100
# In seconds. A shuffle takes a small part of this to send, even on a busy machine.
SETTLE = 20
TO_RECEIVER = f'type = "http"\nurl = "http://127.0.0.1:{RECEIVER[1]}/"\nallow_private = true'
# No source names an order, so each has its provider's.
CONFIG = f"""
[sources]
stripe.provider = "stripe"
cleff.provider = "cleff"
shopify.provider = "shopify"

[destinations.ledger]
{TO_RECEIVER}
sources = ["stripe"]
retry = {json.dumps(["1s"] * 20)}
in_order = true
settle = "{SETTLE}s"
[destinations.payouts]
{TO_RECEIVER}
sources = ["cleff"]
retry = []
in_order = true
[destinations.shop]
{TO_RECEIVER}
sources = ["shopify"]
"""
DAY = 24 * 3600
# A subscription's life as it happened: each event's object, its type, and its second.
LIFE = [
    ("sub", "customer.subscription.created", 0),
    ("in", "invoice.created", 0),
    ("in", "invoice.finalized", 0),
    ("pi", "payment_intent.created", 0),
    ("pi", "payment_intent.succeeded", 0),
    ("in", "invoice.updated", 0),
    ("in", "invoice.paid", 0),
    ("sub", "customer.subscription.updated", 0),
    ("sub", "customer.subscription.updated", DAY),
    ("sub", "customer.subscription.deleted", DAY),
]


class Dev(Deployed):
    """`landfall dev`, behind the methods of a stack."""

    def __init__(self, address, project):
        self.address, self.project = address, project

    def landfall(self, *arguments, stdin=""):
        output = run("landfall", *arguments, "--json", stdin=stdin, cwd=self.project)
        return [json.loads(line) for line in output.splitlines()]

    def url(self, source, door):
        return f"http://127.0.0.1:{self.address[1]}/webhooks/{source}"


@pytest.fixture
def dev(tmp_path):
    (tmp_path / "landfall.toml").write_text(CONFIG)
    dev = Dev(free_address("127.0.0.1"), tmp_path)
    dev.landfall("secret", "set", "stripe", stdin=senders.SECRET)
    command = ["landfall", "dev", "--listen", f"127.0.0.1:{dev.address[1]}"]
    with serving(command, dev.address, cwd=tmp_path, stdout=subprocess.DEVNULL):
        yield dev


def deploy(stack, config):
    (stack.project / "landfall.toml").write_text(config)
    stack.deploy_with_sam()


@pytest.fixture(scope="module")
def stack(receiver, tmp_path_factory):
    project = tmp_path_factory.mktemp("order")
    with emulator(project / "log") as address:
        stack = Deployed(address, NAME, project)
        deploy(stack, CONFIG)
        for source in ["stripe", "cleff"]:
            stack.landfall("secret", "set", source, stdin=senders.SECRET)
        yield stack


def life(name):
    """The events of one subscription in their true order, each as its object's id, its own id, and its body."""
    for step, (kind, event_type, second) in enumerate(LIFE):
        entity, event_id = f"{kind}_{name}", f"evt_{name}_{step}"
        event = {"id": event_id, "type": event_type, "created": 1780000000 + second, "data": {"object": {"id": entity}}}
        yield entity, event_id, json.dumps(event)


@pytest.mark.parametrize("where", ["dev", "stack"])
def test_a_shuffled_subscription_reaches_a_failing_receiver_in_its_true_order(request, receiver, where):
    gateway, chance = request.getfixturevalue(where), random.Random(1)
    lives = [list(life(f"{where}{number}")) for number in range(SHUFFLES)]
    shuffles = [chance.sample(events, len(events)) for events in lives]
    true_order, requests = {}, {}
    for entity, event_id, _ in (event for events in lives for event in events):
        true_order.setdefault(entity, []).append(event_id)
        while chance.random() < 1 / 5:
            receiver.scripts[event_id].append(500)
        requests[event_id] = len(receiver.scripts[event_id]) + 1

    def send(shuffle):
        start = time.monotonic()
        for _, event_id, text in shuffle:
            answer = gateway.post("stripe", event_id, text)
            if answer == (503, "store_unavailable") and where == "stack":
                # A busy emulator can miss ingest's deadline, with or without storing it. Stripe then retries.
                assert gateway.post("stripe", event_id, text) in [(200, "accepted"), (200, "duplicate")]
            else:
                assert answer == (200, "accepted")
        assert time.monotonic() - start < SETTLE, "the machine is too busy to send a shuffle within the settle time"

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(send, shuffles))
    wait_for("every event", lambda: all(len(receiver.requests[it]) >= requests[it] for it in requests), seconds=600)
    wait_for("an empty backlog", lambda: not gateway.landfall("events", "list", "--state", "pending"))

    # Failed requests count too: no event may be tried before the one ahead of it has gone through.
    for entity, ids in true_order.items():
        assert [event_id for event_id, _ in groupby(it for it in receiver.arrivals if it in ids)] == ids, entity
    assert not [it for it in requests if any("landfall-stale" in headers for headers, _ in receiver.requests[it])]


def post_payout(stack, payout, sequence):
    event = json.loads(senders.body(f"{payout}_{sequence}"))
    text = json.dumps(event | {"sequence": sequence, "data": event["data"] | {"payout_id": payout}})
    return stack.post("cleff", event["id"], text)


def writable_keys(source):
    with statement_of(f"Source{source.title()}Role", "dynamodb:PutItem") as statement:
        return statement["Condition"]["ForAllValues:StringLike"]["dynamodb:LeadingKeys"]


def has_alarm():
    return bool(boto3.client("cloudwatch").describe_alarms(AlarmNames=[f"{NAME}-entity-blocked"])["MetricAlarms"])


def test_a_duplicate_cancels_ingests_transaction_and_is_delivered_once(stack, receiver):
    assert [post_payout(stack, "po_twice", 1) for _ in range(2)] == [(200, "accepted"), (200, "duplicate")]
    stack.wait_for_state("cleff", "po_twice_1", "delivered")
    # An order entry from this one would block the payout for good.
    assert post_payout(stack, "po_twice", 1) == (200, "duplicate")
    assert post_payout(stack, "po_twice", 2) == (200, "accepted")
    stack.wait_for_state("cleff", "po_twice_2", "delivered")
    assert [it for it in receiver.arrivals if it.startswith("po_twice")] == ["po_twice_1", "po_twice_2"]


def test_a_blocked_entity_is_listed_and_drains_once_its_front_is_dismissed(stack, receiver):
    receiver.scripts["po_stuck_1"] = [500]
    post_payout(stack, "po_stuck", 1)
    stack.wait_for_state("cleff", "po_stuck_1", "failed")
    for payout, sequence in [("po_stuck", 3), ("po_stuck", 2), ("po_free", 1)]:
        assert post_payout(stack, payout, sequence) == (200, "accepted")
    stack.wait_for_state("cleff", "po_free_1", "delivered")

    def blocked():
        return [row for row in stack.landfall("entities", "list", "--destination", "payouts") if row["waiting"] == 2]

    [row] = wait_for("both to wait", blocked)
    assert (row["entity"], row["behind"]["id"], row["behind"]["state"]) == ("po_stuck", "po_stuck_1", "failed")
    with stack.without_sweeper():
        stack.landfall("events", "dismiss", "cleff", "po_stuck_1", "--destination", "payouts")
        stack.wait_for_state("cleff", "po_stuck_3", "delivered")
    assert [it for it in receiver.arrivals if it.startswith("po_stuck")] == ["po_stuck_1", "po_stuck_2", "po_stuck_3"]
    assert not stack.landfall("entities", "list", "--destination", "payouts")


def test_ingests_role_allows_the_keys_that_its_transaction_writes(stack):
    """The emulator ignores the condition, so it is applied here to what is new while the processor is stopped."""
    functions, queue = boto3.client("lambda"), stack.queue_arn(stack.outputs["QueueUrl"])
    [mapping] = functions.list_event_source_mappings(EventSourceArn=queue)["EventSourceMappings"]

    def keys():
        pages = boto3.client("dynamodb").get_paginator("scan")
        pages = pages.paginate(TableName=stack.outputs["TableName"], ProjectionExpression="pk")
        return {item["pk"]["S"] for page in pages for item in page["Items"]}

    functions.update_event_source_mapping(UUID=mapping["UUID"], Enabled=False)
    try:
        with stack.without_sweeper():
            before = keys()
            assert post_payout(stack, "po_keys", 1) == (200, "accepted")
            written = keys() - before
    finally:
        functions.update_event_source_mapping(UUID=mapping["UUID"], Enabled=True)
    assert {key.partition("#")[0] for key in written} >= {"event", "order"}
    assert all(any(fnmatchcase(key, pattern) for pattern in writable_keys("cleff")) for key in written), written


def test_the_alarm_and_ingests_order_keys_are_there_only_with_their_settings(stack):
    """It deploys again, so it is last."""

    def order_keys():
        return [[key for key in writable_keys(it) if key.startswith("order#")] for it in ["stripe", "cleff", "shopify"]]

    assert (has_alarm(), order_keys()) == (True, [["order#ledger#*"], ["order#payouts#*"], []])
    deploy(stack, CONFIG.replace("in_order = true\n", ""))
    assert (has_alarm(), order_keys()) == (False, [["order#ledger#*"], [], []])
