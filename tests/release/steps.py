"""What an owner does with a project, however they got the command."""

import subprocess
import tomllib
from contextlib import contextmanager

import senders
from deployment import RECEIVER, Deployed
from processes import free_address, run, serving, wait_for


def init(folder, *options):
    url = f"http://127.0.0.1:{RECEIVER[1]}/"
    run("landfall", "init", "shop", "--provider", "cleff", "--forward-to", url, *options, cwd=folder)
    return folder / "shop"


@contextmanager
def dev(project):
    """Its log."""
    address, log = free_address("127.0.0.1"), project.parent / "dev.log"
    command = ["landfall", "dev", "--listen", f"127.0.0.1:{address[1]}"]
    with log.open("w") as output, serving(command, address, cwd=project, stdout=output, stderr=subprocess.STDOUT):
        wait_for("dev to start", lambda: "Try it with" in log.read_text())
        yield log


def deployed(address, project, name=None):
    """The project's stack, once its source has a secret."""
    samconfig = tomllib.loads((project / "samconfig.toml").read_text())
    stack = Deployed(address, name or samconfig["default"]["global"]["parameters"]["stack_name"], project.parent)
    stack.read_manifest()
    stack.allow_plain_http()
    stack.landfall("secret", "set", "cleff", stdin=senders.SECRET)
    return stack


def check_it_delivers(stack, receiver, event_id):
    assert [stack.post("cleff", event_id) for _ in range(2)] == [(200, "accepted"), (200, "duplicate")]
    event = stack.wait_for_state("cleff", event_id, "delivered")
    assert [body.decode() for _, body in receiver.requests[event_id]] == [senders.body(event_id)]
    return event
