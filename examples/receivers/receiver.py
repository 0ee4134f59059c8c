"""Receives Landfall's deliveries. It needs Python 3.11 or later, and no packages."""

import base64
import hmac
import json
import logging
import os
import threading
import time
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qsl

KEY = base64.b64decode(os.environ["WEBHOOK_SECRET"].removeprefix("whsec_"), validate=True)
if not KEY:
    raise SystemExit("Set WEBHOOK_SECRET to what `landfall destinations secret` prints.")
ACCEPT_TESTS = os.environ.get("ACCEPT_TESTS") == "1"
MAX_BODY_BYTES = 6 * 1024 * 1024
TOLERANCE_SECONDS = 5 * 60

log = logging.getLogger(__name__)


@dataclass
class Event:
    source: str
    type: str
    stale: bool
    body: Any


def handle(event: Event) -> None:
    """Your own work goes here. If it raises, Landfall tries again later."""
    if event.source == "stripe" and event.type.startswith("payment_intent."):
        payment = event.body["data"]["object"]
        if event.stale:  # A newer event was sent first, so this status is out of date.
            print(f"payment {payment['id']} was {payment['status']} earlier")
        else:
            print(f"payment {payment['id']} is now {payment['status']}")
    elif event.source == "twilio" and event.type == "message.received":
        print(f"text from {event.body['From']}: {event.body['Body']}")


def is_authentic(headers: Message, body: bytes) -> bool:
    webhook_id, timestamp = headers.get("webhook-id", ""), headers.get("webhook-timestamp", "")
    if not is_number(timestamp) or abs(time.time() - int(timestamp)) > TOLERANCE_SECONDS:
        return False
    digest = hmac.digest(KEY, f"{webhook_id}.{timestamp}.".encode() + body, "sha256")
    expected = b"v1," + base64.b64encode(digest)
    # While a secret is being rotated, the header has a signature for each secret.
    signatures = headers.get("webhook-signature", "").split()
    return any(hmac.compare_digest(expected, signature.encode()) for signature in signatures)


def is_number(text: str) -> bool:
    return text.isdecimal() and len(text) <= 12


def parse(content_type: str, body: bytes) -> Any:
    if content_type == "application/x-www-form-urlencoded":
        return dict(parse_qsl(body.decode(), keep_blank_values=True))
    if content_type.endswith(("/json", "+json")):
        return json.loads(body)
    return body


# In production, insert the id into your database in the same transaction as the work.
done: set[str] = set()
one_at_a_time = threading.Lock()


def receive(headers: Message, body: bytes) -> tuple[int, str]:
    if not is_authentic(headers, body):
        return 401, "wrong signature or timestamp"
    webhook_id, event_type = headers["webhook-id"], headers.get("landfall-event-type", "")
    if event_type == "landfall.test":
        return 200, "the receiver is up"
    if headers.get("landfall-origin") == "test" and not ACCEPT_TESTS:
        return 200, "test skipped"
    with one_at_a_time:
        if webhook_id in done:
            return 200, "already done"
        source, stale = headers.get("landfall-source", ""), headers.get("landfall-stale") == "true"
        handle(Event(source, event_type, stale, parse(headers.get_content_type(), body)))
        done.add(webhook_id)  # Only now, so that work which failed is tried again.
    return 200, "done"


class Receiver(BaseHTTPRequestHandler):
    timeout = 15

    def do_POST(self) -> None:
        length = self.headers.get("content-length", "")
        if self.path != "/hooks":
            self.answer(404, "not found")
        elif not is_number(length):
            self.answer(411, "no content-length")
        elif int(length) > MAX_BODY_BYTES:
            self.answer(413, "too large")
        else:
            try:
                status, text = receive(self.headers, self.rfile.read(int(length)))
            except Exception:
                log.exception("the delivery failed")
                status, text = 500, "failed"
            self.answer(status, text)

    def answer(self, status: int, text: str) -> None:
        self.send_response_only(status)
        self.send_header("content-length", str(len(text)))
        self.end_headers()
        self.wfile.write(text.encode())


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", int(os.environ.get("PORT", "3000"))), Receiver)
    print(f"listening on http://127.0.0.1:{server.server_port}/hooks")
    server.serve_forever()
