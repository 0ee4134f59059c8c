"""Properly: subscriptions with delivery logs, auto-disable, and a feed whose shape is our guess."""

import json
import secrets
import time
from datetime import UTC, datetime, timedelta
from fnmatch import fnmatchcase

import senders

from .api import Api, Problem, stamp

AUTO_DISABLED = "auto_disabled_after_repeated_delivery_failures"
# Small, so that every list has several pages.
PAGE = 4


def new_id(prefix):
    return f"{prefix}_{secrets.token_hex(4)}"


def page(items, query):
    start = [item["id"] for item in items].index(query["cursor"]) + 1 if "cursor" in query else 0
    data, has_more = items[start : start + PAGE], start + PAGE < len(items)
    return {"data": data, "nextCursor": data[-1]["id"] if has_more else None, "hasMore": has_more}


class Subscription:
    def __init__(self, url, filters, secret):
        self.public = {"id": new_id("sub"), "url": url, "eventFilters": filters, "enabled": True}
        self.public |= {"maxRetries": 5, "createdAt": stamp()}
        self.id, self.secret, self.previous, self.log, self.failures = self.public["id"], secret, None, [], 0

    def takes(self, name):
        return self.public["enabled"] and any(fnmatchcase(name, pattern) for pattern in self.public["eventFilters"])

    def signing_secrets(self):
        old = [self.previous[0]] if self.previous and datetime.now(UTC) < self.previous[1] else []
        return [self.secret, *old]


class Properly(Api):
    name, key = "properly", "pk_double_key"

    def __init__(self, *arguments):
        self.subscriptions, self.feed, self.first_wait = [], [], 0.2
        self.overlap, self.requires_https, self.newest_first = timedelta(hours=24), False, True
        super().__init__(*arguments)

    def authorized(self, headers):
        return headers["x-api-key"] == self.key

    def new_secret(self):
        self.secrets.append(secrets.token_urlsafe(32))
        return self.secrets[-1]

    def subscribe(self, url, filters=("*",)):
        self.subscriptions.append(Subscription(url, list(filters), self.new_secret()))
        return self.subscriptions[-1]

    def check_url(self, url, own=None):
        if self.requires_https and not url.startswith("https://"):
            raise Problem(400, "Webhook url must use https")
        for other in self.subscriptions:
            if other is not own and other.public["url"] == url:
                raise Problem(409, "A webhook for this url exists", existingId=other.id)

    def answer(self, method, path, query, body):
        match method, path:
            case "GET", ["v1", "events"]:
                return 200, page(self.feed[::-1] if self.newest_first else self.feed, query)
            case "GET", ["v1", "webhooks"]:
                return 200, page([subscription.public for subscription in self.subscriptions], query)
            case "POST", ["v1", "webhooks"]:
                self.check_url(body["url"])
                subscription = self.subscribe(body["url"], body["eventFilters"])
                return 201, subscription.public | {"signingSecret": subscription.secret}
            case _, ["v1", "webhooks", named, *rest]:
                for subscription in self.subscriptions:
                    if subscription.id == named:
                        return self.answer_about(subscription, method, rest, query, body)
        raise Problem(404, "Not found")

    def answer_about(self, subscription, method, path, query, body):
        match method, path:
            case "PATCH", []:
                self.check_url(body.get("url", subscription.public["url"]), subscription)
                subscription.public |= body
                if body.get("enabled"):
                    subscription.failures, _ = 0, subscription.public.pop("disabledReason", None)
                return 200, subscription.public
            case "DELETE", []:
                self.subscriptions.remove(subscription)
                return 204, None
            case "GET", ["deliveries"]:
                return 200, page(subscription.log[::-1], query)
            case "POST", ["test"]:
                row = self.start_delivery(subscription, self.record(body["eventName"]), is_test=True)
                return 202, {"deliveryId": row["id"], "status": "pending"}
            case "POST", ["rotateSecret"]:
                subscription.previous = (subscription.secret, datetime.now(UTC) + self.overlap)
                subscription.secret = self.new_secret()
                answer = {"id": subscription.id, "signingSecret": subscription.secret}
                return 200, answer | {"previousSecretExpiresAt": stamp(subscription.previous[1])}
        raise Problem(404, "Not found")

    def record(self, name="jobRequest.completed", at=None):
        """Adds an event to the feed. Its `apiRequestId` is the one id that both its forms have."""
        event = {"id": new_id("evt"), "apiRequestId": new_id("req"), "eventName": name, "createdAt": stamp(at)}
        self.feed.append(event | {"results": [{"price": 1.10}]})
        return self.feed[-1]

    def emit(self, name="jobRequest.completed"):
        """Makes an event and delivers it. Gives its `apiRequestId`."""
        with self.lock:
            event = self.record(name)
            for subscription in self.subscriptions:
                if subscription.takes(name):
                    self.start_delivery(subscription, event)
        return event["apiRequestId"]

    def start_delivery(self, subscription, event, is_test=False):
        row = {"id": new_id("whd"), "eventId": event["id"], "status": "pending", "test": is_test}
        subscription.log.append(row | {"createdAt": stamp(), "attempts": []})
        self.in_background(self.deliver, subscription, event, subscription.log[-1])
        return row

    def deliver(self, subscription, event, row):
        for retry in range(subscription.public["maxRetries"] + 1):
            time.sleep(retry and self.first_wait * 2 ** (retry - 1))
            text = json.dumps({key: value for key, value in event.items() if key != "id"} | {"notifiedAt": stamp()})
            headers = senders.sign_for_properly(row["id"], text, subscription.signing_secrets())
            status = self.attempt(subscription.public["url"], headers | {"webhook-retry-count": str(retry)}, text)
            error = None if status else "connect ECONNREFUSED"
            with self.lock:
                row["attempts"].append({"responseCode": status, "responseSnippet": None, "errorMessage": error})
                if status == 200:
                    row["status"] = "delivered"
                    subscription.failures *= row["test"]
                    return
        with self.lock:
            row["status"] = "failed_permanent"
            subscription.failures += not row["test"]
            if subscription.failures >= 10:
                subscription.public |= {"enabled": False, "disabledReason": AUTO_DISABLED}

    def lose(self, count):
        """Events whose deliveries all fail for good."""
        self.outage, first_wait, self.first_wait = True, self.first_wait, 0
        with self.lock:
            lost = [self.emit() for _ in range(count)]
        self.settle()
        self.outage, self.first_wait = False, first_wait
        return lost

    def lose_until_disabled(self):
        """An outage long enough to disable the subscription, and then as many events again."""
        return self.lose(12) + [self.emit() for _ in range(12)]
