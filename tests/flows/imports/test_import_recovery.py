"""An import ends the same however it is shared out, and wherever it dies."""

import threading
from collections import Counter

import boto3
import pytest

from tests.support.audiences import stored_prefixes
from tests.support.aws_calls import Crash
from tests.support.imports import ANN, NEWER, OLD, held, imported, lines, start, view
from tests.support.responses import ok
from tidings.features.imports import shares
from tidings.features.imports.files import dedupe
from tidings.pipeline import tasks

POLLING = ("ReceiveMessage", "DeleteMessageBatch", "ChangeMessageVisibilityBatch")  # Lambda's own calls
FILE = lines(
    ANN,
    "not json",
    {"userId": "bo", "name": "First", "email": "bo@example.com", "updatedAt": OLD},
    {"userId": "cy", "devices": [{"platform": "android", "token": "anns-phone", "lastSeenAt": NEWER}]},
    {"userId": "bo", "name": "Second", "updatedAt": NEWER, "preferences": {"channels": {"push": False}}},
    {"suppressions": [{"channel": "email", "address": "bo@example.com", "reason": "complained"}]},
)


def outcome(shop, import_id):
    job, users = view(shop, import_id), [held(shop, each) for each in ("ann", "bo", "cy")]
    for each in (each for user in users for each in user["suppressions"]):
        del each["createdAt"]
    return {name: job[name] for name in ("status", "size", "duplicates", "errors", "counts")}, users


def forget(shop):
    table = boto3.client("dynamodb")
    for item in shop.items():
        if item["pk"]["S"].startswith(("U#", "TOKEN#", "ADDRESS#", "IMPORT#")):
            table.delete_item(TableName=shop.table, Key={"pk": item["pk"], "sk": item["sk"]})


def in_small_pieces(monkeypatch):
    monkeypatch.setattr(dedupe, "MEMORY", 700)
    monkeypatch.setattr(shares, "BATCH", 1)
    monkeypatch.setattr(shares, "RECORDS_FOR_A_SHARE", 1)


def test_shares_give_what_one_task_does_and_write_every_suppression_first(shop, aws, monkeypatch):
    expected = outcome(shop, imported(shop, file=FILE)["importId"])
    assert (expected[1][1]["name"], expected[1][0]["devices"], expected[0]["size"]) == ("Second", [], 4)
    aws.calls.clear()
    assert outcome(shop, imported(shop, file=FILE)["importId"]) == expected
    assert not any(kind in str(aws.named("PutItem", "TransactWriteItems")) for kind in ("'U#", "'ADDRESS#"))

    forget(shop)
    in_small_pieces(monkeypatch)
    aws.calls.clear()
    import_id, percents = start(shop, FILE), []
    while (job := view(shop, import_id))["status"] == "importing" and len(percents) < 30:
        percents.append(job["percent"])
        shop.advance(20)
    assert (outcome(shop, import_id), stored_prefixes(shop)) == (expected, set())
    assert (percents == sorted(percents), len(set(percents)) > 1) == (True, True)
    written = [params["Item"] for params in aws.named("PutItem")]
    kinds = [item["pk"]["S"].partition("#")[0] for item in written]
    assert [kind for kind in kinds if kind in ("U", "ADDRESS")] == ["ADDRESS"] * 2 + ["U"] * 3
    assert len({item["sk"]["S"] for item in written if item["sk"]["S"].startswith("SHARE#")}) == 4


@pytest.mark.slow
def test_an_import_takes_half_of_the_task_queue_at_most_and_waits_for_its_turn(shop, aws, monkeypatch):
    assert shares.share_count(shop.sandbox.deployment, 10_000_000) == 5
    in_small_pieces(monkeypatch)
    aws.fail("PutItem", matching="U#first", crash=True)  # it dies holding the turn, as if still at work
    first = imported(shop, {"userId": "first"})["importId"]
    second = imported(shop, {"userId": "second"})["importId"]
    shop.send("login.code")
    shop.advance(30)
    assert (view(shop, second)["status"], len(shop.outbox())) == ("importing", 1)
    shop.advance(240)
    assert [view(shop, each)["status"] for each in (first, second)] == ["ready", "ready"]


@pytest.mark.slow
def test_a_file_in_which_one_id_stands_for_everyone_writes_nothing(shop):
    job = imported(shop, *({"userId": "null", "name": str(n)} for n in range(101)))
    assert (job["status"], shop.api.get("/v1/users/null").status_code) == ("failed", 404)
    assert "row 101 is in more than 100 rows" in job["reason"]


@pytest.mark.slow
@pytest.mark.parametrize("when", ["before", "after"])
def test_dying_at_any_call_to_aws_changes_nothing(shop, aws, monkeypatch, when):
    monkeypatch.setattr(shares, "BATCH", 2)
    run, lock, state, calls, died_in = tasks.run, threading.Lock(), Counter(), Counter(), set()

    def watched(*arguments):
        state["running"] += 1
        try:
            run(*arguments)
        finally:
            state["running"] -= 1

    def dying(operation, params, real):
        with lock:
            # Dying after a read, or before the put that follows it, leaves what dying before it does.
            is_read = operation.startswith(("Get", "Query", "Head"))
            counted = state["running"] and (not is_read if when == "after" else operation != "PutItem")
            # By operation, since threads make their calls in any order.
            counted = counted and operation not in POLLING
            calls[operation] += bool(counted)
            is_fatal = counted and (operation, calls[operation]) == state["fatal"]
        if not is_fatal:
            return real(params)
        died_in.add(operation)
        if when == "after":
            real(params)
        raise Crash

    monkeypatch.setattr(tasks, "run", watched)
    aws.alter = dying
    expected = outcome(shop, imported(shop, file=FILE)["importId"])
    for fatal in [(operation, n + 1) for operation, count in calls.items() for n in range(count)]:
        forget(shop)
        calls.clear()
        state["fatal"] = fatal
        import_id = imported(shop, file=FILE)["importId"]
        shop.advance(400, skip=True)
        assert (outcome(shop, import_id), stored_prefixes(shop)) == (expected, set()), fatal
    assert died_in >= {"PutObject", "TransactWriteItems", "DeleteObjects", "DeleteItem"}
    assert died_in >= ({"PutItem"} if when == "after" else {"GetItem", "Query", "GetObject", "HeadObject"})
    assert ok(shop.api.get("/v1/dead-letters"))["items"] == []


@pytest.mark.slow
def test_an_import_that_can_never_end_fails_and_leaves_no_file(shop, aws):
    aws.fail("PutItem", matching="U#ann", times=100)
    import_id = imported(shop, ANN)["importId"]
    shop.advance(6 * 86400 + 60, skip=True)
    assert ("did not end within six days" in view(shop, import_id)["reason"], stored_prefixes(shop)) == (
        True,
        set(),
    )
