"""What SAM makes of each release's template, and of the one that is written over it."""

import json
import shutil

import pytest
import yaml
from processes import ROOT, run
from samtranslator.parser.parser import Parser
from samtranslator.translator.translator import Translator

RELEASES = [path.parent for path in sorted(ROOT.glob("cli/tests/releases/*/template.yaml"))]


def expanded(path):
    template = yaml.safe_load(path.read_text())
    for resource in template["Resources"].values():
        for key in resource["Properties"].keys() & {"CodeUri", "ContentUri"}:
            resource["Properties"][key] = "s3://bucket/code.zip"
    return Translator({}, Parser()).translate(template, {})["Resources"]


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_every_resource_stays_and_no_url_or_permission_changes(release, tmp_path):
    for name in ["landfall.toml", "template.yaml"]:
        shutil.copy(release / name, tmp_path)
    run("landfall", "template", cwd=tmp_path)
    old, new = expanded(release / "template.yaml"), expanded(tmp_path / "template.yaml")
    assert "AWS::Lambda::Url" in json.dumps(old)
    # The changelog has these.
    assert old.keys() - new.keys() == {
        "AlarmLambdaErrorsSweeper",
        "AlarmLambdaThrottlesProcessor",
        "AlarmLambdaThrottlesSweeper",
    }
    for logical_id in old.keys() & new.keys():
        resource = old[logical_id]
        assert new[logical_id]["Type"] == resource["Type"]
        if resource["Type"] in ["AWS::Lambda::Url", "AWS::Lambda::Permission"]:
            assert new[logical_id]["Properties"] == resource["Properties"]


def test_the_template_is_valid_in_regions_with_and_without_function_urls():
    regions = ["eu-south-2", "eu-central-2", "mx-central-1", "us-gov-west-1"]
    run("cfn-lint", "--non-zero-exit-code", "error", "--template", "template.yaml", "--regions", *regions)
