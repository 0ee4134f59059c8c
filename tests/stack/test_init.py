"""A project from `landfall init`, built with SAM and no Rust."""

import os
import shutil
import tomllib
from pathlib import Path

import owner
import pytest
import senders
from deployment import RECEIVER, Deployed, emulator
from processes import attempt, refusal, run

BUILT = ".aws-sam/build"


@pytest.fixture
def project(tmp_path, monkeypatch):
    folders = os.environ["PATH"].split(os.pathsep)
    monkeypatch.setenv("PATH", os.pathsep.join(folder for folder in folders if not Path(folder, "cargo").exists()))
    assert not shutil.which("cargo")
    url = f"http://127.0.0.1:{RECEIVER[1]}/"
    run("landfall", "init", "shop", "--provider", "cleff", "--forward-to", url, cwd=tmp_path)
    return tmp_path / "shop"


def edit(project, old, new):
    text = (project / "landfall.toml").read_text()
    assert old in text
    (project / "landfall.toml").write_text(text.replace(old, new))


def add_filter(project):
    edit(project, "[destinations.app]\n", '[destinations.app]\nevents = ["payout.failed"]\n')


def test_a_changed_filter_is_in_every_artifact_even_under_a_cache(project):
    run("sam", "validate", "--lint", cwd=project)
    for _ in range(2):
        run("sam", "build", "--cached", "--parallel", cwd=project)
    add_filter(project)
    run("sam", "build", "--cached", "--parallel", cwd=project)
    texts = [path.read_text() for path in project.glob(f"{BUILT}/*/landfall.toml")]
    assert texts == [(project / "landfall.toml").read_text()] * 4


def test_a_change_that_needs_another_template_fails_the_build_and_then_the_deploy(project, tmp_path):
    run("sam", "build", cwd=project)
    edit(project, "[stack]", '[sources.more]\nprovider = "stripe"\n[stack]')
    assert "run: landfall template" in refusal("sam", "build", cwd=project)
    with emulator(tmp_path / "log"):
        assert "run-sam-build-first" in refusal("sam", "deploy", cwd=project)


def test_the_parameter_chooses_the_binaries_unless_the_file_says_otherwise(project):
    arm = ["sam", "build", "--parameter-overrides", "Architecture=arm64"]
    assert "Architecture is arm64" in refusal(*arm, cwd=project)
    edit(project, 'architecture = "x86_64"', "")
    run("landfall", "template", cwd=project)
    # These tests have only x86_64's prebuilt, so it goes on to compile.
    assert "cannot run cargo" in refusal(*arm, cwd=project)


def test_it_deploys_delivers_and_is_run_from_any_folder(project, receiver, tmp_path):
    name = tomllib.loads((project / "samconfig.toml").read_text())["default"]["global"]["parameters"]["stack_name"]
    with emulator(tmp_path / "log") as address:
        run("sam", "build", cwd=project)
        run("sam", "deploy", cwd=project)
        stack = Deployed(address, name, tmp_path)
        stack.read_manifest()
        stack.allow_plain_http()
        assert "landfall.toml says x86_64" in refusal(
            "sam", "deploy", "--parameter-overrides", "Architecture=arm64", cwd=project
        )
        stack.landfall("secret", "set", "cleff", stdin=senders.SECRET)
        assert stack.post("cleff", "from_init") == (200, "accepted")
        stack.wait_for_state("cleff", "from_init", "delivered")
        assert len(receiver.requests["from_init"]) == 1

        def notes():
            return attempt("landfall", "events", "list", "--stack", name, cwd=project / "events").stderr

        def problems(folder):
            return owner.findings(owner.landfall(folder, [], "doctor", "--stack", name, "--json"))

        assert "differs" not in notes()
        add_filter(project)
        assert "differs from the stack's in [destinations.app]" in notes()
        assert problems(project).keys() == {"configuration"} and not problems(tmp_path)
        run("sam", "build", cwd=project)
        run("sam", "deploy", cwd=project)
        assert "differs" not in notes()
        stack.post("cleff", "filtered")
        deliveries = stack.wait_for_state("cleff", "filtered", "delivered")["deliveries"]
        assert len(deliveries) == 1 and "filtered" not in receiver.requests

        edit(project, "[stack]", "[stack")
        assert "cannot be compared" in notes()
        assert "from_init" in run("landfall", "events", "list", "--stack", name, cwd=project)
