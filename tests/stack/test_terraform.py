"""One project, deployed with SAM and with OpenTofu to one emulator. test_deployed.py has the stories."""

import json
import re

import boto3
import pytest
import senders
import yaml
from deployment import RECEIVER, Deployed, emulator
from processes import attempt, run
from tofu import Tofu

TAGS = {"team": "payments", "cost center": "a/1"}
# Between them, these have each kind of grant. No event is ever sent to these stacks, so none of the URLs is called.
MORE = """
[sources.mail-events]
provider = "mailgun"
[sources.stripe]
provider = "stripe"
reconcile = "15m"
api_url = "http://127.0.0.1:1"
[sources.meta]
provider = "meta"
redact = ["entry.*.changes.*.value.contacts"]
[destinations]
queue = { type = "sqs", queue_url = "https://sqs.eu-west-1.amazonaws.com/123456789012/in" }
bus = { type = "eventbridge", bus = "orders" }
books = { type = "handler", handler = "cleff-payouts", sources = ["cleff"], tables = ["ledger"], kms_key = "k1" }
function = { type = "lambda", function = "book:live", commit = true, tables = ["balances"] }
topic = { type = "sns", topic_arn = "arn:aws:sns:eu-west-1:123456789012:hooks", kms_key = "k2" }
archive = { type = "s3", bucket = "shop-events", prefix = "hooks", kms_key = "k3" }
[destinations.api]
type = "http"
url = "https://a1b2.execute-api.eu-west-1.amazonaws.com/prod/in"
auth = { type = "sigv4", service = "execute-api", region = "eu-west-1" }
[destinations.function-url]
type = "http"
url = "https://c3d4.lambda-url.eu-west-1.on.aws/"
[destinations.function-url.auth]
type = "sigv4"
service = "lambda"
region = "eu-west-1"
resource = "arn:aws:lambda:eu-west-1:123456789012:function:in"
[destinations.partner]
type = "http"
url = "https://partner.example.com/"
in_order = true
auth = { type = "oauth2", token_url = "https://id.example.com/token", client_id = "landfall" }
"""
CONSOLE = 'console = { issuer = "https://id.example.com", client_id = "landfall", viewers = ["support"] }'


class Described(Deployed):
    """What the emulator holds of a stack, with each name that its tool has chosen replaced by what it stands for."""

    def __init__(self, address, name, project):
        super().__init__(address, name, project)
        self.read_manifest()
        self.functions = {}
        for function in boto3.client("lambda").list_functions()["Functions"]:
            variables = function["Environment"]["Variables"]
            if variables["LANDFALL_STACK"] == name:
                role = (
                    variables.get("LANDFALL_SOURCE")
                    or re.search("Console|Processor|Sweeper", function["FunctionName"])[0]
                )
                self.functions["Reconciler" if "Reconciler" in function["FunctionName"] else role] = function
        names = {name: "stack", self.outputs["ApiEndpoint"].split("//")[1].split(".")[0]: "api"}
        names[self.outputs["ConsoleUrl"].split("//")[1].split(".")[0]] = "console's api"
        for key, value in self.outputs.items():
            if key.endswith(("SecretArn", "TokenArn", "CredentialsArn", "KeyArn")):
                names[value] = names[boto3.client("secretsmanager").describe_secret(SecretId=value)["ARN"]] = key
            elif key.endswith("QueueUrl"):
                names[value], names[value.rpartition("/")[2]] = key, key.removesuffix("Url")
        names[self.outputs["BucketName"]] = "bucket"
        names[f"table/{self.outputs['TableName']}"] = "table/table"
        for role, function in self.functions.items():
            names[function["FunctionName"]] = role
            names[function["LoggingConfig"]["LogGroup"]] = f"{role}'s logs"
        for rule in boto3.client("events").list_rules()["Rules"]:
            names[rule["Arn"]] = "schedule"
        self.names = dict(sorted(names.items(), key=lambda pair: -len(pair[0])))

    def plain(self, value):
        text = json.dumps(value)
        return json.loads(re.sub("|".join(map(re.escape, self.names)), lambda found: f"<{self.names[found[0]]}>", text))

    def statements(self, policy):
        """In one form, whether a tool writes a single value as a list or not."""
        lists = ["Action", "Resource"]
        return sorted(
            json.dumps(
                {key: [it] if key in lists and isinstance(it, str) else it for key, it in one.items()}, sort_keys=True
            )
            for one in self.plain([{key: it for key, it in one.items() if key != "Sid"} for one in policy["Statement"]])
        )

    def permissions(self, function):
        iam, name = boto3.client("iam"), {"RoleName": function["Role"].rpartition("/")[2]}
        role, [policy] = iam.get_role(**name)["Role"], iam.list_role_policies(**name)["PolicyNames"]
        assert not iam.list_attached_role_policies(**name)["AttachedPolicies"]
        functions, invokers = boto3.client("lambda"), {"Statement": []}
        if "Processor" not in function["FunctionName"]:
            invokers = json.loads(functions.get_policy(FunctionName=function["FunctionName"])["Policy"])
        return {
            "may": self.statements(iam.get_role_policy(**name, PolicyName=policy)["PolicyDocument"]),
            "assumed by": self.statements(role["AssumeRolePolicyDocument"]),
            "invoked by": self.statements(invokers),
        }

    def alarms(self):
        keys = ["AlarmName", "AlarmDescription", "Namespace", "MetricName", "Period"]
        keys += ["ComparisonOperator", "Threshold", "EvaluationPeriods", "TreatMissingData"]
        own = boto3.client("cloudwatch").describe_alarms(AlarmNamePrefix=f"{self.name}-")["MetricAlarms"]
        return {
            alarm["AlarmName"].removeprefix(self.name): self.plain(
                [alarm.get(key) for key in keys]
                + [alarm.get("ExtendedStatistic") or alarm["Statistic"]]
                + [{pair["Name"]: pair["Value"] for pair in alarm.get("Dimensions", [])}]
                + [len(alarm.get(actions, [])) for actions in ["AlarmActions", "OKActions"]]
            )
            for alarm in own
        }


def built_resources(stack):
    return yaml.safe_load((stack.project / ".aws-sam/build/template.yaml").read_text())["Resources"]


@pytest.fixture(scope="module")
def both(receiver, tmp_path_factory):
    """SAM has the options from landfall.toml. The module gets them from resources of the owner's configuration."""
    project = tmp_path_factory.mktemp("both")
    url = f"http://127.0.0.1:{RECEIVER[1]}/"
    options = ["--provider", "cleff", "--forward-to", url, "--alarm-email", "oncall@example.com", "--terraform"]
    run("landfall", "init", *options, cwd=project)
    config = project / "landfall.toml"
    plain = config.read_text().replace("[stack]", f"{MORE}\n[stack]\n{CONSOLE}")
    # The buckets keep their TLS-only policy, so that a plan can be empty, and it denies the sweepers.
    with emulator(project / "log", may_deny=True) as address:
        config.write_text(plain)
        run("landfall", "template", cwd=project)
        everything = {"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "*", "Resource": "*"}]}
        own = {"aws_kms_key": {"own": {}}, "aws_iam_policy": {"own": {"policy": json.dumps(everything)}}}
        arguments = {"kms_key": "${aws_kms_key.own.arn}", "permissions_boundary": "${aws_iam_policy.own.arn}"}
        tofu = Tofu(address, project, {"resource": own}, name="by-tofu", tags=TAGS, **arguments)
        tofu.apply()
        by_tofu = Described(address, "by-tofu", project)

        key = boto3.client("dynamodb").describe_table(TableName="by-tofu")["Table"]["SSEDescription"]["KMSMasterKeyArn"]
        [boundary] = [policy["Arn"] for policy in boto3.client("iam").list_policies(Scope="Local")["Policies"]]
        tags = ", ".join(f'"{name}" = "{value}"' for name, value in TAGS.items())
        config.write_text(f'{plain}kms_key = "{key}"\npermissions_boundary = "{boundary}"\ntags = {{ {tags} }}\n')
        run("landfall", "template", cwd=project)
        run("sam", "validate", "--lint", cwd=project)
        run("sam", "build", cwd=project)
        run("sam", "deploy", "--stack-name", "by-sam", cwd=project)
        config.write_text(plain)
        run("landfall", "template", cwd=project)
        yield Described(address, "by-sam", project), by_tofu, tofu, key


def test_both_grant_the_same_permissions(both):
    by_sam, by_tofu, _, key = both
    roles = {"cleff", "mail-events", "meta", "stripe", "Console", "Processor", "Reconciler", "Sweeper"}
    assert by_sam.functions.keys() == by_tofu.functions.keys() == roles
    for role in by_sam.functions:
        granted = by_tofu.permissions(by_tofu.functions[role])
        assert granted == by_sam.permissions(by_sam.functions[role]), role
        assert any(key in statement and "kms:ViaService" in statement for statement in granted["may"])
    cleff = by_tofu.permissions(by_tofu.functions["cleff"])
    assert len(cleff["invoked by"]) == 3 and "order#partner#*" in str(cleff["may"])


def test_a_destination_adds_only_the_grants_that_its_calls_need(both):
    _, stack, _, _ = both
    granted = {role: stack.permissions(function)["may"] for role, function in stack.functions.items()}

    def grants(part):
        """The processor's statements on the resources that have `part`. No other role names them."""
        assert [role for role in granted if part in str(granted[role])] == ["Processor"]
        statements = [json.loads(text) for text in granted["Processor"] if part in text]
        return [(one["Action"], one["Resource"], *one.get("Condition", {}).items()) for one in statements]

    own, function = "us-east-1:000000000000", ["arn:aws:lambda:eu-west-1:123456789012:function:in"]
    writes = [f"dynamodb:{action}Item" for action in ["Put", "Update", "Delete", "ConditionCheck"]]
    routes = ["$default/POST/prod/in", "$default/POST/prod/in/*", "prod/POST/in", "prod/POST/in/*"]
    assert grants("function:book") == [(["lambda:InvokeFunction"], [f"arn:aws:lambda:{own}:function:book:live"])]
    assert grants("balances") == [(writes, [f"arn:aws:dynamodb:{own}:table/balances"])]
    assert grants(":sns:") == [(["sns:Publish"], ["arn:aws:sns:eu-west-1:123456789012:hooks"])]
    assert grants("key/k2") == [(["kms:GenerateDataKey", "kms:Decrypt"], [f"arn:aws:kms:{own}:key/k2"])]
    assert grants("shop-events") == [(["s3:PutObject"], ["arn:aws:s3:::shop-events/hooks/source=*"])]
    assert grants("a1b2") == [(["execute-api:Invoke"], [f"arn:aws:execute-api:eu-west-1:*:a1b2/{it}" for it in routes])]
    assert grants("function:in") == [
        (["lambda:InvokeFunction"], function, ("Bool", {"lambda:InvokedViaFunctionUrl": "true"})),
        (["lambda:InvokeFunctionUrl"], function),
    ]
    assert [actions for actions, _ in grants("DestinationPartnerClient")] == [["secretsmanager:GetSecretValue"]]
    assert [role for role in granted if "SourceMetaHashKey" in str(granted[role])] == ["meta"]
    assert [role for role in granted if "SourceStripeApiKey" in str(granted[role])] == ["Reconciler"]
    secrets = [
        json.loads(text)["Resource"] for text in granted["Console"] if "secretsmanager" in json.loads(text)["Action"][0]
    ]
    assert len(secrets) == 2 and all(arn.startswith("<Console") for [arn] in secrets)


def test_both_have_the_same_alarms_functions_and_manifest(both):
    by_sam, by_tofu, _, _ = both
    assert by_sam.alarms() == by_tofu.alarms()
    assert "-entity-blocked" in by_sam.alarms()
    assert by_sam.outputs.keys() == by_tofu.outputs.keys()

    def settings(stack, role):
        function = stack.functions[role]
        variables = {name: value for name, value in function["Environment"]["Variables"].items() if value}
        assert variables.pop("LANDFALL_TABLE") == stack.outputs["TableName"]
        return [function[key] for key in ["MemorySize", "Timeout", "Architectures"]], stack.plain(variables)

    for role in by_sam.functions:
        assert settings(by_sam, role) == settings(by_tofu, role)


def test_both_use_the_key_and_the_tags(both):
    """The key is read from OpenTofu's table. The emulator's CloudFormation drops a table's and a bucket's."""
    by_sam, by_tofu, _, key = both
    assert key in str(boto3.client("s3").get_bucket_encryption(Bucket=by_tofu.outputs["BucketName"]))
    built = built_resources(by_sam)
    assert key in str(built["Bucket"]["Properties"]["BucketEncryption"])
    assert built["Table"]["Properties"]["SSESpecification"]["KMSMasterKeyId"] == key
    for stack in [by_sam, by_tofu]:
        secret = boto3.client("secretsmanager").describe_secret(SecretId=stack.outputs["SourceCleffSecretArn"])
        queue = stack.sqs.get_queue_attributes(QueueUrl=stack.outputs["QueueUrl"], AttributeNames=["KmsMasterKeyId"])
        for described in [secret, queue]:
            assert key in str(described), stack.name
        tags = boto3.client("lambda").list_tags(Resource=stack.functions["Processor"]["FunctionArn"])["Tags"]
        assert TAGS.items() <= tags.items() & {(tag["Key"], tag["Value"]) for tag in secret["Tags"]}


def test_each_role_has_the_boundary(both):
    by_sam, by_tofu, _, _ = both
    iam = boto3.client("iam")
    roles = [iam.get_role(RoleName=it["Role"].rpartition("/")[2])["Role"] for it in by_tofu.functions.values()]
    boundaries = [role["PermissionsBoundary"]["PermissionsBoundaryArn"] for role in roles]
    # The emulator's CloudFormation drops the property.
    built = built_resources(by_sam).values()
    assert [it["Properties"]["PermissionsBoundary"] for it in built if it["Type"] == "AWS::IAM::Role"] == boundaries


def test_a_secret_is_in_no_state_and_no_apply_undoes_its_rotation(both):
    _, stack, tofu, _ = both
    [first] = stack.landfall("destinations", "secret", "app")
    assert first["secret"].removeprefix("whsec_") not in (tofu.folder / "terraform.tfstate").read_text()
    stack.landfall("secret", "set", "cleff", stdin=senders.SECRET)
    # Unlike AWS, the emulator drops a label that comes beside AWSCURRENT.
    [label] = set(re.findall(r'version_stages += \[\s+\+ "AWSCURRENT",\s+\+ "(.+)"', tofu.log))
    secrets, secret = boto3.client("secretsmanager"), {"SecretId": stack.outputs["DestinationAppSecretArn"]}
    version = secrets.get_secret_value(**secret)["VersionId"]
    secrets.update_secret_version_stage(**secret, VersionStage=label, MoveToVersionId=version)
    for _ in range(3):
        stack.landfall("destinations", "rotate", "app")
    tofu.check_plan_is_empty()


def test_a_changed_file_is_not_applied_until_it_is_built(both):
    _, stack, tofu, _ = both
    config = stack.project / "landfall.toml"
    config.write_text(config.read_text().replace("[destinations.app]\n", '[destinations.app]\nevents = ["a"]\n'))
    refused = tofu.attempt("apply", "-auto-approve")
    assert refused.returncode == 1 and "landfall template && landfall build" in " ".join(refused.stderr.split())
    run("landfall", "build", cwd=stack.project)
    tofu.apply()
    tofu.check_plan_is_empty()
    listed = attempt("landfall", "destinations", "list", "--stack", stack.name, cwd=stack.project)
    assert listed.returncode == 0 and "differs" not in listed.stderr


def test_a_destroy_does_not_take_the_events(both):
    _, _, tofu, _ = both
    assert "prevent_destroy" in tofu.attempt("destroy", "-auto-approve").stderr
