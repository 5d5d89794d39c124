import pytest

from tests.support.projects import FOLLOWING, SOCIAL, replaced, shop_file
from tests.support.responses import ok, problem
from tidings.features.inbox import activities


@pytest.fixture
def shop(open_shop):
    shop = open_shop(SOCIAL)
    shop.user("tom", name="Tom")
    return shop


def titles(shop, user_id="mira"):
    return [item["title"] for item in shop.inbox(user_id)["items"]]


def test_an_activity_reaches_earlier_subscribers_once_and_never_its_actor(shop):
    shop.follow(reasons=["created", "liked"])
    shop.follow("tom", reasons=["created"])
    shop.follow("elsewhere", "p2", reasons=["created"])
    shop.follow("likes-only", actions=["like"])
    shop.follow("widened", actions=["like"])
    shop.follow("left")
    ok(shop.api.delete("/v1/users/left/subscriptions/post/p1"), 204)
    shop.hold_up("tasks-bulk")
    assert ok(shop.act(key="k"), 202) == ok(shop.act(key="k"), 202)
    shop.follow("late", reasons=["created"])
    shop.follow("widened", reasons=["liked"])
    shop.follow(reasons=["liked", "created"])
    assert titles(shop) == []
    shop.hold_up("tasks-bulk", False)
    shop.advance(60)

    [item] = shop.inbox()["items"]
    shown = ("kind", "title", "body", "actor", "action", "targetType", "target")
    assert [item[name] for name in shown] == [
        "reminder",
        "Tom commented",
        "Nice",
        "tom",
        "comment",
        "post",
        "p1",
    ]
    assert shop.view(item["notificationId"])["priority"] == "normal"
    assert not any(titles(shop, who) for who in ("tom", "elsewhere", "likes-only", "widened", "left", "late"))


def test_a_users_config_is_over_the_catalogs_and_reminders_are_grouped(shop):
    config = "/v1/users/mira/subscription-config"
    for who in ("mira", "ann"):
        shop.follow(who, reasons=["created"])
    assert ok(shop.api.get(config))["actions"] == {"comment": True, "like": False}
    ok(shop.api.put(config, json={"actions": {"comment": False, "like": True}}))
    for action in ("comment", "like", "like", "like"):
        ok(shop.act(action), 202)
    shop.advance(200)
    assert (titles(shop), titles(shop, "ann")) == (["3 liked p1"], ["Tom commented"])
    assert shop.inbox()["items"][0]["kind"] == "reminder"


def test_a_user_who_is_erased_and_made_again_follows_nothing(shop):
    shop.follow(reasons=["created"])
    ok(shop.write("Before"), 201)
    shop.hold_up("tasks-bulk")
    ok(shop.api.delete("/v1/users/mira"), 202)
    shop.user()
    ok(shop.act(), 202)
    assert ok(shop.api.get("/v1/users/mira/subscriptions"))["items"] == titles(shop) == []
    shop.follow(target="p2")
    shop.hold_up("tasks-bulk", False)
    shop.advance(300)
    assert titles(shop) == []
    assert [each["target"] for each in ok(shop.api.get("/v1/users/mira/subscriptions"))["items"]] == ["p2"]


def test_an_expansion_that_dies_goes_on_from_its_page_and_reaches_each_once(shop, aws, monkeypatch):
    monkeypatch.setattr(activities, "PAGE", 3)
    fans = [f"fan{number}" for number in range(10)]
    for fan in fans:
        shop.follow(fan)
    shop.advance(60)

    ok(shop.act(), 202)
    shop.hold_up("inbox-normal")
    crash = aws.fail("PutItem", crash=True, matching="fan7")
    aws.calls.clear()
    shop.advance(420)
    made = [put for put in aws.named("PutItem") if put["Item"]["pk"]["S"].startswith("N#")]
    assert (crash.fired, sum("fan0" in str(put) for put in made)) == (1, 1)
    shop.hold_up("inbox-normal", False)
    shop.advance(60)
    assert [titles(shop, fan) for fan in fans] == [["Tom commented"]] * 10


def test_subscriptions_are_listed_in_pages(shop):
    for target in ("a", "b:1", "c"):
        shop.follow(target=target, reasons=["liked"])
    first = ok(shop.api.get("/v1/users/mira/subscriptions", params={"limit": 2}))
    rest = ok(shop.api.get("/v1/users/mira/subscriptions", params={"cursor": first["nextCursor"]}))
    assert [(each["target"], each["reasons"]) for each in first["items"] + rest["items"]] == [
        (target, ["liked"]) for target in ("a", "b:1", "c")
    ]


def test_names_that_the_catalog_lacks_are_refused_with_the_likely_one(shop):
    path = "/v1/users/mira/subscriptions"
    assert "created" in str(problem(shop.api.put(f"{path}/post/1", json={"reasons": ["creatd"]}), 422))
    problem(shop.api.put(f"{path}/psot/1", json={}), 422, "unknown_target_type")
    problem(
        shop.api.put("/v1/users/mira/subscription-config", json={"actions": {"x": True}}),
        422,
        "unknown_action",
    )
    problem(shop.act("share"), 422, "unknown_action")
    problem(shop.act(targetType="photo"), 422, "unknown_target_type")
    problem(shop.act(content=None), 422, "missing_param")
    catalog = shop_file("catalog.toml") + replaced(FOLLOWING, '"commented"', '"comented"')
    assert "comented" in str(problem(shop.publish({"catalog.toml": catalog}), 422))
