from concurrent.futures import ThreadPoolExecutor

from tests.support.projects import replaced, shop_file
from tests.support.responses import ok, problem
from tidings.domain.users import MAX_DEVICES


def tokens(shop, user_id="mira"):
    return sorted(device["token"] for device in ok(shop.api.get(f"/v1/users/{user_id}/devices"))["items"])


def push(shop):
    return shop.send("order.shipped", channels=["push"])


def by_device(shop, sent):
    return {d["deviceId"]: (d["status"], d["reason"]) for d in shop.delivery(sent)["devices"]}


def test_registering_again_keeps_the_id_and_moves_last_seen(shop):
    first = shop.device("t1")
    shop.advance(50)
    assert shop.device("t1", timeZone="Asia/Dubai") == first
    [device] = ok(shop.api.get("/v1/users/mira/devices"))["items"]
    assert (device["service"], device["app"], device["lastSeenAt"]) == (
        "fcm",
        "default",
        "2027-03-01T09:01:00Z",
    )
    assert ok(shop.api.get("/v1/users/mira"))["timeZone"] == "Asia/Dubai"

    ok(shop.api.delete(f"/v1/devices/{first}"), 204)
    problem(shop.api.delete(f"/v1/devices/{first}"), 404, "unknown_device")
    assert shop.outcome(push(shop)) == ("suppressed", "no_address", 0)


def test_nothing_of_miras_reaches_a_token_that_tom_has_since_registered(shop):
    miras = shop.device("shared")
    queued = push(shop)
    shop.device("shared", "tom")
    shop.advance(0)
    assert (shop.outcome(queued), shop.outbox()) == (("suppressed", "no_address", 0), [])

    problem(shop.api.delete(f"/v1/devices/{miras}"), 404)  # her late sign-out
    assert (tokens(shop), tokens(shop, "tom")) == ([], ["shared"])


def test_a_token_that_many_register_at_once_ends_with_one_of_them(shop):
    users = [f"u{n}" for n in range(8)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda user_id: shop.device("shared", user_id), users))
    assert sum(len(tokens(shop, user_id)) for user_id in users) == 1


def test_a_late_repeat_of_a_registration_does_not_take_the_token_back(shop):
    def register(token):
        body = {"userId": "mira", "platform": "android", "token": token}
        return shop.api.post("/v1/devices", json=body, headers={"Idempotency-Key": "k"})

    first = ok(register("shared"))
    shop.device("shared", "tom")
    again = register("shared")
    assert (ok(again), again.headers["Idempotent-Replayed"], tokens(shop)) == (first, "true", [])
    problem(register("other"), 422, "idempotency_key_reused")


def test_each_device_has_its_own_outcome(shop):
    fine, dead, busy = (shop.device(token) for token in ("fine", "dead", "busy"))
    shop.provider("fcm", to="dead", then="dead_address")
    shop.provider("fcm", "retry", to="busy")
    sent = push(shop)
    shop.advance(0)
    assert by_device(shop, sent)[busy] == ("retrying", "provider_unavailable")
    shop.advance(60)

    assert [message["to"] for message in shop.outbox()] == ["fine", "busy"]
    assert by_device(shop, sent) == {
        fine: ("sent", None),
        dead: ("failed", "dead_address"),
        busy: ("sent", None),
    }
    assert (shop.outcome(sent), tokens(shop)) == (("sent", None, 2), ["busy", "fine"])


def test_a_push_that_reached_one_device_is_sent_whatever_becomes_of_the_rest(shop):
    shop.device("fine")
    never, leaves = shop.device("never"), shop.device("leaves")
    shop.provider("fcm", to="never", then="retry")
    shop.provider("fcm", to="leaves", then="retry")
    sent = push(shop)
    shop.advance(0)
    ok(shop.api.delete(f"/v1/devices/{leaves}"), 204)
    shop.advance(60)

    assert shop.outcome(sent) == ("sent", None, 3)
    assert by_device(shop, sent)[never] == ("failed", "retries_exhausted")
    assert by_device(shop, sent)[leaves] == ("suppressed", "no_address")
    assert (len(shop.outbox()), shop.dead_letters("push-normal")) == (1, [])


def test_a_devices_app_picks_its_provider_and_a_type_picks_its_apps(open_shop):
    config = replaced(shop_file("tidings.toml"), 'push = ["fcm"]', 'push = ["fcm", "drivers"]')
    config += (
        '[providers.drivers]\nkind = "fcm"\nproject_id = "d"\napp = "driver"\nbase_url = "http://127.0.0.1:9"'
    )
    order = 'apps = ["default", "driver"]\n' + shop_file("types/order.shipped.toml")
    shop = open_shop({"tidings.toml": config, "types/order.shipped.toml": order})
    shop.device("a")
    shop.device("b", app="driver")
    shop.device("c", app="kiosk")
    push(shop)
    shop.advance(0)
    assert sorted((m["to"], m["provider"]) for m in shop.outbox()) == [("a", "fcm"), ("b", "drivers")]


def test_a_device_whose_service_has_no_provider_says_so(shop):
    shop.device("apple", platform="ios")
    subscription = {"endpoint": "https://push.example/1", "keys": {"p256dh": "BCVx", "auth": "BTBZ"}}
    shop.device(None, platform="web", subscription=subscription)
    sent = push(shop)
    shop.advance(60)
    assert shop.outcome(sent)[:2] == ("failed", "no_provider")
    details = sorted(device["detail"] for device in shop.delivery(sent)["devices"])
    assert details == ["apns for app default", "webpush for app default"]


def test_past_the_limit_the_device_seen_longest_ago_is_dropped(shop):
    for number in range(MAX_DEVICES + 1):
        shop.device(f"t{number:02}")
        shop.advance(1)
    assert tokens(shop) == [f"t{number:02}" for number in range(1, MAX_DEVICES + 1)]
