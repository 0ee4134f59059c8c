"""The four shipped providers and Stripe, signing with other people's libraries where there is one."""

import hmac
import json
from datetime import UTC, datetime

import stripe
from standardwebhooks import Webhook

SECRET = "whsec_dGhlLXN0YWNrLXRlc3RzLW93bi1zZWNyZXQ="
PROVIDERS = ["cleanedweb", "cleff", "cleversearch", "properly"]


def body(event_id, memo=""):
    """An event that every provider's contract admits. Its spacing shows any re-serialising."""
    payout = {"payout_id": f"po_{event_id}", "beneficiary_id": "ben_1", "amount": "10.10", "currency": "USD"}
    event = {
        "id": event_id,
        "type": "payout.disbursed",
        "schema_version": "property-event-v1",
        "api_version": "2026-05-27",
        "occurred_at": "2026-05-27T12:00:00.000Z",
        "created_at": "2026-05-27T12:00:00.000Z",
        "sequence": 1,
        "eventName": "payout.disbursed",
        "createdAt": "2026-05-27T12:00:00.000Z",
        "targetAccountId": f"acct_{event_id}",
        "data": payout | {"status": "disbursed", "analysis_id": f"an_{event_id}", "units": 2, "memo": f"Zoë {memo}"},
    }
    return json.dumps(event, indent=3, ensure_ascii=False) + "\r\n"


def sign(provider, event_id, text, secret=SECRET):
    if provider == "cleversearch":
        return {"X-CleverSearch-Signature": hmac.new(secret.encode(), text.encode(), "sha256").hexdigest()}
    if provider in ["cleff", "stripe"]:
        header = "X-Cleff-Signature" if provider == "cleff" else "Stripe-Signature"
        return {header: stripe.WebhookSignature.generate_signature_header(text, secret)}
    if provider == "properly":
        return sign_for_properly(event_id, text, [secret])
    return standard_headers(event_id, text, [Webhook(secret)])


def sign_for_properly(event_id, text, secrets):
    # The library decodes a string, and takes bytes as the key itself.
    return standard_headers(event_id, text, [Webhook(secret.encode()) for secret in secrets])


def standard_headers(event_id, text, signers):
    now = datetime.now(UTC)
    return {
        "webhook-id": event_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": " ".join(signer.sign(event_id, now, text) for signer in signers),
    }
