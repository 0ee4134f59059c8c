"""The functions' binaries against `landfall store`, with no container: this file plays Lambda's Runtime API."""

import json
import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from queue import Queue

import pytest
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from deployment import RECEIVER
from processes import run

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


def invoke(binary, event, variables):
    """Starts a function, gives it one event, and gives its answer."""
    events, answers = Queue(), Queue()
    events.put(event)

    class Runtime(BaseHTTPRequestHandler):
        def do_GET(self):
            if event := events.get():
                self.send_response(200)
                self.send_header("lambda-runtime-aws-request-id", "1")
                self.send_header("lambda-runtime-deadline-ms", str(2**42))
                self.end_headers()
                self.wfile.write(event)

        def do_POST(self):
            answers.put(json.loads(self.rfile.read(int(self.headers["content-length"]))))
            self.send_response(202)
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Runtime) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        own = {"NAME": binary.name, "VERSION": "1", "MEMORY_SIZE": "512"}
        own = {f"AWS_LAMBDA_FUNCTION_{name}": value for name, value in own.items()}
        own["AWS_LAMBDA_RUNTIME_API"] = f"127.0.0.1:{server.server_port}"
        with subprocess.Popen([binary], env=os.environ | own | variables) as process:
            try:
                return answers.get(timeout=60)
            finally:
                process.kill()
                events.put(None)
                server.shutdown()


@pytest.fixture(scope="module")
def processed(prebuilt, receiver, tmp_path_factory):
    """The event that `init` wrote once both functions have had it, its body, and the calls that the store printed."""
    project = tmp_path_factory.mktemp("store")
    run("landfall", "init", "--provider", "stripe", cwd=project)
    with (project / "landfall.toml").open("a") as config:
        config.write(DESTINATIONS)
    request, batch = ((project / f"events/{name}.json").read_bytes() for name in ["stripe", "sqs"])
    command = ["landfall", "store", "--listen", "127.0.0.1:0", "--json"]
    with subprocess.Popen(command, cwd=project, stdout=subprocess.PIPE, text=True) as store:
        try:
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
            assert invoke(prebuilt / "x86_64/landfall-ingest", request, variables)["statusCode"] == 200
            assert invoke(prebuilt / "x86_64/landfall-processor", batch, variables) == {"batchItemFailures": []}
        finally:
            store.terminate()
        calls = {call["operation"]: call["request"] for call in map(json.loads, store.stdout)}
    event = json.loads(run("landfall", "events", "list", "--json", cwd=project))
    return event, json.loads(request)["body"], calls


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
