"""The stack on the emulator, and the owner's side of its destinations."""

import json
import os
import re
import sys
import threading
import tomllib
from collections import defaultdict
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

import boto3
import senders
from processes import ROOT, free_address, run, serving, wait_for

NAME = "landfall-emulator"
DOORS = ["Url", "ApiUrl"]
# As in [env.emulator.destinations]. Tests with a configuration of their own can take another.
RECEIVER = ("127.0.0.1", int(os.environ.get("RECEIVER_PORT", "4599")))
QUEUE = BUS = "received"
# What the sweeper has logged while the bucket still had its policy.
FORGIVEN = set()


@contextmanager
def emulator(log, may_deny=False):
    host, port = address = free_address("127.0.0.1")
    os.environ["AWS_ENDPOINT_URL"] = f"http://{host}:{port}"
    settings = {"BIND_HOST": host, "GATEWAY_PORT": str(port), "IOT_MTLS_ENABLED": "0", "SFTP_ENABLED": "0"}
    # Each function then runs under its own role.
    settings["AUTH"] = "true"
    command = [Path(sys.executable).with_name("ministack")]
    with log.open("w") as output, serving(command, address, env=os.environ | settings, stdout=output, stderr=output):
        FORGIVEN.clear()
        yield address
        assert may_deny or not denials(), denials()[0]


def denials():
    """The functions log each call that fails, even one that they can do without."""
    denied = [line for line in log_lines() if "AccessDenied" in line and line not in FORGIVEN]
    # On AWS the grant for one message covers a batch.
    return [line for line in denied if not re.search("perform: sqs:(Send|Delete)MessageBatch ", line)]


def log_lines():
    """All that the functions have written."""
    logs = boto3.client("logs")
    groups = [group["logGroupName"] for group in logs.describe_log_groups()["logGroups"]]
    pages = (page for name in groups for page in logs.get_paginator("filter_log_events").paginate(logGroupName=name))
    return [event["message"] for page in pages for event in page["events"]]


@contextmanager
def statement_of(logical_id, action):
    """The statement that allows a role an action, to change where the emulator reads it otherwise than AWS."""
    iam = boto3.client("iam")
    [role] = [{"RoleName": role["RoleName"]} for role in iam.list_roles()["Roles"] if logical_id in role["RoleName"]]
    [role["PolicyName"]] = iam.list_role_policies(**role)["PolicyNames"]
    policy = iam.get_role_policy(**role)["PolicyDocument"]
    [statement] = [statement for statement in policy["Statement"] if action in statement["Action"]]
    yield statement
    iam.put_role_policy(**role, PolicyDocument=json.dumps(policy))


@contextmanager
def without(role, action):
    """Takes an action from a role for a while."""
    with statement_of(role, action) as statement:
        whole, statement["Sid"] = dict(statement), "Cut"
        statement["Action"] = [*(other for other in whole["Action"] if other != action), "sqs:ListQueues"]
    try:
        yield
    finally:
        with statement_of(role, "sqs:ListQueues") as statement:
            statement.clear()
            statement.update(whole)


class Receiver(ThreadingHTTPServer):
    """Answers each event's scripted statuses in turn, and then 200. `arrivals` has each request's event id in turn."""

    # The default of 5 drops connections in a burst.
    request_queue_size = 256

    def __init__(self):
        self.requests, self.scripts, self.arrivals = defaultdict(list), defaultdict(list), []
        super().__init__(RECEIVER, self.Handler)
        threading.Thread(target=self.serve_forever, daemon=True).start()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            event_id, body = self.headers["landfall-event-id"], self.rfile.read(int(self.headers["content-length"]))
            self.server.requests[event_id].append((dict(self.headers), body))
            self.server.arrivals.append(event_id)
            script = self.server.scripts[event_id]
            self.send_response(script.pop(0) if script else 200)
            self.send_header("content-length", "0")
            self.end_headers()


class Deployed:
    """Any stack on the emulator, as its manifest describes it."""

    def __init__(self, address, name, project):
        self.address, self.name, self.project, self.sqs = address, name, project, boto3.client("sqs")

    def deploy_with_sam(self):
        """Deploys the project's landfall.toml as an owner would."""
        run("landfall", "template", cwd=self.project)
        run("sam", "build", cwd=self.project)
        run("sam", "deploy", "--stack-name", self.name, cwd=self.project)
        self.read_manifest()
        self.allow_plain_http()

    def read_manifest(self):
        parts = boto3.client("ssm").get_parameters_by_path(Path=f"/landfall/{self.name}")["Parameters"]
        self.outputs = {key: value for part in parts for key, value in json.loads(part["Value"]).items()}

    def allow_plain_http(self):
        """The bucket's policy refuses whatever is not TLS, which the emulator does not speak."""
        boto3.client("s3").delete_bucket_policy(Bucket=self.outputs["BucketName"])
        FORGIVEN.update(denials())

    def queue_arn(self, url):
        return self.sqs.get_queue_attributes(QueueUrl=url, AttributeNames=["QueueArn"])["Attributes"]["QueueArn"]

    def landfall(self, *arguments, stdin=""):
        output = run("landfall", *arguments, "--stack", self.name, "--json", stdin=stdin, cwd=self.project)
        return [json.loads(line) for line in output.splitlines()]

    def url(self, source, door):
        return self.outputs.get(f"Source{source.title()}{door}") or f"{self.outputs['ApiEndpoint']}/webhooks/{source}"

    def request(self, method, url, headers, body=b""):
        """The response and its text. The emulator routes by the Host header."""
        parts = urlsplit(url)
        with closing(HTTPConnection(*self.address, timeout=60)) as connection:
            connection.request(method, url.partition(parts.netloc)[2], body, {"Host": parts.netloc} | headers)
            response = connection.getresponse()
            return response, response.read().decode()

    def post(self, source, event_id, text=None, door="Url", secret=senders.SECRET):
        """The status, and the answer's `status` or `code`."""
        text = text or senders.body(event_id)
        headers = {"Content-Type": "application/json"} | senders.sign(source, event_id, text, secret)
        response, answer = self.request("POST", self.url(source, door), headers, text.encode())
        answer = json.loads(answer)
        return response.status, answer.get("code", answer.get("status"))

    @contextmanager
    def without_sweeper(self):
        """Meanwhile, only an event whose message is sent gets delivered."""
        events = boto3.client("events")
        [rule] = [rule["Name"] for rule in events.list_rules()["Rules"] if rule.get("ScheduleExpression")]
        events.disable_rule(Name=rule)
        try:
            yield
        finally:
            events.enable_rule(Name=rule)

    def wait_for_state(self, source, event_id, state, seconds=90):
        def event_in_state():
            [event] = self.landfall("events", "show", source, event_id)
            return event["state"] == state and event

        return wait_for(f"{event_id} to be {state}", event_in_state, seconds)

    def take_message(self, queue_url, containing):
        def matching():
            messages = self.sqs.receive_message(QueueUrl=queue_url, MaxNumberOfMessages=10).get("Messages", [])
            for message in messages:
                self.sqs.delete_message(QueueUrl=queue_url, ReceiptHandle=message["ReceiptHandle"])
            return next((message["Body"] for message in messages if containing in message["Body"]), None)

        return wait_for(f"a message with {containing}", matching)


class Stack(Deployed):
    """The environment `emulator` of the shipped landfall.toml, with its queue and its bus."""

    def __init__(self, address, template, project=ROOT):
        # An environment inherits the owner's own destinations, which must not get test events.
        own = tomllib.loads((ROOT / "landfall.toml").read_text("utf-8-sig")).get("destinations", {})
        shipped = {"cleanedweb-activity", "cleff-payouts", "cleversearch-analyses", "properly-accounts"}
        assert own.keys() == shipped, "run the stack test with the landfall.toml that Landfall ships"
        super().__init__(address, NAME, project)
        self.queue_url = self.sqs.create_queue(QueueName=QUEUE)["QueueUrl"]
        self.bus_queue_url = self._create_bus()
        self.deploy(template)

    def deploy(self, template):
        run("sam", "deploy", "-t", template, "--config-file", ROOT / "samconfig.toml", "--config-env", "emulator")
        described = boto3.client("cloudformation").describe_stacks(StackName=NAME)["Stacks"][0]
        self.outputs = {output["OutputKey"]: output["OutputValue"] for output in described["Outputs"]}
        self.suit_the_emulator()

    def suit_the_emulator(self):
        self.allow_plain_http()
        # The emulator takes the name in DescribeEventBus for a rule's.
        with statement_of("Processor", "events:DescribeEventBus") as statement:
            own = statement["Resource"] if isinstance(statement["Resource"], list) else [statement["Resource"]]
            statement["Resource"] = [*own, f"arn:aws:events:*:*:rule/default/{BUS}"]

    def _create_bus(self):
        """A bus whose events from Landfall end in a queue, and that queue's URL."""
        url, events = self.sqs.create_queue(QueueName="from-bus")["QueueUrl"], boto3.client("events")
        events.create_event_bus(Name=BUS)
        events.put_rule(Name="all", EventBusName=BUS, EventPattern=json.dumps({"source": [{"prefix": "landfall."}]}))
        events.put_targets(Rule="all", EventBusName=BUS, Targets=[{"Id": "queue", "Arn": self.queue_arn(url)}])
        return url
