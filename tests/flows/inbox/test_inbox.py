from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.projects import SOCIAL
from tests.support.responses import ok, problem
from tidings.domain.inbox import InboxItem, Kind
from tidings.inbox_provider import new_id
from tidings.store import users
from tidings.store.documents import DocumentItem

DAY = 86400


@pytest.fixture
def shop(open_shop):
    return open_shop(SOCIAL)


def note(shop, text):
    sent = shop.send("note", params={"text": text})
    shop.advance(1)
    return sent


def read(shop, **body):
    return ok(shop.api.post("/v1/users/mira/inbox/read", json=body))["unreadCount"]


def unread(shop, user_id="mira"):
    page = shop.inbox(user_id, limit=100)
    assert page["unreadCount"] == sum(not item["read"] for item in page["items"])
    return page["unreadCount"]


def bodies(shop, user_id="mira", **query):
    return [item["body"] or item["title"] for item in shop.inbox(user_id, **query)["items"]]


def test_the_count_follows_the_list_through_read_delete_and_read_all(shop):
    sent = [note(shop, text) for text in "abc"]
    c, b, a = shop.inbox()["items"]
    assert (a["kind"], a["type"], a["notificationId"], a["title"]) == ("notification", "note", sent[0], "a")
    assert [read(shop, ids=[a["id"]]), read(shop, ids=[a["id"], "no-such"]), unread(shop)] == [2, 2, 2]
    ok(shop.api.delete(f"/v1/users/mira/inbox/{b['id']}"), 204)
    assert [unread(shop), read(shop, all=True), unread(shop)] == [1, 0, 0]
    note(shop, "d")
    assert (bodies(shop), bodies(shop, unread=True), bodies(shop, unread=False)) == (
        ["d", "c", "a"],
        ["d"],
        ["c", "a"],
    )
    assert ["seen" in dict(shop.events(each)) for each in sent] == [True, False, True]
    problem(shop.api.delete(f"/v1/users/mira/inbox/{b['id']}"), 404, "unknown_item")
    problem(shop.api.post("/v1/users/mira/inbox/read", json={"ids": [c["id"]], "all": True}), 422)


def test_readers_and_deleters_that_race_leave_the_count_right(shop):
    for number in range(8):
        ok(shop.write(str(number)), 201)
    ids = [item["id"] for item in shop.inbox()["items"]]
    jobs = [lambda: read(shop, ids=ids[:6])] * 3
    jobs += [lambda id_=id_: shop.api.delete(f"/v1/users/mira/inbox/{id_}") for id_ in ids[4:7]]
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda job: job(), jobs))
    assert (unread(shop), bodies(shop)) == (1, ["7", "6", "5", "4", "0"])


@pytest.mark.parametrize("meanwhile", ["nothing", "read", "deleted"])
def test_a_delivery_that_is_made_again_adds_nothing(shop, aws, meanwhile):
    sent = shop.send("note", params={"text": "a"})
    aws.fail("PutItem", after=True, crash=True, matching="'sk': {'S': 'U#")
    shop.advance(0)
    [item] = shop.inbox()["items"]
    assert shop.outcome(sent)[0] != "sent"
    if meanwhile == "read":
        read(shop, ids=[item["id"]])
    elif meanwhile == "deleted":
        ok(shop.api.delete(f"/v1/users/mira/inbox/{item['id']}"), 204)
    shop.advance(900)
    assert (unread(shop), bodies(shop)) == {"nothing": (1, ["a"]), "read": (0, ["a"]), "deleted": (0, [])}[
        meanwhile
    ]
    assert shop.outcome(sent)[0] in ("sent", "delivered")


def test_an_item_leaves_the_list_and_the_count_after_sixty_days(shop):
    note(shop, "old")
    shop.advance(59 * DAY)
    note(shop, "new")
    assert unread(shop) == 2
    shop.advance(DAY)
    assert (unread(shop), bodies(shop)) == (1, ["new"])


def test_preferences_apply_and_quiet_hours_do_not(shop):
    shop.prefer(quietHours={"start": "08:00", "end": "20:00"})
    note(shop, "silent")
    shop.prefer(channels={"inbox": False})
    assert shop.outcome(note(shop, "unwanted"))[:2] == ("suppressed", "opted_out")
    assert bodies(shop) == ["silent"]


def test_the_first_page_costs_the_same_with_200_items_as_with_2000(shop, aws):
    inbox = shop.sandbox.deployment.inboxes.of("mira", users.get("mira").profile.generation)

    inbox.add(InboxItem(first := new_id(), first, Kind.MESSAGE, "Hello"))
    row = DocumentItem.find(inbox.key, f"U#{first}")

    def cost_with(more):
        with DocumentItem.batch_write() as batch:
            for id_ in (new_id() for _ in range(more)):
                batch.save(DocumentItem(row.pk, f"U#{id_}", stamp="-", body=row.body.replace(first, id_)))
        shop.inbox()
        aws.calls.clear()
        page = shop.inbox()
        assert (len(page["items"]), page["unreadCount"]) == (20, 100)
        return [(operation, params.get("Limit")) for operation, params in aws.calls]

    assert cost_with(199) == cost_with(1800)
    assert read(shop, all=True) == 0


def test_pages_and_filters_miss_nothing(shop):
    for number in range(5):
        ok(shop.write(f"m{number}"), 201)
        note(shop, f"n{number}")
    read(shop, ids=[item["id"] for item in shop.inbox()["items"][::3]])

    def walked(**query):
        page = shop.inbox(limit=2, **query)
        rest = walked(**{**query, "cursor": page["nextCursor"]}) if page["nextCursor"] else []
        return [item["body"] or item["title"] for item in page["items"]] + rest

    assert walked() == [f"{kind}{number}" for number in range(4, -1, -1) for kind in "nm"]
    assert walked(kind="message", unread=True) == ["m4", "m2", "m1"]
    for query in ({"kind": "letter"}, {"cursor": "nonsense"}):
        problem(shop.api.get("/v1/users/mira/inbox", params=query), 422)


def test_a_private_message_is_for_its_receiver_alone_and_once(shop):
    shop.user("tom", name="Tom")
    for _ in range(2):
        ok(shop.write("<b>Hi</b> {{ x }}", headers={"Idempotency-Key": "k"}), 201)
    [item] = shop.inbox()["items"]
    assert [item[k] for k in ("kind", "actor", "title", "body")] == [
        "message",
        "tom",
        "Tom",
        "<b>Hi</b> {{ x }}",
    ]
    assert bodies(shop, "tom") == []
    problem(shop.write("Other", headers={"Idempotency-Key": "k"}), 422)
    problem(shop.write("Hi", receiver="nobody"), 422, "unknown_user")


def test_an_announcement_is_one_write_and_each_user_who_existed_has_it_once(shop, aws):
    shop.user("tom")
    shop.advance(1)
    aws.calls.clear()
    ok(shop.announce("Sale"), 201)
    assert [put["Item"]["pk"]["S"][:5] for put in aws.named("PutItem")] == ["ANNOU", "TASK#"]
    shop.advance(60)
    shop.user("late")
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(lambda _: bodies(shop), range(3))) == [["Sale"]] * 3
    assert (read(shop, all=True), unread(shop, "tom"), bodies(shop, "late")) == (0, 1, [])
    ok(shop.api.delete(f"/v1/users/tom/inbox/{shop.inbox('tom')['items'][0]['id']}"), 204)
    assert (bodies(shop), bodies(shop, "tom")) == (["Sale"], [])


def test_an_announcement_ends_for_those_who_have_it_and_those_who_have_not(shop):
    shop.user("tom")
    for _ in range(2):
        ok(shop.announce("Today", {"Idempotency-Key": "k"}, expiresAt="2027-03-01T10:00:00Z"), 201)
    assert unread(shop) == 1
    shop.advance(3600)
    assert (unread(shop), bodies(shop), bodies(shop, "tom")) == (0, [], [])
    problem(shop.announce("Late", expiresAt="2027-03-01T10:00:00Z"), 422, "already_expired")
