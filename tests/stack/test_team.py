"""On a stack: jobs in the processor, erasure, the audit log, a restore, and the team console under its own role."""

import json
import random
from urllib.parse import parse_qs, urlsplit

import boto3
import httpx
import pytest
import senders
from deployment import RECEIVER, Deployed, emulator, log_lines, statement_of
from oidc_provider_mock import User, run_server_in_thread
from processes import wait_for

NAME = "team"
MARKER = "cus_7f3a_marker"
CONFIG = """
[sources.cleff]
provider = "cleff"
keys.customer = "customer"
[destinations.app]
type = "http"
url = "http://127.0.0.1:{port}/"
allow_private = true
retry = []
[stack.console]
issuer = "{issuer}"
client_id = "landfall"
operators = ["oncall@example.com"]
"""


@pytest.fixture(scope="module")
def stack(receiver, tmp_path_factory):
    project, users = tmp_path_factory.mktemp("team"), [User(sub="operator", claims={"email": "oncall@example.com"})]
    with run_server_in_thread(user_claims=users) as issuer, emulator(project / "log") as address:
        config = CONFIG.format(port=RECEIVER[1], issuer=f"http://127.0.0.1:{issuer.server_port}")
        (project / "landfall.toml").write_text(config)
        stack = Deployed(address, NAME, project)
        stack.deploy_with_sam()
        # The emulator checks this call against no resource.
        with statement_of("Console", "ssm:GetParametersByPath") as statement:
            statement["Resource"] = "*"
        stack.landfall("secret", "set", "cleff", stdin=senders.SECRET)
        stack.landfall("console", "secret", stdin="the client's secret")
        yield stack


def post(stack, event_id, customer, padding=0):
    body = json.dumps({"id": event_id, "customer": customer, "memo": random.Random(1).randbytes(padding).hex()})
    return stack.post("cleff", event_id, body)


def ids(rows):
    return sorted(row["id"] for row in rows)


def test_a_replay_goes_on_in_the_processor_and_the_audit_log_has_the_aws_identity(stack, receiver):
    names = [f"replayed_{number}" for number in range(3)]
    for name in names:
        receiver.scripts[name] = [500]
        post(stack, name, "cus_replayed")
    for name in names:
        stack.wait_for_state("cleff", name, "failed")
    with stack.without_sweeper():
        [job] = stack.landfall("replay", "--key", "customer=cus_replayed", "--yes", "--detach")
        wait_for("the replay", lambda: all(len(receiver.requests[name]) == 2 for name in names))
    assert ids(stack.landfall("jobs", "wait", job["id"])) == names
    latest = stack.landfall("audit")[0]
    assert (latest["action"], latest["actor"]) == ("replay", boto3.client("sts").get_caller_identity()["Arn"])


def test_an_erased_customer_is_in_no_item_object_or_log_line(stack):
    events = [("erased_large", MARKER, 20_000), ("erased_small", MARKER, 0)]
    for event in events:
        post(stack, *event)
        stack.wait_for_state("cleff", event[0], "delivered")

    def traces():
        items = boto3.client("dynamodb").scan(TableName=stack.outputs["TableName"])["Items"]
        objects = boto3.client("s3").list_objects_v2(Bucket=stack.outputs["BucketName"], Prefix="bodies/")
        # A body is deflated, so it counts by being there.
        own = [item for item in items if MARKER in str(item) or "erased_" in str(item) and "body" in item]
        return len(own), objects["KeyCount"], sum(MARKER in line for line in log_lines())

    assert traces() == (2, 1, 0)
    assert ids(stack.landfall("events", "erase", "--key", f"customer={MARKER}", "--yes")) == [it[0] for it in events]
    assert [post(stack, *event) for event in events] == [(200, "duplicate")] * 2
    assert traces() == (0, 0, 0)


def test_the_console_lets_in_only_a_login_and_works_under_its_own_role(stack, receiver):
    url = stack.outputs["ConsoleUrl"]

    def cookies(response):
        return "; ".join(value.partition(";")[0] for value in response.headers.get_all("set-cookie"))

    assert stack.request("GET", f"{url}/api/v1/events", {})[0].status == 401
    sent_away, _ = stack.request("GET", f"{url}/destinations", {})
    assert parse_qs(urlsplit(sent_away.headers["location"]).query)["redirect_uri"] == [f"{url}/auth/callback"]
    back = httpx.post(sent_away.headers["location"], data={"sub": "operator"}, trust_env=False).headers["location"]
    logged_in, text = stack.request("GET", back, {"Cookie": cookies(sent_away)})
    assert logged_in.headers["location"] == f"{url}/destinations", text
    headers = {"Cookie": cookies(logged_in), "Origin": url}

    def ask(path, body=None):
        response, text = stack.request("GET" if body is None else "POST", url + path, headers, (body or "").encode())
        assert response.status in [200, 202], (path, text)
        return text

    post(stack, "by_console", "cus_console", 20_000)
    stack.wait_for_state("cleff", "by_console", "delivered")
    # The emulator makes no metrics of log lines.
    assert stack.post("cleff", "forged", secret="a guess") == (401, "signature_mismatch")
    line = wait_for("the metric", lambda: next((it for it in log_lines() if '"Refused"' in it), None))
    logged = json.loads(line[line.index("{") :])
    for metrics in logged["_aws"]["CloudWatchMetrics"]:
        for names in metrics["Dimensions"]:
            dimensions = [{"Name": name, "Value": logged[name]} for name in names]
            data = [
                {"MetricName": it["Name"], "Dimensions": dimensions, "Value": logged[it["Name"]]}
                for it in metrics["Metrics"]
            ]
            boto3.client("cloudwatch").put_metric_data(Namespace=metrics["Namespace"], MetricData=data)
    [refusal] = json.loads(ask("/api/v1/refusals"))["refusals"]
    assert (refusal["code"], refusal["count"]) == ("signature_mismatch", 1)

    for path in ["/", "/events", "/entities", "/destinations", "/destinations/app", "/refused", "/jobs", "/audit"]:
        ask(path)
    assert "cus_console" in ask("/api/v1/events/cleff/by_console/body")
    for action in ["pause", "resume", "test"]:
        ask(f"/api/v1/destinations/app/{action}", "{}")
    ask("/api/v1/jobs", '{"kind": "replay", "filter": {"key": ["customer=cus_console"]}, "replay": {"force": true}}')
    wait_for("the replay", lambda: len(receiver.requests["by_console"]) == 2)
    ask("/api/v1/events/cleff/by_console/erase", "{}")
    assert stack.landfall("events", "show", "by_console")[0]["state"] == "erased"
    assert stack.landfall("audit")[0]["actor"] == "oncall@example.com"
    assert [row["status"] for row in stack.landfall("doctor") if "console" in row["check"]] == ["ok"]


def test_what_only_an_earlier_table_has_is_exported_from_it_and_imported(stack):
    post(stack, "stranded", "cus_stranded", 20_000)
    stack.wait_for_state("cleff", "stranded", "delivered")
    dynamodb, own = boto3.client("dynamodb"), stack.outputs["TableName"]
    table = dynamodb.describe_table(TableName=own)["Table"]
    indexes = [
        {key: it[key] for key in ["IndexName", "KeySchema", "Projection"]} for it in table["GlobalSecondaryIndexes"]
    ]
    shape = {key: table[key] for key in ["KeySchema", "AttributeDefinitions"]}
    dynamodb.create_table(TableName="old", BillingMode="PAY_PER_REQUEST", GlobalSecondaryIndexes=indexes, **shape)
    [item] = [item for item in dynamodb.scan(TableName=own)["Items"] if "cus_stranded" in str(item)]
    dynamodb.put_item(TableName="old", Item=item)
    dynamodb.delete_item(TableName=own, Key={key: item[key] for key in ["pk", "sk"]})

    [exported] = stack.landfall("events", "export", "--table", "old")
    assert stack.landfall("events", "import", stdin=json.dumps(exported))[0]["result"] == "new"
    assert stack.landfall("events", "export", "--key", "customer=cus_stranded") == [exported]
