"""A Lambda function that books Cleff's payouts in the table `ledger`. It needs Python 3.11 or later, and no packages.

It writes nothing itself. Landfall commits its answer together with the delivery, so each event is booked once.
"""

import base64
import json
import os
from decimal import Decimal
from typing import Any

TABLE = "ledger"


def handler(envelope: dict[str, Any], _context: object = None) -> dict[str, Any] | None:
    """If it raises, nothing is written and Landfall tries again later."""
    is_unwanted_test = envelope["origin"] == "test" and os.environ.get("ACCEPT_TESTS") != "1"
    if envelope["type"] != "payout.disbursed" or is_unwanted_test:
        return None
    # A float would round the amount.
    payout = json.loads(body(envelope), parse_float=Decimal)["data"]
    amount = {"N": str(Decimal(payout["amount"]))}
    account = {"S": f"{payout['beneficiary_id']}#{payout['currency']}"}
    entry = {
        "account": account,
        "entry": {"S": f"event#{envelope['event_id']}"},
        "amount": amount,
        "payout": {"S": payout["payout_id"]},
    }
    add_to_balance = {
        "TableName": TABLE,
        "Key": {"account": account, "entry": {"S": "balance"}},
        "UpdateExpression": "ADD amount :amount",
        "ExpressionAttributeValues": {":amount": amount},
    }
    return {"writes": [{"Put": {"TableName": TABLE, "Item": entry}}, {"Update": add_to_balance}]}


def body(envelope: dict[str, Any]) -> bytes:
    if "body" in envelope:
        return str(envelope["body"]).encode()
    if "body_base64" in envelope:
        return base64.b64decode(envelope["body_base64"])
    raise ValueError("the body is too large for an envelope")
