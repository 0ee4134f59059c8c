"""Fills `landfall dev` with events, and measures the commands that read all of them and the console's first page.

Usage: python3 tests/scale.py [COUNT ...], with a release `landfall` and GNU time on the PATH.
"""

import hmac
import json
import os
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path
from tempfile import TemporaryDirectory

SECRET = "the scale benchmark's own secret"
SENDERS = 8
CONFIG = """
sources.search = { provider = "cleversearch" }
sources.mail = { provider = "sendgrid" }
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


@contextmanager
def running_dev(folder: Path) -> Iterator[int]:
    (folder / "landfall.toml").write_text(CONFIG)
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
    variables = os.environ | {"LANDFALL_SECRET_SEARCH": SECRET}
    command = ["landfall", "dev", "--listen", f"127.0.0.1:{port}"]
    with subprocess.Popen(command, cwd=folder, env=variables, stdout=subprocess.DEVNULL) as dev:
        try:
            wait_for_dev(port)
            yield port
        finally:
            dev.terminate()


def fill(folder: Path, port: int, count: int) -> None:
    with ThreadPoolExecutor(SENDERS) as pool:
        list(pool.map(lambda first: send(port, range(first, count, SENDERS)), range(SENDERS)))
    pending = ["landfall", "events", "list", "--state", "pending", "--limit", "1", "--json"]
    while subprocess.check_output(pending, cwd=folder):
        wait_for_dev(port)
        time.sleep(1)


def first_page(port: int, count: int) -> str:
    connection, times = HTTPConnection("127.0.0.1", port), []
    for _ in range(51):
        start = time.perf_counter()
        connection.request("GET", "/events")
        rows = connection.getresponse().read().count(b'class="row"')
        times.append(time.perf_counter() - start)
        if rows < min(count, 50):
            sys.exit(f"the first page has {rows} events")
    return f"{count:>7} events  the console's first page, median of 51: {statistics.median(times) * 1000:.0f} ms"


def batch(folder: Path, port: int) -> str:
    event = {"email": "zoe@example.com", "event": "delivered", "response": "250 OK " * 40}
    (folder / "batch").write_text(json.dumps([event | {"sg_event_id": f"sg_{number}"} for number in range(1000)]))
    subprocess.check_output(["landfall", "send", "mail", "--body", "batch", "--save", "event.json"], cwd=folder)
    signed, connection = json.loads((folder / "event.json").read_text()), HTTPConnection("127.0.0.1", port)
    start = time.perf_counter()
    connection.request("POST", "/webhooks/mail", signed["body"], signed["headers"])
    answer = json.load(connection.getresponse())
    if answer.get("accepted") != 1000:
        sys.exit(f"the batch was answered with {answer}")
    return f"a SendGrid batch of 1,000 is answered in {time.perf_counter() - start:.2f} s"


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
    with TemporaryDirectory() as folder, running_dev(Path(folder)) as port:
        print(batch(Path(folder), port), flush=True)
    for count in map(int, sys.argv[1:] or ["1000", "100000"]):
        with TemporaryDirectory() as folder:
            with running_dev(Path(folder)) as port:
                fill(Path(folder), port, count)
                print(first_page(port, count), flush=True)
            for command in COMMANDS:
                print(measure(Path(folder), command, count), flush=True)


if __name__ == "__main__":
    main()
