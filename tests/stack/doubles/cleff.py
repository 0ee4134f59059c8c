"""Cleff: one subscription, and a POST that swaps its secret with no overlap."""

import secrets
import time
import uuid

import senders

from .api import Api, Problem, stamp

TYPES = ["payout.disbursement_submitted", "payout.acknowledged", "payout.estimated_arrival_at", "payout.disbursed"]
ATTEMPTS = 8


class Cleff(Api):
    name, key = "cleff", "ck_sandbox_double"

    def __init__(self, *arguments):
        self.subscription, self.dead_letters = None, []
        super().__init__(*arguments)

    def authorized(self, headers):
        return headers["authorization"] == f"Bearer {self.key}"

    def answer(self, method, path, query, body):
        if path != ["v1", "webhook-subscriptions"] or (method != "POST" and not self.subscription):
            raise Problem(404, "Not found")
        if not set(body.get("enabled_events", [])) <= set(TYPES):
            raise Problem(400, "Unknown event type")
        if method == "POST":
            return 201, self.subscribe(body["url"], body["enabled_events"])
        if method == "DELETE":
            self.subscription = None
            return 204, None
        self.subscription |= body
        return 200, {"subscription": self.subscription}

    def subscribe(self, url, events=TYPES):
        new = {"id": str(uuid.uuid4()), "environment": "sandbox", "enabled": True, "created_at": stamp()}
        self.subscription = (self.subscription or new) | {"url": url, "enabled_events": events}
        self.secrets.append(f"whsec_sandbox_{secrets.token_hex(16)}")
        return {"subscription": self.subscription, "secret": self.secrets[-1]}

    def emit(self):
        """Makes an event, and gives the id that a receiver knows it by."""
        event_id = f"evt_{secrets.token_hex(6)}"
        self.in_background(self.deliver, event_id)
        return event_id

    def deliver(self, event_id):
        text = senders.body(event_id)
        for attempt in range(ATTEMPTS):
            headers = senders.sign("cleff", event_id, text, self.secrets[-1])
            if self.attempt(self.subscription["url"], headers, text) == 200:
                return
            time.sleep(0.1 * 2**attempt)
        self.dead_letters.append(event_id)
