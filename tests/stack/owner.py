"""An owner's folder with one source, whose provider is a double, and `landfall dev` running in it."""

import json
import os
import subprocess
from contextlib import contextmanager

from deployment import RECEIVER
from processes import free_address, serving, wait_for

ELSEWHERE = f"http://127.0.0.1:{RECEIVER[1]}/production"


def landfall(folder, doubles, *arguments, stdin="", variables=None):
    """Runs a command with the doubles' keys. Whatever it does, it must show no secret and no key."""
    keys = {f"LANDFALL_API_KEY_{double.name.upper()}": double.key for double in doubles}
    done = subprocess.run(
        ["landfall", *arguments],
        cwd=folder,
        env=os.environ | keys | (variables or {}),
        input=stdin,
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )
    for double in doubles:
        assert not any(secret in done.stdout + done.stderr for secret in [double.key, *double.secrets])
    return done


def rows(done):
    assert done.returncode == 0, done.stdout + done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def findings(done):
    """What `doctor --json` found wrong, by check."""
    found = [json.loads(line) for line in done.stdout.splitlines()]
    problems = {row["check"]: row for row in found if row["status"] == "problem"}
    assert (done.returncode, bool(found)) == (int(bool(problems)), True), done.stderr
    return problems


class Owner:
    def __init__(self, folder, double, settings=""):
        self.folder, self.double, self.address = folder, double, free_address("127.0.0.1")
        self.url = f"http://127.0.0.1:{self.address[1]}/webhooks/{double.name}"
        folder.mkdir(exist_ok=True)
        (folder / "landfall.toml").write_text(
            f'[destinations.app]\ntype = "http"\nurl = "http://127.0.0.1:{RECEIVER[1]}/"\nallow_private = true\n'
            f'[sources.{double.name}]\nprovider = "{double.name}"\napi_url = "{double.url}"\n{settings}'
        )

    @contextmanager
    def running(self):
        command = ["landfall", "dev", "--listen", f"127.0.0.1:{self.address[1]}"]
        with serving(command, self.address, cwd=self.folder, stdout=subprocess.DEVNULL):
            wait_for("dev to say where it is", (self.folder / ".landfall/dev.json").exists)
            yield self

    def run(self, *arguments, **options):
        return landfall(self.folder, [self.double], *arguments, **options)

    def do(self, command, *arguments, **options):
        """The rows of a command on the source, which must succeed."""
        return rows(self.run(*command.split(), self.double.name, *arguments, "--json", **options))

    def error(self, command, *arguments, **options):
        done = self.run(*command.split(), self.double.name, *arguments, **options)
        assert done.returncode == 1, done.stdout + done.stderr
        return done.stderr

    def problems(self):
        return findings(self.run("doctor", "--json"))

    def events(self):
        return rows(self.run("events", "export", "--json"))

    def receives(self):
        """Whether an event that the provider sends now is stored."""
        mark = self.double.emit()
        self.double.settle()
        return any(mark in event["body"] for event in self.events())
