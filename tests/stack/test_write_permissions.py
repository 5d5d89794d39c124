"""A role may write only some partitions. No emulator enforces that condition, so this test does."""

import threading

from tests.support.harness import ok
from tidings_cli.sandbox import driver, functions, poller

RIGHTS = {"Put": "puts", "Update": "updates", "Delete": "deletes"}


def writes(operation, params):
    if operation == "TransactWriteItems":
        return [
            pair
            for item in params["TransactItems"]
            for kind, one in item.items()
            for pair in writes(kind, one)
        ]
    right = RIGHTS.get(operation.removesuffix("Item"))
    return [(right, (params.get("Item") or params["Key"])["pk"]["S"])] if right else []


def test_each_function_writes_exactly_the_partitions_that_its_role_names(shop, aws, monkeypatch):
    used, one_at_a_time, invoke = set(), threading.Lock(), functions.invoke

    def watched(function, event):
        with one_at_a_time:
            aws.calls.clear()
            reply = invoke(function, event)
            for right, key in (pair for call in list(aws.calls) for pair in writes(*call)):
                allowed = [prefix for prefix in getattr(function, right) if key.startswith(prefix)]
                used.add((function.module, right, allowed[0] if allowed else f"denied: {key}"))
            return reply

    for module in (functions, poller, driver):
        monkeypatch.setattr(module, "invoke", watched)

    shop.user("tom")
    shop.device("shared", "tom")
    device = {"userId": "mira", "platform": "android", "token": "shared"}
    ok(shop.api.post("/v1/devices", json=device, headers={"Idempotency-Key": "k"}))
    ok(shop.api.delete(f"/v1/devices/{shop.device('other')}"), 204)
    ok(shop.publish({"types/beta.news.toml": None}))
    key = ok(shop.api.post("/v1/keys", json={"sender": "orders", "scopes": ["send"]}), 201)
    ok(shop.api.delete(f"/v1/keys/{key['keyId']}"), 204)
    shop.provider("fcm", "dead_address")
    batch = {"items": [{"userId": "mira", "type": "order.shipped", "params": {"order": 1}}]}
    ok(shop.api.post("/v1/notifications/batch", json=batch, headers={"Idempotency-Key": "k"}))
    shop.take_from_queue("sms-normal")
    shop.advance(300)

    granted = {
        (function.module, right, prefix)
        for function in shop.sandbox.topology.functions
        for right in RIGHTS.values()
        for prefix in getattr(function, right)
    }
    assert used == granted
