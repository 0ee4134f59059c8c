"""The shipped configuration on the emulator: from the committed template, and from the Terraform module."""

import json
import random

import boto3
import owner
import pytest
import senders
from deployment import BUS, DOORS, NAME, Stack, emulator
from processes import wait_for
from standardwebhooks import Webhook
from tofu import TerraformStack


@pytest.fixture(scope="module", params=[Stack, TerraformStack], ids=["sam", "terraform"])
def stack(request, template, receiver, tmp_path_factory):
    folder = tmp_path_factory.mktemp("emulator")
    receiver.requests.clear()
    with emulator(folder / "log") as address:
        stack = request.param(address, template, folder)
        assert stack.post("cleff", "too_early") == (503, "secret_unset")
        for source in senders.PROVIDERS:
            stack.landfall("secret", "set", source, stdin=senders.SECRET)
        wait_for("the secret to be noticed", lambda: stack.post("cleff", "too_early") == (200, "accepted"))
        yield stack


@pytest.mark.parametrize("door", DOORS)
@pytest.mark.parametrize("source", senders.PROVIDERS)
def test_an_event_arrives_once_intact_and_signed(stack, receiver, source, door):
    event_id = f"{source}_{door}"
    assert stack.post(source, event_id, door=door, secret="whsec_Z3Vlc3M=") == (401, "signature_mismatch")
    assert stack.post(source, event_id, door=door) == (200, "accepted")
    assert stack.post(source, event_id, door=door) == (200, "duplicate")
    stack.wait_for_state(source, event_id, "delivered")

    [(headers, body)] = receiver.requests[event_id]
    assert (headers["landfall-source"], body.decode()) == (source, senders.body(event_id))
    Webhook(stack.landfall("destinations", "secret", "receiver")[0]["secret"]).verify(body, headers)


@pytest.mark.parametrize("door", DOORS)
def test_a_3_mb_body_arrives_whole_and_a_queue_gets_a_pointer(stack, receiver, door):
    event_id = f"large_{door}"
    text = senders.body(event_id, memo=random.Random(1).randbytes(1_500_000).hex())
    assert stack.post("cleff", event_id, text, door) == (200, "accepted")
    stack.wait_for_state("cleff", event_id, "delivered")
    pointer = json.loads(stack.take_message(stack.queue_url, event_id))["body_pointer"]
    stored = boto3.client("s3").get_object(Bucket=pointer["bucket"], Key=pointer["key"])["Body"].read()
    assert {stored, receiver.requests[event_id][0][1]} == {text.encode()}


def test_a_queue_a_bus_and_a_handler_each_get_the_event(stack):
    stack.post("cleff", "fan_out")
    assert json.loads(stack.take_message(stack.queue_url, "fan_out"))["body"] == senders.body("fan_out")
    event = json.loads(stack.take_message(stack.bus_queue_url, "fan_out"))
    assert (event["source"], event["detail-type"]) == ("landfall.cleff", "payout.disbursed")
    assert event["detail"]["body"] == senders.body("fan_out")
    stack.wait_for_state("cleff", "fan_out", "delivered")
    [payout] = stack.landfall("payouts", "po_fan_out")
    assert (payout["status"], payout["amount"]) == ("disbursed", "10.10")


def test_each_other_providers_handler_keeps_what_its_command_reads(stack):
    units = sum(row["units"] for row in stack.landfall("activity"))
    for source in ["cleanedweb", "cleversearch", "properly"]:
        stack.post(source, "handled")
        stack.wait_for_state(source, "handled", "delivered")
    assert sum(row["units"] for row in stack.landfall("activity")) == units + 2
    assert [row["state"] for row in stack.landfall("analyses", "an_handled")] == ["payout.disbursed"]
    assert [row["event_id"] for row in stack.landfall("accounts", "acct_handled")] == ["handled"]


def test_a_failed_attempt_is_retried_under_the_same_id(stack, receiver):
    receiver.scripts["retried"] = [500]
    stack.post("properly", "retried")
    stack.wait_for_state("properly", "retried", "delivered")
    first, second = (headers for headers, _ in receiver.requests["retried"])
    assert (first["webhook-retry-count"], second["webhook-retry-count"]) == ("0", "1")
    assert first["webhook-id"] == second["webhook-id"]


def test_a_failed_event_is_listed_and_replayed(stack, receiver):
    receiver.scripts["replayed"] = [500, 500]
    stack.post("cleff", "replayed")
    stack.wait_for_state("cleff", "replayed", "failed")
    assert [event["id"] for event in stack.landfall("events", "list", "--state", "failed")] == ["replayed"]
    assert [row["destinations"] for row in stack.landfall("replay", "--yes")] == [["receiver"]]
    stack.wait_for_state("cleff", "replayed", "delivered")
    assert len(receiver.requests["replayed"]) == 3


def test_a_410_holds_the_event_until_a_resume(stack, receiver):
    receiver.scripts["gone"] = [410]
    stack.post("cleversearch", "gone")
    wait_for("the hold", lambda: any(row["held"] for row in stack.landfall("destinations", "list")))
    assert stack.landfall("destinations", "test", "receiver")[0]["state"] == "delivered"
    stack.landfall("destinations", "resume", "receiver")
    stack.wait_for_state("cleversearch", "gone", "delivered")


def test_the_scheduled_sweeper_saves_an_event_whose_message_is_lost(stack):
    queue_url, functions = stack.outputs["QueueUrl"], boto3.client("lambda")
    [mapping] = functions.list_event_source_mappings(EventSourceArn=stack.queue_arn(queue_url))["EventSourceMappings"]
    functions.update_event_source_mapping(UUID=mapping["UUID"], Enabled=False)
    stack.post("cleversearch", "lost")
    stack.take_message(queue_url, "event#cleversearch#")
    functions.update_event_source_mapping(UUID=mapping["UUID"], Enabled=True)
    stack.wait_for_state("cleversearch", "lost", "delivered", seconds=240)


def test_doctor_finds_only_what_is_wrong(stack):
    found = owner.findings(owner.landfall(stack.project, [], "doctor", "--stack", NAME, "--json"))
    assert not found and not stack.landfall("dlq", "list")


def test_an_unreadable_message_ends_in_the_dead_letter_queue(stack):
    queue_url = stack.outputs["QueueUrl"]
    # As deployed, its five receives would take an hour.
    stack.sqs.set_queue_attributes(QueueUrl=queue_url, Attributes={"VisibilityTimeout": "1"})
    stack.sqs.send_message(QueueUrl=queue_url, MessageBody="not ours")
    assert stack.take_message(stack.outputs["DeadLetterQueueUrl"], "ours") == "not ours"


def test_a_delivery_to_a_missing_bus_fails(stack):
    """It deletes the bus, so it is last."""
    events = boto3.client("events")
    assert stack.landfall("destinations", "test", "bus")[0]["state"] == "delivered"
    events.remove_targets(Rule="all", EventBusName=BUS, Ids=["queue"])
    events.delete_rule(Name="all", EventBusName=BUS)
    events.delete_event_bus(Name=BUS)
    command = ["destinations", "test", "bus", "--stack", NAME]
    wait_for("the failure", lambda: "does not exist" in owner.landfall(stack.project, [], *command).stdout)
