"""Running commands in the project's folder, and waiting for what they do."""

import os
import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def attempt(*command, stdin="", cwd=ROOT, variables=None):
    options = {"capture_output": True, "text": True, "timeout": 3600, "env": os.environ | (variables or {})}
    return subprocess.run(command, cwd=cwd, input=stdin, check=False, **options)


def run(*command, **options):
    done = attempt(*command, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def refusal(*command, **options):
    """What a command that must fail says."""
    done = attempt(*command, **options)
    assert done.returncode != 0, done.stdout + done.stderr
    return done.stdout + done.stderr


@contextmanager
def serving(command, address, cwd=ROOT, **options):
    with subprocess.Popen(command, cwd=cwd, **options) as process:
        try:
            wait_for(f"{command[0]} to listen", lambda: is_listening(address))
            yield
        finally:
            process.terminate()


def is_listening(address):
    with socket.socket() as probe:
        return probe.connect_ex(address) == 0


def free_address(host):
    with socket.create_server((host, 0)) as server:
        return server.getsockname()


def wait_for(what, look, seconds=90):
    deadline = time.monotonic() + seconds
    while not (found := look()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.25)
    return found
