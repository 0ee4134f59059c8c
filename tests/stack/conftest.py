"""What `tests/stack/run` has built."""

from pathlib import Path

import pytest


def pytest_addoption(parser):
    parser.addoption("--build-dir", type=Path, help="the output of sam build")
    parser.addoption("--invoke-image", help="a local image for sam local invoke, which is skipped without one")


@pytest.fixture(scope="session")
def template(request):
    return request.config.getoption("--build-dir") / "template.yaml"
