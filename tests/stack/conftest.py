"""What `tests/stack/run` has built, and the owner's service."""

import fcntl
import os
import shutil
from pathlib import Path

import pytest
from deployment import Receiver
from processes import run


def pytest_addoption(parser):
    parser.addoption("--build-dir", type=Path, help="the output of sam build")
    parser.addoption("--invoke-image", help="a local image for sam local invoke, which is skipped without one")


@pytest.fixture(scope="session")
def template(request):
    return request.config.getoption("--build-dir") / "template.yaml"


@pytest.fixture(scope="session", autouse=True)
def prebuilt(template, tmp_path_factory):
    """The clone's functions, laid out as a release has them, for every other project of these tests."""
    folder = tmp_path_factory.mktemp("functions")
    (folder / "x86_64").mkdir()
    for binary, function in [("ingest", "SourceCleff"), ("processor", "Processor"), ("sweeper", "Sweeper")]:
        shutil.copy(template.parent / f"{function}Function/bootstrap", folder / f"x86_64/landfall-{binary}")
    # The clone's stack has neither of these, but Cargo has compiled them with the rest.
    other = tmp_path_factory.mktemp("optional")
    console = 'stack.console = { issuer = "https://id.example.com", client_id = "landfall", viewers = ["support"] }'
    (other / "landfall.toml").write_text(f'{console}\n[sources.stripe]\nprovider = "stripe"\nreconcile = "15m"\n')
    run("landfall", "template", cwd=other)
    with template.open() as shared:
        # Cargo Lambda moves each binary, so the two halves of the test take turns.
        fcntl.flock(shared, fcntl.LOCK_EX)
        for binary, function in [("reconciler", "ReconcilerStripeFunction"), ("console", "ConsoleFunction")]:
            run("sam", "build", function, cwd=other)
            shutil.copy(other / f".aws-sam/build/{function}/bootstrap", folder / f"x86_64/landfall-{binary}")
    shutil.copy(template.parent / "Configuration/landfall-release", folder)
    os.environ["LANDFALL_FUNCTIONS"] = str(folder)
    return folder


@pytest.fixture(scope="session")
def receiver():
    with Receiver() as server:
        yield server
        server.shutdown()
