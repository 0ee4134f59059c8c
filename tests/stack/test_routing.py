"""One stack with both ledgers, the destinations on AWS, scripts, redaction and auth. Each test has its own events."""

import base64
import json
import random
import zlib
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import boto3
import pytest
import senders
import targets
from deployment import RECEIVER, Deployed, emulator, log_lines
from processes import run, wait_for
from standardwebhooks import Webhook

NAME = "routing"
CLIENT_SECRET = "the-clients-secret"
TO_RECEIVER = f'type = "http"\nurl = "http://127.0.0.1:{RECEIVER[1]}/"\nallow_private = true\nretry = []'
# An event's id chooses its destination.
CONFIG = """
[sources.cleanedweb]
provider = "cleanedweb"
[sources.properly]
provider = "properly"
redact = ["data.card"]

[destinations.topic]
type = "sns"
topic_arn = "{topic}"
filter = 'event.id.startsWith("topic")'
[destinations.archive]
type = "s3"
bucket = "{bucket}"
prefix = "hooks/all"
filter = 'event.id.startsWith("archive")'
[destinations.chat]
{to_receiver}
filter = 'event.id.startsWith("chat") && body.data.units >= 2'
transform = "transforms/chat.js"
[destinations.partner]
{to_receiver}
filter = 'event.id.startsWith("partner")'
auth = {{ type = "oauth2", token_url = "{token_url}", client_id = "landfall", scope = "hooks" }}
[destinations.guarded]
type = "http"
url = "{guarded_url}"
allow_private = true
filter = 'event.id.startsWith("guarded")'
auth = {{ type = "sigv4", service = "lambda", region = "us-east-1", resource = "{guarded}" }}
"""
TRANSFORM = """export default (request) => {
  const { memo, units } = request.body.data;
  console.log("memo", memo);
  while (memo === "loop");
  return memo === "skip" ? null : { ...request, body: { text: memo, units } };
};
"""


@pytest.fixture(scope="module")
def tokens():
    with targets.TokenServer() as server:
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def stack(receiver, tokens, tmp_path_factory):
    project = tmp_path_factory.mktemp("routing")
    (project / "transforms").mkdir()
    (project / "transforms/chat.js").write_text(TRANSFORM)
    with emulator(project / "log") as address:
        stack = Deployed(address, NAME, project)
        targets.create_ledgers(project / "ledger")
        boto3.client("s3").create_bucket(Bucket=targets.BUCKET)
        (topic, stack.topic_queue), (guarded, stack.guarded_url) = targets.create_topic(), targets.create_guarded_url()
        places = {"topic": topic, "bucket": targets.BUCKET, "guarded": guarded, "guarded_url": stack.guarded_url}
        ledgers = "".join(path.read_text() for path in targets.LEDGERS.glob("*/landfall.toml"))
        own = CONFIG.format(to_receiver=TO_RECEIVER, token_url=tokens.url, **places)
        (project / "landfall.toml").write_text(ledgers + own)
        stack.deploy_with_sam()
        for source in ["cleanedweb", "cleff", "properly", "stripe"]:
            stack.landfall("secret", "set", source, stdin=senders.SECRET)
        stack.landfall("destinations", "auth", "partner", stdin=CLIENT_SECRET)
        yield stack


def body(event_id, **data):
    event = json.loads(senders.body(event_id))
    return json.dumps(event | {"data": event["data"] | data})


def send(stack, event_id, text=None, source="cleanedweb"):
    assert stack.post(source, event_id, text) == (200, "accepted")


def attempts(stack, event_id, state, source="cleanedweb"):
    """Those of the event's only delivery, once the event is in that state."""
    [delivery] = stack.wait_for_state(source, event_id, state)["deliveries"]
    return delivery["attempts"]


def send_thrice(stack, source, texts):
    """Sends every event three times, all at once and in any order, and waits for the deliveries."""
    requests = random.Random(1).sample(list(texts.items()) * 3, 3 * len(texts))
    with ThreadPoolExecutor(3) as pool:
        answers = list(pool.map(lambda request: stack.post(source, *request), requests))
    assert sorted(answers) == [(200, "accepted")] * len(texts) + [(200, "duplicate")] * 2 * len(texts)
    for event_id in texts:
        stack.wait_for_state(source, event_id, "delivered")


def test_the_python_ledger_has_each_payout_once_in_the_owners_table(stack):
    payouts = {"a": ("ann", "0.10"), "b": ("ann", "0.20"), "c": ("ann", "90071992547409.93"), "d": ("bo", "7.00")}
    texts = {event_id: body(event_id, beneficiary_id=to, amount=amount) for event_id, (to, amount) in payouts.items()}
    send_thrice(stack, "cleff", texts | {"other": body("other").replace("payout.disbursed", "payout.acknowledged")})
    items = boto3.resource("dynamodb").Table("ledger").scan()["Items"]
    entries = {(f"{to}#USD", f"event#{event_id}"): Decimal(amount) for event_id, (to, amount) in payouts.items()}
    balances = {("ann#USD", "balance"): Decimal("90071992547410.23"), ("bo#USD", "balance"): 7}
    assert {(item["account"], item["entry"]): item["amount"] for item in items} == entries | balances
    assert len(stack.landfall("items", "--table", "ledger")) == len(items)


def test_the_typescript_ledger_has_each_payment_once_until_it_is_told_to_book_one_again(stack):
    def payment(event_id, amount, kind="payment_intent.succeeded"):
        paid = {"id": f"pi_{event_id}", "customer": "cus_1", "amount_received": amount, "currency": "usd"}
        return json.dumps({"id": event_id, "type": kind, "created": 1780000000, "data": {"object": paid}})

    def ledger():
        return {item["sk"]["S"]: int(item["amount"]["N"]) for item in stack.landfall("items", "app#cus_1#usd")}

    amounts = {"a": 4250, "b": 1, "c": 2**53 - 1}
    texts = {event_id: payment(event_id, amount) for event_id, amount in amounts.items()}
    send_thrice(stack, "stripe", texts | {"other": payment("other", 5, "payment_intent.created")})
    entries, balance = {f"event#{event_id}": amount for event_id, amount in amounts.items()}, sum(amounts.values())
    assert ledger() == entries | {"balance": balance}

    stack.landfall("replay", "stripe", "a", "--force", "--destination", "payments")
    wait_for("the second commit", lambda: ledger() == entries | {"balance": balance + amounts["a"]})


def test_a_function_error_is_a_failed_attempt_that_writes_nothing(stack):
    send(stack, "raises", body("raises", beneficiary_id="cy", amount="ten"), "cleff")

    def failure():
        [event] = stack.landfall("events", "show", "cleff", "raises")
        return next((it["error"] for delivery in event["deliveries"] for it in delivery["attempts"]), None)

    error = wait_for("the attempt", failure)
    assert error.startswith("the function failed") and "ConversionSyntax" in error
    assert "cy#USD" not in str(stack.landfall("items", "--table", "ledger"))


def test_a_topic_gets_the_envelope_with_attributes_to_choose_by(stack):
    send(stack, "topic_1")
    notification = json.loads(stack.take_message(stack.topic_queue, "topic_1"))
    envelope = json.loads(notification["Message"])
    assert (envelope["event_id"], envelope["body"]) == ("topic_1", senders.body("topic_1"))
    attributes = {name: attribute["Value"] for name, attribute in notification["MessageAttributes"].items()}
    assert attributes == {"source": "cleanedweb", "type": "payout.disbursed"}
    assert len(attempts(stack, "topic_1", "delivered")) == 1


def archived(source):
    s3 = boto3.client("s3")
    [found] = s3.list_objects_v2(Bucket=targets.BUCKET, Prefix=f"hooks/all/source={source}/")["Contents"]
    return found["Key"], json.load(s3.get_object(Bucket=targets.BUCKET, Key=found["Key"])["Body"])


def test_a_bucket_gets_the_envelope_by_source_and_date_with_even_a_large_body(stack):
    text = senders.body("archive_1", memo=random.Random(1).randbytes(600_000).hex())
    send(stack, "archive_1", text)
    stack.wait_for_state("cleanedweb", "archive_1", "delivered")
    key, envelope = archived("cleanedweb")
    assert key == f"hooks/all/source=cleanedweb/date={envelope['received_at'][:10]}/{envelope['id']}.json"
    assert envelope["body"] == text


def test_the_deployed_filter_and_transform_choose_reshape_and_skip(stack, receiver):
    send(stack, "chat_sent", body("chat_sent", memo="Zoë", units=2**63 - 1))
    send(stack, "chat_few", body("chat_few", units=1))
    send(stack, "chat_skipped", body("chat_skipped", memo="skip"))
    assert [attempt["log"] for attempt in attempts(stack, "chat_sent", "delivered")] == [["memo Zoë"]]
    [(headers, sent)] = receiver.requests["chat_sent"]
    secret = stack.landfall("destinations", "secret", "chat")[0]["secret"]
    assert Webhook(secret).verify(sent, headers) == {"text": "Zoë", "units": 2**63 - 1}
    assert stack.wait_for_state("cleanedweb", "chat_few", "ignored")["deliveries"] == []
    assert [it["state"] for it in stack.wait_for_state("cleanedweb", "chat_skipped", "ignored")["deliveries"]] == [
        "skipped"
    ]
    assert not {"chat_few", "chat_skipped"} & receiver.requests.keys()


def test_a_looping_transform_fails_alone(stack, receiver):
    functions, queue = boto3.client("lambda"), stack.queue_arn(stack.outputs["QueueUrl"])
    [mapping] = functions.list_event_source_mappings(EventSourceArn=queue)["EventSourceMappings"]
    # So that one invocation has all three.
    functions.update_event_source_mapping(UUID=mapping["UUID"], Enabled=False)
    for memo in ["before", "loop", "after"]:
        send(stack, f"chat_{memo}", body(f"chat_{memo}", memo=memo))
    functions.update_event_source_mapping(UUID=mapping["UUID"], Enabled=True)
    [attempt] = attempts(stack, "chat_loop", "failed")
    assert "transforms/chat.js" in attempt["error"] and attempt["log"] == ["memo loop"]
    for event_id in ["chat_before", "chat_after"]:
        assert len(attempts(stack, event_id, "delivered")) == len(receiver.requests[event_id]) == 1


def test_try_runs_the_deployed_transform_from_anywhere_and_an_edit_from_the_project(stack, receiver, tmp_path):
    send(stack, "chat_tried", body("chat_tried", memo="rent"))
    stack.wait_for_state("cleanedweb", "chat_tried", "delivered")

    def tried(folder):
        row = json.loads(
            run("landfall", "try", "chat", "cleanedweb", "chat_tried", "--stack", NAME, "--json", cwd=folder)
        )
        return row["verdict"], json.loads(row["output"]["body"])

    (stack.project / "transforms/chat.js").write_text(TRANSFORM.replace("text:", "edited:"))
    assert tried(tmp_path) == ("sent", {"text": "rent", "units": 2})
    assert tried(stack.project) == ("sent", {"edited": "rent", "units": 2})
    (stack.project / "transforms/chat.js").write_text(TRANSFORM)
    assert len(receiver.requests["chat_tried"]) == 1


def stored(stack):
    """All that the stack's table and bucket hold, with the table's bodies inflated."""
    s3, bucket = boto3.client("s3"), stack.outputs["BucketName"]
    pages = boto3.client("dynamodb").get_paginator("scan").paginate(TableName=stack.outputs["TableName"])
    items = [item for page in pages for item in page["Items"]]
    bodies = [zlib.decompress(item["body"]["B"], wbits=-15) for item in items if "B" in item.get("body", {})]
    keys = [found["Key"] for found in s3.list_objects_v2(Bucket=bucket)["Contents"]]
    return str([items, bodies]), str([keys, [s3.get_object(Bucket=bucket, Key=key)["Body"].read() for key in keys]])


def test_a_redacted_value_is_in_no_item_object_or_log_line(stack):
    card, padding = "4242-4242-4242-4242", random.Random(2).randbytes(300_000).hex()
    small = body("private", card=card, memo="kept-in-the-table")
    send(stack, "private", small, "properly")
    send(stack, "archive_private", body("archive_private", card=card, memo=f"kept-in-the-bucket {padding}"), "properly")
    assert stack.post("properly", "private", small) == (200, "duplicate")
    # Only the keyed hash can tell this one from the first.
    assert stack.post("properly", "private", small.replace(card, card + "-1"))[0] == 200
    wait_for("the conflict", lambda: stack.landfall("events", "show", "properly", "private")[0].get("conflicts"))
    stack.wait_for_state("properly", "archive_private", "delivered")

    (table, bucket), (_, envelope), logs = stored(stack), archived("properly"), str(log_lines())
    assert "kept-in-the-table" in table and "kept-in-the-bucket" in bucket and "archive_private" in logs
    assert json.loads(envelope["body"])["data"]["card"] == "[redacted]"
    assert [card in text for text in [table, bucket, str(envelope), logs]] == [False] * 4


def test_a_token_is_cached_and_renewed_once_after_a_401(stack, receiver, tokens):
    def bearers(event_id, statuses, state):
        receiver.scripts[event_id] = statuses
        send(stack, event_id)
        assert len(attempts(stack, event_id, state)) == 1
        return [headers["authorization"] for headers, _ in receiver.requests[event_id]]

    # Each process has its own token, and the emulator may be running several.
    used = [bearer for number in range(5) for bearer in bearers(f"partner_{number}", [], "delivered")]
    assert len(set(used)) == len(tokens.requests) < len(used) == 5
    for event_id, statuses, state in [("partner_expired", [401], "delivered"), ("partner_no", [401] * 3, "failed")]:
        refused, renewed = bearers(event_id, statuses, state)
        assert refused != renewed == f"Bearer access-token-{len(tokens.requests)}"
    login = "Basic " + base64.b64encode(f"landfall:{CLIENT_SECRET}".encode()).decode()
    assert tokens.requests == [(login, {"grant_type": "client_credentials", "scope": "hooks"})] * len(tokens.requests)
    logs = str(log_lines())
    assert CLIENT_SECRET not in logs and "access-token" not in logs


def test_the_processors_role_is_let_in_at_a_function_url_that_refuses_strangers(stack):
    assert stack.request("POST", stack.guarded_url, {}, b"{}")[0].status == 403
    send(stack, "guarded_1")
    assert [attempt["response"] for attempt in attempts(stack, "guarded_1", "delivered")] == ["let in"]
