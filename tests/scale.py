"""Fills `landfall dev` with events, and measures the commands that read all of them.

Usage: python3 tests/scale.py [COUNT ...], with a release `landfall` and GNU time on the PATH.
"""

import hmac
import json
import os
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from pathlib import Path
from tempfile import TemporaryDirectory

SECRET = "the scale benchmark's own secret"
SENDERS = 8
CONFIG = """
sources.search = { provider = "cleversearch" }
destinations.outbox = { type = "eventbridge", bus = "default" }
"""
COMMANDS = ["events list", "events export", "replay --force --yes"]


def send(port: int, numbers: range) -> None:
    connection = HTTPConnection("127.0.0.1", port)
    for number in numbers:
        body = json.dumps({"id": f"evt_{number}", "type": "analysis.completed", "data": os.urandom(1000).hex()})
        signature = hmac.new(SECRET.encode(), body.encode(), "sha256").hexdigest()
        connection.request("POST", "/webhooks/search", body, {"x-cleversearch-signature": signature})
        answer = json.load(connection.getresponse())
        if answer["status"] != "accepted":
            sys.exit(f"evt_{number} was answered with {answer}")


def wait_for_dev(port: int) -> None:
    for _ in range(100):
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.1)
    sys.exit("landfall dev did not start")


def fill(folder: Path, count: int) -> None:
    (folder / "landfall.toml").write_text(CONFIG)
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
    variables = os.environ | {"LANDFALL_SECRET_SEARCH": SECRET}
    command = ["landfall", "dev", "--listen", f"127.0.0.1:{port}"]
    with subprocess.Popen(command, cwd=folder, env=variables, stdout=subprocess.DEVNULL) as dev:
        try:
            wait_for_dev(port)
            with ThreadPoolExecutor(SENDERS) as pool:
                list(pool.map(lambda first: send(port, range(first, count, SENDERS)), range(SENDERS)))
            pending = ["landfall", "events", "list", "--state", "pending", "--limit", "1", "--json"]
            while dev.poll() is None and subprocess.check_output(pending, cwd=folder):
                time.sleep(1)
        finally:
            dev.terminate()


def measure(folder: Path, command: str, count: int) -> str:
    report = folder / "time.txt"
    timed = ["time", "--format=%M %e", f"--output={report}", "landfall", *command.split(), "--json"]
    with subprocess.Popen(timed, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        ids = [json.loads(line)["id"] for line in process.stdout or []]
    if process.returncode or not len(ids) == len(set(ids)) == count:
        sys.exit(f"{command} gave {len(ids)} rows for {count} events, and exit status {process.returncode}")
    kibibytes, seconds = report.read_text().split()
    return f"{count:>7} events  {command:<22}{int(kibibytes) / 1024:6.1f} MiB {seconds:>7} s"


def main() -> None:
    for count in map(int, sys.argv[1:] or ["10000", "100000"]):
        with TemporaryDirectory() as folder:
            fill(Path(folder), count)
            for command in COMMANDS:
                print(measure(Path(folder), command, count), flush=True)


if __name__ == "__main__":
    main()
