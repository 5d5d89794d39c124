import pytest

from tests.support.projects import configured, simple_type
from tests.support.responses import ok, problem

CAPTURING = """
[stages.staging.channels]
email = ["kept"]
sms = ["kept"]
push = ["kept"]
[stages.staging.providers.kept]
kind = "capture"
"""


@pytest.fixture
def shop(open_shop):
    return open_shop(configured(rest=CAPTURING), stage="staging")


def captured(shop, **query):
    return ok(shop.api.get("/v1/captured", params=query))


def test_every_channel_is_kept_and_listed_newest_first(shop):
    device = shop.device("a-secret-token")
    shop.send("order.shipped", channels=["push"])
    shop.advance(1)
    mail = shop.send("offer.weekly")
    shop.advance(1)
    first, second = captured(shop)["items"]
    assert (first["notificationId"], first["to"], first["provider"]) == (mail, "mira@example.com", "kept")
    assert first["content"]["subject"] == shop.outbox("email")[0]["content"]["subject"]
    assert (second["channel"], second["to"]) == ("push", f"android device {device}")
    assert shop.outcome(mail) == ("sent", None, 1)


@pytest.mark.parametrize(("setting", "code"), [("", "******"), ("show_secrets = true", "482913")])
def test_a_secret_shows_only_if_the_stage_asks_for_it(open_shop, setting, code):
    shop = open_shop(configured(rest=CAPTURING + setting), stage="staging")
    shop.send("login.code")
    shop.advance(0)
    assert captured(shop)["items"][0]["content"]["body"] == f"Your code is {code}."


def test_content_that_needs_its_secret_is_withheld(open_shop):
    sums = simple_type(
        "sums", "urgent", "sms", 'secret_params = ["n"]', "[params]\nn = 1", 'body = "{{ n + 1 }}"'
    )
    shop = open_shop({**configured(rest=CAPTURING), **sums}, stage="staging")
    shop.send("sums", params={"n": 41})
    shop.advance(0)
    assert captured(shop)["items"][0]["content"] is None


@pytest.mark.parametrize("query", [{}, {"userId": "mira"}])
def test_pages_show_each_once(shop, query):
    shop.user("tom")
    sent = shop.send_many("offer.weekly", 7) + ([] if query else [shop.send("offer.weekly", userId="tom")])
    shop.advance(0)
    pages = [captured(shop, limit=3, **query)]
    while cursor := pages[-1]["nextCursor"]:
        pages.append(captured(shop, limit=3, cursor=cursor, **query))
    assert sorted(item["notificationId"] for page in pages for item in page["items"]) == sorted(sent)
    assert (len(pages), captured(shop, userId="nobody")["items"]) == (3, [])
    problem(shop.api.get("/v1/captured", params={"cursor": "?"}), 422)


def test_it_is_exported_and_goes_with_an_erasure_or_after_a_week(shop):
    shop.user("tom")
    for user_id in ("mira", "tom"):
        shop.send("offer.weekly", userId=user_id)
    shop.advance(1)
    assert (
        ok(shop.api.get("/v1/users/mira/export"))["captured"] == captured(shop, userId="mira")["items"] != []
    )
    ok(shop.api.delete("/v1/users/mira"), 202)
    shop.advance(300)
    assert [item["userId"] for item in captured(shop)["items"]] == ["tom"]
    shop.advance(7 * 86400, skip=True)
    assert captured(shop)["items"] == captured(shop, userId="tom")["items"] == []


def test_a_message_that_could_not_be_kept_is_tried_again(shop, aws):
    aws.fail("PutItem", matching="CAPTURED#")
    sent = shop.send("offer.weekly")
    shop.advance(60)
    assert (shop.outcome(sent), len(captured(shop)["items"])) == (("sent", None, 2), 1)
