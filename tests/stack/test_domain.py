"""A stack with `domain`, `allow_from` and no dashboard, from SAM and from OpenTofu."""

import json

import boto3
import pytest
import senders
from deployment import Deployed, emulator
from processes import attempt, run
from tofu import Tofu

DOMAIN = "hooks.example.com"
CONFIG = """
[sources]
cleff = {{ provider = "cleff", allow_from = ["127.0.0.0/8"] }}
stripe = {{ provider = "stripe", allow_from = ["192.0.2.7"] }}

[stack]
dashboard = false
domain = {{ name = "{name}", certificate_arn = "{certificate}", hosted_zone_id = "{zone}" }}
"""


@pytest.fixture(scope="module", params=["sam", "tofu"])
def stack(request, tmp_path_factory):
    project = tmp_path_factory.mktemp("domain")
    # The bucket keeps its TLS-only policy, so that a plan can be empty, and it denies the sweeper.
    with emulator(project / "log", may_deny=True) as address:
        stack = Deployed(address, "domain", project)
        stack.zone = boto3.client("route53").create_hosted_zone(Name="example.com", CallerReference="1")["HostedZone"]
        certificate = boto3.client("acm").request_certificate(DomainName=DOMAIN)["CertificateArn"]
        (project / "landfall.toml").write_text(
            CONFIG.format(name=DOMAIN, certificate=certificate, zone=stack.zone["Id"])
        )
        if request.param == "sam":
            stack.deploy_with_sam()
            run("sam", "validate", "--lint", cwd=project)
        else:
            run("landfall", "template", "--terraform", cwd=project)
            tofu = Tofu(address, project, name=stack.name)
            assert tofu.apply()["urls"]["cleff"] == f"https://{DOMAIN}/webhooks/cleff"
            tofu.check_plan_is_empty()
            stack.read_manifest()
        for source in ["cleff", "stripe"]:
            stack.landfall("secret", "set", source, stdin=senders.SECRET)
        yield stack


def test_the_domain_leads_to_the_routes_and_is_the_url_to_register(stack):
    api = boto3.client("apigatewayv2")
    [mapping] = api.get_api_mappings(DomainName=DOMAIN)["Items"]
    assert mapping["ApiId"] in stack.outputs["ApiEndpoint"] and not mapping.get("ApiMappingKey")
    [endpoint] = api.get_domain_name(DomainName=DOMAIN)["DomainNameConfigurations"]
    records = boto3.client("route53").list_resource_record_sets(HostedZoneId=stack.zone["Id"])["ResourceRecordSets"]
    [record] = [record for record in records if record["Name"] == f"{DOMAIN}."]
    assert record["AliasTarget"]["DNSName"].rstrip(".") == endpoint["ApiGatewayDomainName"]

    listed = {source["name"]: source for source in stack.landfall("sources", "list")}
    assert listed["cleff"]["url"] == f"https://{DOMAIN}/webhooks/cleff"
    text = senders.body("evt_domain")
    headers = senders.sign("cleff", "evt_domain", text, senders.SECRET)
    response, answer = stack.request("POST", listed["cleff"]["url"], headers, text.encode())
    assert (response.status, json.loads(answer)["status"]) == (200, "accepted")


@pytest.mark.parametrize("door", ["Url", "ApiUrl"])
def test_only_an_allowed_address_gets_in(stack, door):
    assert stack.post("cleff", f"evt_{door}", door=door) == (200, "accepted")
    assert stack.post("stripe", f"evt_{door}", door=door) == (403, "address_not_allowed")
    assert attempt("landfall", "events", "show", "stripe", f"evt_{door}", "--stack", stack.name).returncode == 1


def test_it_has_its_alarms_and_no_dashboard(stack):
    cloudwatch = boto3.client("cloudwatch")
    assert f"{stack.name}-address-refused" in [
        alarm["AlarmName"] for alarm in cloudwatch.describe_alarms()["MetricAlarms"]
    ]
    assert not cloudwatch.list_dashboards()["DashboardEntries"]
