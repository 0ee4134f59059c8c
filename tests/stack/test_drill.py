"""`landfall drill` on a sound stack, and on one that has lost a trigger or a permission."""

import json

import boto3
import pytest
import senders
from deployment import RECEIVER, Deployed, denials, emulator, without
from processes import attempt

NAME = "drill"
CONFIG = f"""
sources.cleff.provider = "cleff"
destinations.app = {{ type = "http", url = "http://127.0.0.1:{RECEIVER[1]}/", allow_private = true }}
"""
STEPS = ["triggers", "permissions", "accepted", "delivered", "deduplicated", "large", "ordered", "retried"]
STEPS += ["spilled", "swept", "alarm", "cleaned up"]


@pytest.fixture(scope="module")
def stack(receiver, tmp_path_factory):
    project = tmp_path_factory.mktemp("drill")
    with emulator(project / "log", may_deny=True) as address:
        (project / "landfall.toml").write_text(CONFIG)
        stack = Deployed(address, NAME, project)
        stack.deploy_with_sam()
        stack.landfall("secret", "set", "cleff", stdin=senders.SECRET)
        yield stack


def drill(stack, *arguments):
    """Each step's row, and the details of those that have failed."""
    done = attempt("landfall", "drill", "--stack", NAME, "--json", *arguments, cwd=stack.project)
    print(done.stdout, done.stderr)
    steps = {row["step"]: row for row in map(json.loads, done.stdout.splitlines())}
    failures = {step: row["detail"] for step, row in steps.items() if row["status"] == "failed"}
    assert (list(steps), done.returncode) == (STEPS, int(bool(failures)))
    assert not stack.landfall("events", "list")
    return steps, failures


def what_a_drill_makes(stack):
    alarms = boto3.client("cloudwatch").describe_alarms()["MetricAlarms"]
    return (
        {alarm["AlarmName"] for alarm in alarms},
        stack.sqs.list_queues()["QueueUrls"],
        boto3.client("sns").list_subscriptions()["Subscriptions"],
        boto3.client("s3").list_objects_v2(Bucket=stack.outputs["BucketName"])["KeyCount"],
    )


def test_it_passes_on_a_sound_stack_reaches_no_destination_and_cleans_up(stack, receiver):
    before = what_a_drill_makes(stack), len(receiver.arrivals)
    steps, _ = drill(stack)
    assert {row["status"] for row in steps.values()} == {"passed"}
    assert all(steps[step]["milliseconds"] is not None for step in ["accepted", "delivered", "swept", "alarm"])
    assert (what_a_drill_makes(stack), len(receiver.arrivals)) == before
    assert not denials()


def test_it_names_a_trigger_that_is_removed(stack):
    functions = boto3.client("lambda")
    queue = stack.queue_arn(stack.outputs["QueueUrl"])
    [trigger] = functions.list_event_source_mappings(EventSourceArn=queue)["EventSourceMappings"]
    functions.delete_event_source_mapping(UUID=trigger["UUID"])
    try:
        steps, failures = drill(stack, "--no-alarm")
    finally:
        kept = {key: trigger[key] for key in ["EventSourceArn", "BatchSize", "FunctionResponseTypes"]}
        functions.create_event_source_mapping(FunctionName=trigger["FunctionArn"], **kept)
    assert failures.keys() == {"triggers", "delivered"}
    assert all("the main queue's trigger of the processor is missing" in detail for detail in failures.values())
    assert steps["ordered"]["status"] == "skipped"


@pytest.mark.parametrize(
    ("role", "action", "step"),
    [
        ("SourceCleff", "sqs:SendMessage", "delivered"),
        ("SourceCleff", "dynamodb:PutItem", "delivered"),
        ("Processor", "dynamodb:GetItem", "delivered"),
    ],
)
def test_it_names_a_permission_that_is_removed(stack, role, action, step):
    with without(role, action):
        _, failures = drill(stack, "--no-alarm")
    assert failures.keys() == {"permissions", step}
    assert failures["permissions"] == f"the role of {role} lacks {action}"
    assert f"{role} has logged" in failures[step] and action in failures[step]
