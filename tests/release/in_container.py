"""What test_wheel.py runs in its container, which has no network."""

import shutil
import time
from pathlib import Path

import steps
from deployment import emulator
from processes import run
from tofu import Tofu


def timed(what, *command, **options):
    start = time.monotonic()
    run(*command, **options)
    print(f"{what}: {time.monotonic() - start:.1f} s")


def test_from_a_wheel_to_a_delivered_event(receiver, tmp_path):
    assert not [name for name in ["cargo", "rustc", "cc", "gcc", "landfall"] if shutil.which(name)]
    timed("pip install", "/sam/bin/pip", "install", "--no-index", *Path("/release").glob("*.whl"))
    project = steps.init(tmp_path, "--terraform")
    with steps.dev(project):
        assert "delivered  → app" in run("landfall", "send", "cleff", cwd=project)

    with emulator(tmp_path / "sam.log") as address:
        timed("the first sam build", "sam", "build", cwd=project)
        run("sam", "deploy", cwd=project)
        steps.check_it_delivers(steps.deployed(address, project), receiver, "by_sam")

    with emulator(tmp_path / "tofu.log") as address:
        tofu = Tofu(address, project)
        tofu.apply()
        tofu.check_plan_is_empty()
        steps.check_it_delivers(steps.deployed(address, project), receiver, "by_tofu")

    config = project / "landfall.toml"
    config.write_text(config.read_text().replace("[destinations.app]\n", '[destinations.app]\nevents = ["a"]\n'))
    timed("sam build after a change of filter", "sam", "build", cwd=project)
    assert (project / ".aws-sam/build/ProcessorFunction/landfall.toml").read_text() == config.read_text()
    timed("landfall build after that change", "landfall", "build", cwd=project)
