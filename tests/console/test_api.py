"""The API, as a program sees it."""

import json
import os
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
import scene
from conftest import TOKEN


@pytest.fixture
def api(project):
    scene.configure(project)
    with project.serving("dev") as url:
        yield httpx.Client(base_url=f"{url}/api/v1", headers={"authorization": f"Bearer {TOKEN}"}, trust_env=False)


def test_schemathesis_finds_no_server_error_and_no_answer_off_the_schema(project, api):
    _, job = scene.fill(project)
    # A second run reaches what exists, which random names would not.
    known = {"path.source": "cleff", "path.id": "failed", "path.name": "app", "query.destination": "app"}
    parameters = "".join(f'"{name}" = "{value}"\n' for name, value in known.items())
    of_jobs = f'[[operations]]\ninclude-path-regex = "/jobs/"\nparameters = {{ "path.id" = "{job}" }}\n'
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{api.base_url}openapi.json", "--checks", checks]
    command += ["--header", f"Authorization: Bearer {TOKEN}", "--seed", "1", "--generation-database", "none"]
    command += ["--max-examples", os.environ.get("LANDFALL_EXAMPLES", "10"), "--suppress-health-check", "all"]
    for settings, phases in [(f"[parameters]\n{parameters}{of_jobs}", "fuzzing"), ("", "coverage,fuzzing")]:
        (project.folder / "schemathesis.toml").write_text(settings)
        variables = os.environ | {"no_proxy": "*"}
        done = subprocess.run([*command, "--phases", phases], cwd=project.folder, env=variables, check=False)
        assert done.returncode == 0


def test_cursors_give_each_event_of_a_batch_once_and_no_page_is_over_its_limit(project, api):
    (project.folder / "batch").write_text(json.dumps([{"eventId": number} for number in range(45)]))
    project.run("send", "hubspot", "--body", "batch", "--json")
    ids, query = [], {"source": "hubspot", "limit": 7}
    while query.get("cursor", "") is not None:
        page = api.get("events", params=query).json()
        assert len(page["events"]) <= 7
        ids, query["cursor"] = ids + [event["id"] for event in page["events"]], page["next"]
    assert len(ids) == len(set(ids)) == 45


def test_a_job_erases_a_customer_and_a_misspelt_filter_erases_nothing(project, api):
    scene.fill(project)
    refused = api.post("jobs", json={"kind": "erase", "filter": {"source": "cleff", "keys": ["customer=cus_1"]}})
    assert (refused.status_code, refused.headers["content-type"]) == (400, "application/problem+json")
    assert "state" in api.get("events", params={"stat": "failed"}).json()["detail"]

    request = {"kind": "erase", "filter": {"key": ["customer=cus_1"]}}
    assert api.post("job-previews", json=request).json()["events"] == 3
    job = api.post("jobs", json=request).json()["id"]
    project.run("jobs", "wait", job)
    # One is a conflict.
    taken = [event["id"].partition("~")[0] for event in api.get(f"jobs/{job}/events").json()["events"]]
    assert taken == ["paid", "paid", "failed"]
    assert [event["id"] for event in api.get("events?state=delivered").json()["events"]] == [scene.LONG]
