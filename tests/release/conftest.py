"""The release in dist/out, and the owner's service."""

import os
import tarfile

import pytest
from deployment import Receiver
from processes import ROOT


@pytest.fixture(scope="session")
def unpacked(tmp_path_factory):
    [archive], folder = ROOT.glob("dist/out/*.tar.gz"), tmp_path_factory.mktemp("release")
    with tarfile.open(archive) as files:
        files.extractall(folder, filter="data")
    return folder / archive.name.removesuffix(".tar.gz")


@pytest.fixture
def installed(unpacked, tmp_path, monkeypatch):
    """The archive's command, through a link on the PATH."""
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/landfall").symlink_to(unpacked / "landfall")
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
    return unpacked


@pytest.fixture(scope="session")
def receiver():
    with Receiver() as server:
        yield server
        server.shutdown()
