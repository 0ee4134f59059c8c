"""The captured events, through the `sam local invoke` commands that `landfall store` prints."""

import json
import shlex
import subprocess
from contextlib import contextmanager

import pytest
import senders
from processes import ROOT, run


@contextmanager
def store(request, project, template, data):
    """A function that invokes one of the stack's, and gives its answer."""
    image = request.config.getoption("--invoke-image") or pytest.skip("it needs Docker and --invoke-image")
    add_host = ["--add-host", "host.docker.internal:host-gateway"]
    bridge, _ = run("docker", "run", "--rm", *add_host, image, "grep", "host.docker.internal", "/etc/hosts").split()
    command = ["landfall", "store", "--data", data, "--listen", f"{bridge}:0", "--json"]
    options = ["-t", template, "--invoke-image", image, "--skip-pull-image"]
    with subprocess.Popen(command, cwd=project, stdout=subprocess.PIPE, text=True) as process:
        try:
            printed = map(shlex.split, json.loads(process.stdout.readline())["commands"])
            commands = {words[3]: words for words in printed}
            yield lambda function: json.loads(run(*commands[function], *options, cwd=project))
        finally:
            process.terminate()


@pytest.fixture
def invoke(request, template, tmp_path):
    with store(request, ROOT, template, tmp_path) as invoke:
        yield invoke


def test_each_event_is_accepted_then_a_duplicate_and_the_batch_is_processed(invoke, tmp_path):
    for source in senders.PROVIDERS:
        for status in ["accepted", "duplicate"]:
            answer = invoke(f"Source{source.title()}Function")
            assert json.loads(answer["body"]) == {"status": status, "id": f"evt_sample_{source}"}

    assert invoke("ProcessorFunction") == {"batchItemFailures": []}
    rows = map(json.loads, run("landfall", "events", "list", "--data", tmp_path, "--json").splitlines())
    states = {row["source"]: row["state"] for row in rows}
    assert states == dict.fromkeys(senders.PROVIDERS, "delivered")
    for command in ["activity", "payouts", "analyses", "accounts"]:
        assert len(run("landfall", command, "--data", tmp_path, "--json").splitlines()) == 1


def test_a_new_project_runs_on_the_events_that_init_wrote(request, tmp_path):
    run("landfall", "init", "--provider", "stripe", "--provider", "cleff", cwd=tmp_path)
    run("sam", "build", cwd=tmp_path)
    with store(request, tmp_path, ".aws-sam/build/template.yaml", ".landfall") as invoke:
        for function in ["SourceStripeFunction", "SourceCleffFunction"]:
            assert json.loads(invoke(function)["body"])["status"] == "accepted"
        assert invoke("ProcessorFunction") == {"batchItemFailures": []}
    rows = map(json.loads, run("landfall", "events", "list", "--json", cwd=tmp_path).splitlines())
    assert {row["source"]: row["state"] for row in rows} == {"cleff": "delivered", "stripe": "ignored"}
