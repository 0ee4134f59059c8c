"""The two ways that compile: a command from `cargo install --git`, and a project with handlers of its own."""

import json
import os
import shutil
from pathlib import Path

import boto3
import steps
from deployment import emulator, log_lines
from processes import ROOT, refusal, run, wait_for


def test_a_command_from_cargo_builds_the_functions_from_its_own_commit(receiver, tmp_path, monkeypatch):
    repository, commit = tmp_path / "upstream", run("git", "rev-parse", "HEAD").strip()
    run("git", "clone", ROOT, repository)
    # With --debug only since it is quicker.
    options = ["--debug", "--locked", "--root", tmp_path, "--git", repository.as_uri(), "landfall"]
    run("cargo", "install", *options, cwd=tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
    # The repository moves on, and Cargo clears its checkout away in time.
    run("git", "rm", "-r", "functions", cwd=repository)
    run("git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-m", "Later", cwd=repository)
    cargo_home = Path(os.environ.get("CARGO_HOME", Path.home() / ".cargo"))
    for checkout in cargo_home.glob(f"git/checkouts/upstream-*/{commit[:7]}"):
        shutil.rmtree(checkout)

    project = steps.init(tmp_path)
    with steps.dev(project):
        assert "delivered  → app" in run("landfall", "send", "cleff", cwd=project)
    run("sam", "build", cwd=project)
    with emulator(tmp_path / "log") as address:
        run("sam", "deploy", cwd=project)
        steps.check_it_delivers(steps.deployed(address, project), receiver, "from_cargo")

    run("landfall", "init", "own", "--provider", "stripe", "--rust", cwd=tmp_path)
    assert f'git = "{repository.as_uri()}", rev = "{commit}"' in (tmp_path / "own/handlers/Cargo.toml").read_text()


def test_an_owners_handler_runs_in_its_test_in_dev_and_on_the_stack(installed, receiver, tmp_path):
    project = steps.init(tmp_path, "--rust")
    assert "1 passed" in run("cargo", "test", cwd=project / "handlers")
    assert "ledger" in run("landfall", "check", cwd=project)
    with steps.dev(project) as log:
        assert "delivered  → ledger" in run("landfall", "send", "cleff", cwd=project)
        assert "counting" in log.read_text()

    run("sam", "build", cwd=project)
    ingest = (project / ".aws-sam/build/SourceCleffFunction/bootstrap").read_bytes()
    assert ingest == (installed / "functions/x86_64/landfall-ingest").read_bytes()
    with emulator(tmp_path / "log") as address:
        run("sam", "deploy", cwd=project)
        stack = steps.deployed(address, project)
        steps.check_it_delivers(stack, receiver, "counted")
        key = {"pk": {"S": "app#ledger#cleff"}, "sk": {"S": "payout.disbursed"}}
        item = boto3.client("dynamodb").get_item(TableName=stack.outputs["TableName"], Key=key)["Item"]
        assert item["events"] == {"N": "1"}
        [line] = wait_for("its line", lambda: [line for line in log_lines() if "counting" in line])
        assert json.loads(line)["id"] == "counted"

    source = project / "handlers/src/lib.rs"
    source.write_text(source.read_text().replace('.handler("ledger"', '.handler("books"'))
    for command in [["landfall", "template"], ["sam", "build"]]:
        assert 'unknown handler "ledger"' in refusal(*command, cwd=project)
