"""An owner's stories on the deployed stack, with the doubles as the providers."""

import json
import os
import re
import socket
import subprocess
import threading
import time
from collections import Counter
from contextlib import contextmanager, suppress
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import ProxyHandler, Request, build_opener

import boto3
import owner
import pytest
import senders
import yaml
from deployment import FORGIVEN, NAME, RECEIVER, Stack, denials, emulator, log_lines, without
from doubles import Cleff, Properly
from processes import ROOT, free_address, run, serving, wait_for
from standardwebhooks import Webhook


class Production(Stack):
    def __init__(self, address, template, folder):
        super().__init__(address, template, folder)

        def post(url, headers, body):
            return self.request("POST", url, headers, body)[0].status

        self.doubles = {"cleff": Cleff(post), "properly": Properly(post)}
        apis = [f'{name}.api_url = "{double.url}"\n' for name, double in self.doubles.items()]
        self.config = (ROOT / "landfall.toml").read_text() + "[env.emulator.sources]\n" + "".join(apis)
        (folder / "landfall.toml").write_text(self.config)

    def run(self, *arguments, **options):
        return owner.landfall(self.project, self.doubles.values(), *arguments, "--stack", NAME, "--json", **options)

    def landfall(self, *arguments, **options):
        return owner.rows(self.run(*arguments, **options))

    def problems(self):
        return owner.findings(self.run("doctor"))


@pytest.fixture(scope="module")
def stack(template, receiver, tmp_path_factory):
    folder = tmp_path_factory.mktemp("production")
    with emulator(folder / "emulator.log") as address:
        stack = Production(address, template, folder)
        with stack.doubles["cleff"], stack.doubles["properly"]:
            assert stack.problems().keys() == {"secret", "subscription"}
            for source in senders.PROVIDERS:
                stack.landfall("register", source, stdin=senders.SECRET)
            yield stack


def arrivals(stack, receiver, marks):
    """The headers of the request for each mark, once all is delivered. Each must have come exactly once."""

    def requests():
        every = [request for requests in list(receiver.requests.values()) for request in requests]
        return [(mark, headers) for mark in marks for headers, body in every if f'"{mark}"'.encode() in body]

    wait_for("every event", lambda: len(dict(requests())) == len(marks), seconds=240)
    wait_for("an empty backlog", lambda: not stack.landfall("events", "list", "--state", "pending"), seconds=240)
    assert Counter(mark for mark, _ in requests()) == Counter(marks)
    return dict(requests())


@pytest.mark.parametrize("source", ["cleff", "properly"])
def test_register_then_receive(stack, receiver, source):
    [registered] = stack.landfall("register", source)
    assert (registered["action"], registered["url"]) == ("unchanged", stack.url(source, "Url"))
    [headers] = arrivals(stack, receiver, [stack.doubles[source].emit()]).values()
    assert headers["landfall-source"] == source and "landfall-origin" not in headers
    assert not stack.problems()


@pytest.mark.parametrize("source", ["cleff", "properly"])
def test_rotate_under_load_with_nothing_lost(stack, receiver, source):
    double, marks, done = stack.doubles[source], [], threading.Event()

    def load():
        while not done.wait(0.2):
            marks.append(double.emit())

    sender = threading.Thread(target=load)
    sender.start()
    try:
        for _ in range(2):
            time.sleep(2)
            stack.landfall("rotate", source)
        time.sleep(2)
    finally:
        done.set()
        sender.join()
    double.settle()
    assert len(double.secrets) == 3 and len(arrivals(stack, receiver, marks)) >= 20


def test_outage_auto_disable_backfill_and_each_event_once(stack, receiver):
    properly = stack.doubles["properly"]
    missed = properly.lose_until_disabled()
    assert stack.problems()["subscription"]["fix"] == f"landfall backfill properly --stack {NAME}"
    live = []
    properly.after_call = lambda method, target: method == "PATCH" and live.append(properly.emit())
    properly.fail("GET", "/events", 429, 503)
    stack.landfall("backfill", "properly")
    assert stack.landfall("backfill", "properly")[-1]["summary"]["stored"] == 0
    properly.after_call = lambda *_: None
    properly.settle()

    arrived = arrivals(stack, receiver, missed + live)
    assert [arrived[mark]["landfall-event-id"][:4] for mark in missed] == ["whd_"] * 12 + ["evt_"] * 12
    assert {arrived[mark]["landfall-origin"] for mark in missed} == {"backfill"}
    assert len(live) == 1 and not stack.problems()


def test_neither_a_local_folder_nor_another_source_can_take_the_stacks_url(stack):
    assert "another gateway" in stack.run("register", "properly", "--url", stack.url("cleff", "Url")).stderr
    refusal = owner.landfall(stack.project, stack.doubles.values(), "register", "cleff", "--env", "emulator").stderr
    assert stack.url("cleff", "Url") in refusal and "--take-over" in refusal


def test_doctor_sees_a_change_that_is_not_deployed(stack):
    (stack.project / "landfall.toml").write_text(stack.config.replace('retry = ["2s"]', 'retry = ["3s"]'))
    try:
        found = stack.problems()["configuration"]
    finally:
        (stack.project / "landfall.toml").write_text(stack.config)
    assert found["detail"].endswith("[destinations.receiver]") and "sam deploy --config-env emulator" in found["fix"]


def logged(**fields):
    lines = [json.loads(line) for line in log_lines() if line.startswith("{")]
    return [line for line in lines if fields.items() <= line.items()]


def test_dead_letters_are_listed_redriven_and_discarded(stack, receiver):
    stack.post("cleversearch", "dead")
    [key] = wait_for("its log", lambda: {line["key"] for line in logged(id="dead")})
    for text in [json.dumps({"event": key}), "not ours"]:
        stack.sqs.send_message(QueueUrl=stack.outputs["DeadLetterQueueUrl"], MessageBody=text)
    stack.wait_for_state("cleversearch", "dead", "delivered")
    assert "dlq redrive" in stack.problems()["dead letters"]["fix"]
    for _ in range(2):
        listed = {row["state"]: row["id"] for row in stack.landfall("dlq", "list")}
        assert listed == {"delivered": "dead", "foreign": None}
    assert stack.landfall("dlq", "discard") + stack.landfall("dlq", "redrive") == [{"discarded": 1}, {"redriven": 1}]
    assert not stack.landfall("dlq", "list") and not stack.problems()
    assert len(receiver.requests["dead"]) == 1


@contextmanager
def relay(address, target):
    """A network between a command and the emulator, which is cut when this ends."""
    connections = []

    def pump(source, sink):
        with suppress(OSError):
            while data := source.recv(65536):
                sink.sendall(data)

    def accept(server):
        with suppress(OSError):
            while True:
                pair = [server.accept()[0], socket.create_connection(target)]
                connections.extend(pair)
                for ends in (pair, pair[::-1]):
                    threading.Thread(target=pump, args=ends, daemon=True).start()

    with socket.create_server(address) as server:
        threading.Thread(target=accept, args=[server], daemon=True).start()
        yield
        for connection in [server, *connections]:
            with connection, suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)


def test_listen_catches_up_after_a_disconnect_and_disturbs_no_delivery(stack, receiver):
    address, log = free_address("127.0.0.1"), stack.project / "listen.log"
    command = ["landfall", "listen", "--stack", NAME, "--forward-to", f"http://127.0.0.1:{RECEIVER[1]}/mine"]
    variables = os.environ | {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{address[1]}"}

    def says(text):
        wait_for(text, lambda: text in log.read_text())

    with log.open("w") as output:
        with relay(address, stack.address):
            listener = subprocess.Popen(command, cwd=stack.project, env=variables, stdout=output, stderr=output)
            says("Listening")
            stack.post("cleversearch", "heard")
            says("heard  HTTP 200")
        try:
            says("will catch up")
            stack.post("cleversearch", "caught_up")
            with relay(address, stack.address):
                says("Caught up")
                says("caught_up  HTTP 200")
        finally:
            listener.terminate()
            listener.wait()

    mine = Webhook(run("landfall", "destinations", "secret", "forward", cwd=stack.project).strip())
    for event_id in ["heard", "caught_up"]:
        deliveries = stack.wait_for_state("cleversearch", event_id, "delivered")["deliveries"]
        assert [len(delivery["attempts"]) for delivery in deliveries] == [1, 1, 1, 1]
        real = {delivery["webhook_id"] for delivery in deliveries}
        [(headers, body)] = [copy for copy in receiver.requests[event_id] if copy[0]["webhook-id"] not in real]
        assert mine.verify(body, headers) == json.loads(senders.body(event_id))


def test_the_console_shows_and_replays_a_stacks_event_and_hands_out_none_of_its_secrets(stack, receiver):
    receiver.scripts["shown"] = [500, 500]
    stack.post("cleversearch", "shown")
    stack.wait_for_state("cleversearch", "shown", "failed")
    address = free_address("127.0.0.1")
    url, browser = f"http://127.0.0.1:{address[1]}", build_opener(ProxyHandler({}))

    def visit(path, form=None):
        return browser.open(Request(url + path, form, {"Authorization": "Bearer a-token"}))

    command = ["landfall", "console", "--stack", NAME, "--listen", url[7:]]
    with serving(command, address, cwd=stack.project, env=os.environ | {"LANDFALL_CONSOLE_TOKEN": "a-token"}):
        with pytest.raises(HTTPError, match="401"):
            browser.open(url)
        overview = visit("/").read().decode()
        assert stack.url("cleff", "Url") in overview and "1 event has used up its retries" in overview
        event = visit("/events?id=shown").url.removeprefix(url)
        (stack.project / "shown.json").write_bytes(visit(event + "/lambda.json").read())
        form = re.findall(r'type="hidden" name="(\w+)" value="([^"]+)"', visit("/replay").read().decode())
        assert "/jobs/" in visit("/replay", urlencode(form).encode()).url
    stack.wait_for_state("cleversearch", "shown", "delivered")
    run("landfall", "verify", "cleversearch", "shown.json", cwd=stack.project)
    assert stack.run("verify", "cleversearch", "shown.json").returncode == 1


def test_the_logs_follow_an_event_and_hold_no_body_or_secret(stack, receiver):
    receiver.scripts["followed"] = [500]
    stack.post("cleanedweb", "followed", senders.body("followed", memo="private words"))
    stack.wait_for_state("cleanedweb", "followed", "delivered")

    def story():
        lines = sorted(logged(id="followed"), key=lambda line: line["timestamp"])
        return [line["message"] for line in lines if line.get("destination", "receiver") == "receiver"]

    wait_for("the whole story", lambda: story() == ["accepted", "retrying", "delivered"])
    assert all(line["request_id"] for line in logged(id="followed"))
    text = "\n".join(log_lines())
    secrets = [secret for double in stack.doubles.values() for secret in double.secrets]
    assert not [hidden for hidden in ["private words", senders.SECRET, *secrets] if hidden in text]


def test_each_alarm_on_our_metrics_watches_a_series_that_the_functions_write(stack, receiver):
    receiver.scripts["doomed"] = [500, 500]
    stack.post("cleversearch", "doomed")
    assert stack.post("cleanedweb", "refused", '{"id": "refused"}') == (422, "contract_violation")
    assert stack.post("cleversearch", "doomed", senders.body("doomed", memo="a conflict")) == (200, "duplicate")
    stack.wait_for_state("cleversearch", "doomed", "failed")
    stack.landfall("replay", "--yes")
    assert not denials()
    with without("SourceCleversearch", "dynamodb:PutItem"):
        assert stack.post("cleversearch", "spilled") == (200, "accepted")
    wait_for("the spilled event", lambda: receiver.requests["spilled"])
    FORGIVEN.update(denials())

    def written():
        for line in logged(Stack=NAME):
            for directive in line["_aws"]["CloudWatchMetrics"]:
                dimensions = frozenset((name, line[name]) for name in directive["Dimensions"][0])
                for metric in directive["Metrics"]:
                    assert isinstance(line[metric["Name"]], float)
                    yield directive["Namespace"], metric["Name"], dimensions

    watched = {
        (
            alarm["Namespace"],
            alarm["MetricName"],
            frozenset((pair["Name"], pair["Value"]) for pair in alarm["Dimensions"]),
        )
        for alarm in boto3.client("cloudwatch").describe_alarms()["MetricAlarms"]
        if not alarm["Namespace"].startswith("AWS/")
    }
    assert len(watched) == 15
    wait_for("every series", lambda: watched <= set(written()))
    [dashboard] = boto3.client("cloudwatch").list_dashboards()["DashboardEntries"]
    body = boto3.client("cloudwatch").get_dashboard(DashboardName=dashboard["DashboardName"])["DashboardBody"]
    assert "${" not in body and set(re.findall(r'"Landfall","(\w+)"', body)) <= {name for _, name, _ in written()}


def test_an_ingest_role_cannot_read_another_sources_secret(stack):
    assert not denials()
    resources, functions = boto3.client("cloudformation"), boto3.client("lambda")

    def physical(logical_id):
        found = resources.describe_stack_resource(StackName=NAME, LogicalResourceId=logical_id)
        return found["StackResourceDetail"]["PhysicalResourceId"]

    name = physical("SourceCleversearchFunction")
    own = functions.get_function_configuration(FunctionName=name)["Environment"]["Variables"]
    # The two secrets have the same value, so only the role stands in the way.
    other = own | {"LANDFALL_ARN_SECRET_CLEVERSEARCH": stack.outputs["SourceCleanedwebSecretArn"]}
    functions.update_function_configuration(FunctionName=name, Environment={"Variables": other})
    wait_for("the refusal", lambda: stack.post("cleversearch", "borrowed") == (503, "secret_unavailable"))
    wait_for("its reason", denials)
    functions.update_function_configuration(FunctionName=name, Environment={"Variables": own})
    wait_for("the recovery", lambda: stack.post("cleversearch", "borrowed")[0] == 200)
    boto3.client("logs").delete_log_group(logGroupName=physical("SourceCleversearchLogs"))


def test_a_new_stack_adopts_the_retained_table_and_its_subscription(stack, receiver):
    """It deletes the stack, so it is last."""
    properly, large = stack.doubles["properly"], senders.body("kept", memo=os.urandom(50_000).hex())
    stack.landfall("destinations", "pause", "receiver")
    stack.post("cleversearch", "kept", large)
    wait_for("the hold", lambda: any(row["held"] for row in stack.landfall("destinations", "list")))
    assert not denials()
    run("sam", "delete", "--stack-name", NAME, "--no-prompts", "--region", "us-east-1", cwd=stack.project)
    properly.outage = True
    missed = properly.emit()
    properly.settle()
    properly.outage = False

    adopt = f'adopt = {{ table = "{stack.outputs["TableName"]}", bucket = "{stack.outputs["BucketName"]}" }}'
    (stack.project / "landfall.toml").write_text(f"{stack.config}[env.emulator.stack]\n{adopt}\n")
    run("landfall", "template", cwd=stack.project)
    run("sam", "validate", "--lint", cwd=stack.project)
    run("sam", "build", cwd=stack.project)
    built = stack.project / ".aws-sam/build/template.yaml"
    adopting = yaml.safe_load(built.read_text())
    # On AWS a secret's Ref is its ARN, which is new in a new stack. The emulator's is a name that comes again.
    ref, arn = {"Ref": "DestinationReceiverSecret"}, {"Fn::GetAtt": ["DestinationReceiverSecret", "Id"]}
    built.write_text(yaml.safe_dump(json.loads(json.dumps(adopting).replace(json.dumps(ref), json.dumps(arn)))))
    stack.deploy(built)

    wait_for("the pause", lambda: "new signing secret" in json.dumps(stack.landfall("destinations", "list")), 180)
    assert "update-time-to-live" in stack.problems()["adopted table"]["fix"]
    tables, table = boto3.client("dynamodb"), {"TableName": stack.outputs["TableName"]}
    tables.update_time_to_live(**table, TimeToLiveSpecification={"Enabled": True, "AttributeName": "expires"})
    tables.update_continuous_backups(**table, PointInTimeRecoverySpecification={"PointInTimeRecoveryEnabled": True})
    assert "adopted table" not in stack.problems()
    stack.landfall("register", "cleversearch", stdin=senders.SECRET)
    assert stack.post("cleversearch", "kept", large) == (200, "duplicate")
    assert "--take-over" in stack.run("register", "properly").stderr
    stack.landfall("register", "properly", "--take-over")
    assert stack.landfall("backfill", "properly")[-1]["summary"]["stored"] == 1
    stack.landfall("destinations", "resume", "receiver")
    arrivals(stack, receiver, ["kept", missed, properly.emit()])
    assert receiver.requests["kept"][0][1] == large.encode()
