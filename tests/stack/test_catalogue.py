"""The shipped configuration with other providers added, built and deployed as its owner would."""

import base64
import hmac
import json
import shutil
from datetime import UTC, datetime
from urllib.parse import urlencode, urlsplit

import pytest
import senders
from deployment import DOORS, Stack, emulator, statement_of
from processes import ROOT, run, wait_for
from twilio.request_validator import RequestValidator

PUBLIC_URL = "https://hooks.example.com/sms/in"
# Unlike AWS, the emulator encodes a Function URL's query anew.
QUERIES = {"Url": "?z=1&a=2", "ApiUrl": "?z=a%20b+c%2F&a="}
BATCH = 60


def allow_batches_as_aws_does(logical_id):
    """On AWS sqs:SendMessage covers SendMessageBatch, which the emulator takes for an action of its own."""
    with statement_of(logical_id, "sqs:SendMessage") as statement:
        statement["Action"].append("sqs:SendMessageBatch")


@pytest.fixture(scope="module")
def stack(receiver, tmp_path_factory):
    project = tmp_path_factory.mktemp("owner")
    shutil.copy(ROOT / "landfall.toml", project)
    for provider in ["meta", "intercom", "mailgun", "hubspot", "twilio"]:
        run("landfall", "add", provider, cwd=project)
    with (project / "landfall.toml").open("a") as config:
        config.write(f'\n[sources.proxied]\nprovider = "twilio"\npublic_url = "{PUBLIC_URL}"\n')
    run("landfall", "template", cwd=project)
    run("sam", "validate", "--lint", cwd=project)
    run("sam", "build", cwd=project)
    with emulator(project / "emulator.log") as address:
        stack = Stack(address, project / ".aws-sam/build/template.yaml", project)
        allow_batches_as_aws_does("SourceHubspotRole")
        for source in ["meta", "mailgun", "hubspot", "twilio", "proxied"]:
            stack.landfall("secret", "set", source, stdin=senders.SECRET)
        stack.landfall("secret", "set", "meta", "--verify-token", stdin="a token")
        yield stack


def captured(stack, source, *arguments):
    """The headers and the body of a request that `landfall send` signs."""
    stack.landfall("send", source, *arguments, "--save", "event.json")
    event = json.loads((stack.project / "event.json").read_text())
    return {"Content-Type": event["headers"]["content-type"]}, event["body"]


@pytest.mark.parametrize("door", DOORS)
def test_a_handshake_by_get_or_head_is_answered(stack, door):
    url = stack.url("meta", door) + "?hub.mode=subscribe&hub.challenge=1042&hub.verify_token="
    response, text = stack.request("GET", url + "a%20token", {})
    assert (response.status, text) == (200, "1042")
    assert stack.request("GET", url + "another", {})[0].status == 403
    assert stack.request("HEAD", stack.url("intercom", door), {})[0].status == 200


@pytest.mark.parametrize("door", DOORS)
@pytest.mark.parametrize("source", ["twilio", "proxied"])
def test_a_signed_url_holds_behind_each_door_and_a_domain(stack, receiver, source, door):
    url, event_id, form = stack.url(source, door), f"{source}_{door}", {"Body": "Zoë + 1", "SmsStatus": "received"}
    # On AWS both doors are https, with no port.
    parts = urlsplit(url)
    own = f"https://{parts.hostname}{parts.path}"

    def post(signed_url):
        headers = {
            "Content-Type": "application/x-www-form-urlencoded",
            "I-Twilio-Idempotency-Token": event_id,
            "X-Twilio-Signature": RequestValidator(senders.SECRET).compute_signature(signed_url + QUERIES[door], form),
        }
        return stack.request("POST", url + QUERIES[door], headers, urlencode(form).encode())

    right, wrong = (own, PUBLIC_URL) if source == "twilio" else (PUBLIC_URL, own)
    assert post(wrong)[0].status == 401
    response, text = post(right)
    assert (response.status, text.endswith("<Response/>")) == (200, True), text
    stack.wait_for_state(source, event_id, "delivered")
    assert receiver.requests[event_id][0][1] == urlencode(form).encode()


def test_a_mailgun_token_is_spent_in_the_table(stack):
    headers, body = captured(stack, "mailgun", "--id", "genuine")
    answers = [body, body, body.replace("genuine", "forged")]
    answers = [
        json.loads(stack.request("POST", stack.url("mailgun", "Url"), headers, text.encode())[1]) for text in answers
    ]
    assert [answer.get("code", answer["status"]) for answer in answers] == ["accepted", "duplicate", "signature_reused"]


def test_every_element_of_a_batch_is_queued_and_delivered_with_its_own_bytes(stack, receiver):
    url = stack.url("hubspot", "Url")
    elements = [f'{{"eventId": 1,  "objectId":{number}, "batched":1.10}}'.encode() for number in range(BATCH)]
    body, time = b"[" + b",\r\n".join(elements) + b"]", str(int(datetime.now(UTC).timestamp() * 1000))
    signed = f"POSThttps://{urlsplit(url).hostname}/".encode() + body + time.encode()
    headers = {
        "Content-Type": "application/json",
        "X-HubSpot-Request-Timestamp": time,
        "X-HubSpot-Signature-v3": base64.b64encode(hmac.digest(senders.SECRET.encode(), signed, "sha256")),
    }
    with stack.without_sweeper():
        assert json.loads(stack.request("POST", url, headers, body)[1])["accepted"] == BATCH

        def delivered():
            return [sent for requests in list(receiver.requests.values()) for _, sent in requests if b"batched" in sent]

        wait_for("the whole batch", lambda: len(delivered()) >= BATCH, seconds=240)
    assert sorted(delivered()) == sorted(elements)
