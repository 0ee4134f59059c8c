"""The functions' binaries against `landfall store`, with no container."""

import json
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from deployment import RECEIVER
from processes import run
from runtime_api import function

FUNCTION = "arn:aws:lambda:eu-west-1:123456789012:function:book:live"
TOPIC = "arn:aws:sns:eu-west-1:123456789012:hooks"
SIGNED_URL = f"http://127.0.0.1:{RECEIVER[1]}/prod/a%20b?z=1&a=x%2Fy"
KEYS = {"AWS_ACCESS_KEY_ID": "role", "AWS_SECRET_ACCESS_KEY": "its-secret", "AWS_SESSION_TOKEN": "its/token+="}
DESTINATIONS = f"""
[destinations]
function = {{ type = "lambda", function = "{FUNCTION}", commit = true }}
topic = {{ type = "sns", topic_arn = "{TOPIC}" }}
archive = {{ type = "s3", bucket = "shop-events", prefix = "hooks" }}
[destinations.signed]
type = "http"
url = "{SIGNED_URL}"
allow_private = true
auth = {{ type = "sigv4", service = "execute-api", region = "eu-west-1" }}
"""


@contextmanager
def functions(prebuilt, project, destinations, calls):
    """Ingest and the processor of a new project. Afterwards `calls` has what the store printed."""
    run("landfall", "init", "--provider", "stripe", cwd=project)
    with (project / "landfall.toml").open("a") as config:
        config.write(destinations)
    command = ["landfall", "store", "--listen", "127.0.0.1:0", "--json"]
    with subprocess.Popen(command, cwd=project, stdout=subprocess.PIPE, text=True) as store:
        with ExitStack() as running:
            running.callback(store.terminate)
            written = Path(project, json.loads(store.stdout.readline())["env_vars"]).read_text()
            variables = json.loads(written.replace("host.docker.internal", "127.0.0.1"))["Parameters"] | KEYS
            # `sam local invoke` gives each resource's logical id.
            variables |= {
                "AWS_REGION": "us-east-1",
                "LANDFALL_CONFIG": str(project / "landfall.toml"),
                "LANDFALL_SOURCE": "stripe",
                "LANDFALL_BUCKET": "Bucket",
                "LANDFALL_QUEUE_URL": "Queue",
                "LANDFALL_ARN_SIGNING_SECRET_SIGNED": "DestinationSignedSecret",
            }
            binaries = (prebuilt / f"x86_64/landfall-{name}" for name in ["ingest", "processor"])
            yield [running.enter_context(function([binary], variables)) for binary in binaries]
        calls |= {call["operation"]: call["request"] for call in map(json.loads, store.stdout)}


@pytest.fixture(scope="module")
def processed(prebuilt, receiver, tmp_path_factory):
    """The event that `init` wrote once both functions have had it, its body, and the calls that the store printed."""
    project, calls = tmp_path_factory.mktemp("store"), {}
    with functions(prebuilt, project, DESTINATIONS, calls) as (ingest, processor):
        assert ingest(project / "events/stripe.json")["statusCode"] == 200
        assert processor(project / "events/sqs.json") == {"batchItemFailures": []}
    event = json.loads(run("landfall", "events", "list", "--json", cwd=project))
    return event, json.loads((project / "events/stripe.json").read_text())["body"], calls


def test_the_store_takes_and_shows_the_calls_to_a_function_a_topic_and_a_bucket(processed):
    event, body, calls = processed
    states = {delivery["destination"]: delivery["state"] for delivery in event["deliveries"]}
    assert states == dict.fromkeys(["function", "topic", "archive", "signed"], "delivered")
    texts = [calls["Invoke"]["Body"], calls["Publish"]["Message"], calls["PutObject"]["Body"]]
    assert [json.loads(text)["body"] for text in texts] == [body] * 3
    assert (calls["Invoke"]["Target"], calls["Publish"]["TopicArn"]) == (FUNCTION, TOPIC)
    assert calls["PutObject"]["Target"].startswith(f"hooks/source=stripe/date={event['received_at'][:10]}/")


def test_botocore_makes_the_same_signature_as_the_processor(processed, receiver):
    [(headers, body)] = receiver.requests[processed[0]["id"]]
    fields = dict(field.strip(",").split("=") for field in headers["authorization"].split()[1:])
    signed = {name: headers[name] for name in fields["SignedHeaders"].split(";")}
    assert {"host", "x-amz-security-token", "webhook-signature"} <= signed.keys()
    assert signed["x-amz-security-token"] == KEYS["AWS_SESSION_TOKEN"]

    request = AWSRequest("POST", SIGNED_URL, signed, body)
    request.context["timestamp"] = signed["x-amz-date"]
    signer = SigV4Auth(Credentials(*KEYS.values()), "execute-api", "eu-west-1")
    signature = signer.signature(signer.string_to_sign(request, signer.canonical_request(request)), request)
    assert (fields["Credential"], fields["Signature"]) == (signer.scope(request), signature)


def test_the_processor_ends_a_run_that_cannot_be_interrupted_and_goes_on(prebuilt, tmp_path):
    (tmp_path / "t.js").write_text("export default () => Array.prototype.reverse.call({ length: 2 ** 52 });")
    destination = f'[destinations.topic]\ntype = "sns"\ntopic_arn = "{TOPIC}"\ntransform = "t.js"\nretry = []\n'
    with functions(prebuilt, tmp_path, destination, {}) as (ingest, processor):
        ingest(tmp_path / "events/stripe.json")
        for _ in range(2):
            assert processor(tmp_path / "events/sqs.json") == {"batchItemFailures": []}
        threads = Path(f"/proc/{processor.process.pid}/task").glob("*/comm")
        assert "script\n" not in [name.read_text() for name in threads]
    [delivery] = json.loads(run("landfall", "events", "list", "--json", cwd=tmp_path))["deliveries"]
    assert [attempt["error"] for attempt in delivery["attempts"]] == ["t.js: it ran for more than 1 second"]
