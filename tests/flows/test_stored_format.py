"""What a deployment stored in format 1 must go on working in every later release."""

import base64
import json
from datetime import datetime
from pathlib import Path

import boto3
import pytest

from tests.support.harness import ok

STORED = json.loads(Path(__file__).with_name("format_1.json").read_text())
IDS = STORED["ids"]


@pytest.fixture
def shop(open_shop):
    shop = open_shop(start=datetime.fromisoformat(STORED["now"]))
    vault = boto3.client("secretsmanager")
    [root_key] = vault.list_secrets()["SecretList"]
    vault.put_secret_value(SecretId=root_key["Name"], SecretString=STORED["rootKey"])
    for item in STORED["items"]:
        binary = {name: {"B": base64.b64decode(value["B"])} for name, value in item.items() if "B" in value}
        boto3.client("dynamodb").put_item(TableName=shop.table, Item={**item, **binary})
    for queue, bodies in STORED["messages"].items():
        for body in bodies:
            shop.put_on_queue(queue, body)
    shop.api = shop.client(STORED["apiKey"])
    return shop


def holds(answer, earlier):
    """Answers may gain fields."""
    if isinstance(earlier, dict):
        return all(holds(answer[name], value) for name, value in earlier.items())
    if isinstance(earlier, list):
        return all(holds(*pair) for pair in zip(answer, earlier, strict=True))
    return answer == earlier


def test_it_reads_as_it_did(shop):
    for path, earlier in STORED["answers"].items():
        assert holds(ok(shop.api.get(path)), earlier), path
    assert ok(shop.api.get("/v1/users/mira/notifications"))["items"][0]["notificationId"] == IDS["queued"]


def test_what_was_queued_or_parked_is_sent(shop):
    shop.advance(0)
    assert [(m["to"], m["content"]["body"]) for m in shop.outbox()] == [
        ("+12025550199", "Your code is 482913.")
    ]
    shop.advance(3600)
    assert [message["notificationId"] for message in shop.outbox()] == [IDS["queued"], IDS["parked"]]
    assert shop.take_from_queue("sms-urgent-dead") == []


def test_idempotency_keys_opt_outs_and_token_owners_still_hold(shop):
    repeat = shop.request("order.shipped", key="dead")
    assert (ok(repeat, 202)["notificationId"], repeat.headers["Idempotent-Replayed"]) == (IDS["dead"], "true")
    assert shop.outcome(shop.send("offer.weekly")) == ("suppressed", "opted_out", 0)
    device = {"userId": "mira", "platform": "android", "token": "phone"}
    assert (
        "Idempotent-Replayed"
        in shop.api.post("/v1/devices", json=device, headers={"Idempotency-Key": "k"}).headers
    )
    shop.device("phone", "tom")
    assert [device["token"] for device in ok(shop.api.get("/v1/users/mira/devices"))["items"]] == ["tablet"]
