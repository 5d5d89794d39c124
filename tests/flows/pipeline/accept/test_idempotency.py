from concurrent.futures import ThreadPoolExecutor

from tests.support.responses import ok, problem


def test_twenty_parallel_requests_with_one_key_make_one_notification(shop):
    shop.sandbox.driver.start()
    with ThreadPoolExecutor(20) as pool:
        replies = list(pool.map(lambda _: shop.request("login.code", key="once"), range(20)))
    shop.advance(600)

    assert len({ok(reply, 202)["notificationId"] for reply in replies}) == 1
    assert sum("Idempotent-Replayed" not in reply.headers for reply in replies) == 1
    assert len(shop.outbox()) == 1
    assert shop.depth("sms-urgent") == 0


def test_bodies_are_compared_as_json_values(shop):
    shop.user("7")
    bodies = [
        '{"userId": "7", "type": "order.shipped", "params": {"order": 1, "note": "\\u00e9"}}',
        '{"params":{"note":"é","order":1.0},"type":"order.shipped","userId":7}',
    ]
    first, second = (
        ok(shop.api.post("/v1/notifications", content=body, headers={"Idempotency-Key": key}), 202)
        for body, key in zip(bodies, ["same", '"same"'], strict=True)
    )
    assert first == second


def test_a_key_with_another_body_is_refused(shop):
    shop.send("order.shipped", key="k", params={"order": 1})
    for other in ({"order": "1"}, {"order": True}, {}):
        problem(shop.request("order.shipped", key="k", params=other), 422, "idempotency_key_reused")
    shop.advance(0)
    assert [message["content"]["body"] for message in shop.outbox("sms")] == ["Mira: order 1 has shipped."]


def test_a_repeat_gets_the_first_answer_even_if_it_would_now_be_refused(shop):
    request = {"key": "k", "expiresAt": "2027-03-01T09:01:00Z"}
    first = shop.send("offer.weekly", **request)
    shop.advance(120)
    assert shop.send("offer.weekly", **request) == first
    ok(shop.publish({"types/offer.weekly.toml": None}))
    assert shop.send("offer.weekly", **request) == first
    problem(shop.request("offer.weekly", key="new"), 422, "unknown_type")


def test_a_refusal_spends_no_key(shop):
    problem(shop.request("order.shipped", key="k", params={}), 422, "missing_param")
    assert "Idempotent-Replayed" not in shop.request("order.shipped", key="k").headers
    assert len(ok(shop.api.get("/v1/users/mira/notifications"))["items"]) == 1


def test_keys_are_shared_within_a_sender_and_apart_between_senders(shop):
    clients = [shop.key(sender, "send") for sender in ("orders", "orders", "billing")]
    old, new, other = (ok(shop.request("offer.weekly", key="k", client=c), 202) for c in clients)
    assert old == new != other


def test_requests_without_a_key_are_all_new(shop):
    assert shop.send("offer.weekly") != shop.send("offer.weekly")


def batch(shop, *items, key=None):
    items = [{"userId": "mira", "type": "offer.weekly", **i} if isinstance(i, dict) else i for i in items]
    headers = {"Idempotency-Key": key} if key else {}
    return shop.api.post("/v1/notifications/batch", json={"items": items}, headers=headers)


def test_a_batch_answers_each_item_alone_and_in_order(shop):
    single = shop.send("offer.weekly", key="earlier")
    reply = batch(
        shop,
        {"idempotencyKey": "a"},
        {"type": "nope"},
        "not an object",
        {"colour": "red"},
        {"idempotencyKey": "a"},
        {"idempotencyKey": "a", "language": "pt"},
        {"idempotencyKey": "earlier", "params": {}},
        {"userId": "nobody"},
    )
    shop.advance(0)

    items = ok(reply)["items"]
    assert [(item["status"], item.get("problem", {}).get("code")) for item in items] == [
        (202, None),
        (422, "unknown_type"),
        (422, "invalid_request"),
        (422, "invalid_request"),
        (202, None),
        (422, "idempotency_key_reused"),
        (202, None),
        (422, "unknown_user"),
    ]
    assert items[0].keys() == {"status", "notificationId"}
    assert items[4] == {**items[0], "replayed": True}
    assert items[6]["notificationId"] == single
    assert len(shop.outbox()) == 2


def test_half_an_emoji_in_one_item_does_not_fail_the_batch(shop):
    item = '{"userId": "mira", "type": "order.shipped", "params": {"order": "%s"}}'
    body = '{"items": [' + item % "\\ud83d" + ", " + item % "fine" + "]}"
    reply = shop.api.post("/v1/notifications/batch", content=body, headers={"Idempotency-Key": "k"})
    bad, good = ok(reply)["items"]
    assert (bad["problem"]["errors"][0]["field"], good["status"]) == ("params.order", 202)


def test_a_batch_of_a_hundred_is_queued_in_tens_and_a_larger_one_is_refused(shop, aws):
    assert "items" in problem(batch(shop, *[{}] * 101), 422)["detail"]
    items = ok(batch(shop, *[{}] * 100))["items"]
    assert len(aws.named("SendMessageBatch")) == 10
    shop.advance(0)
    assert sorted(m["notificationId"] for m in shop.outbox()) == sorted(i["notificationId"] for i in items)


def test_a_whole_batch_can_be_repeated_under_one_key(shop):
    first, again = (batch(shop, {}, {}, key="k") for _ in range(2))
    shop.advance(0)

    assert [i["notificationId"] for i in ok(first)["items"]] == [
        i["notificationId"] for i in ok(again)["items"]
    ]
    assert (first.headers.get("Idempotent-Replayed"), again.headers["Idempotent-Replayed"]) == (None, "true")
    problem(batch(shop, {}, {}, {}, key="k"), 422, "idempotency_key_reused")
    assert len(shop.outbox()) == 2
