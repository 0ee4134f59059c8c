"""The release's files, and its wheel in a container with Python and SAM and no Rust."""

import os
from pathlib import Path

from processes import ROOT, run


def test_the_checksums_cover_the_archive_and_the_wheel():
    assert run("sha256sum", "--check", "SHA256SUMS", cwd=ROOT / "dist/out").count(": OK") == 2


def test_an_owner_needs_no_rust():
    mounts = {ROOT / "tests": "/project/tests", ROOT / "dist/out": "/release"}
    mounts[Path(os.environ["TOFU_PLUGINS"]).parent] = "/tofu"
    variables = {name: value for name, value in os.environ.items() if name.startswith(("AWS_", "SAM_", "CHECKPOINT_"))}
    variables.pop("AWS_ENDPOINT_URL", None)
    variables |= {"PATH": "/sam/bin:/tofu/bin:/usr/bin", "TOFU_PLUGINS": "/tofu/plugins"}
    variables["PYTHONPATH"] = "/project/tests/stack"
    options = [f"--volume={source}:{target}:ro" for source, target in mounts.items()]
    options += [f"--env={name}={value}" for name, value in variables.items()]
    test = ["/emulator/bin/pytest", "-qs", "-p", "no:cacheprovider", "/project/tests/release/in_container.py"]
    print(run("docker", "run", "--rm", "--network=none", *options, os.environ["OWNER_IMAGE"], *test))
