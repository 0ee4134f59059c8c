"""What `tests/stack/run` has built, and the owner's service."""

from pathlib import Path

import pytest
from deployment import Receiver


def pytest_addoption(parser):
    parser.addoption("--build-dir", type=Path, help="the output of sam build")
    parser.addoption("--invoke-image", help="a local image for sam local invoke, which is skipped without one")


@pytest.fixture(scope="session")
def template(request):
    return request.config.getoption("--build-dir") / "template.yaml"


@pytest.fixture(scope="session")
def receiver():
    with Receiver() as server:
        yield server
        server.shutdown()
