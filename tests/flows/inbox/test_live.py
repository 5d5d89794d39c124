import json

import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from tests.support.projects import SOCIAL
from tests.support.responses import ok
from tests.support.tools import eventually


@pytest.fixture
def shop(open_shop):
    return open_shop(SOCIAL)


def listening(shop, user_id="mira"):
    return connect(f"{shop.inbox(user_id)['liveUrl']}?token={shop.token(user_id)}", proxy=None)


def heard(socket):
    return json.loads(socket.recv(timeout=5))


def stored(shop):
    return [item for item in shop.items() if "SOCKET" in str(item)]


def test_a_socket_hears_of_its_own_users_items_and_counts_and_of_announcements(shop):
    shop.user("tom")
    with listening(shop) as hers, listening(shop, "tom") as his:
        shop.send("note", params={"text": "Hello"})
        shop.advance(0)
        assert heard(hers) == {"type": "item", "item": shop.inbox()["items"][0], "unreadCount": 1}
        ok(shop.api.post("/v1/users/mira/inbox/read", json={"all": True}))
        assert heard(hers) == {"type": "changed", "unreadCount": 0}
        ok(shop.announce("Sale"), 201)
        shop.advance(60)
        assert heard(hers) == heard(his) == {"type": "announcement"}
    eventually(lambda: not stored(shop), 5)


def test_a_socket_gets_nothing_without_a_token_that_is_still_good(shop):
    old = shop.token()
    with listening(shop) as socket:
        shop.advance(3600)
        ok(shop.write("Private"), 201)
        assert (heard(socket), stored(shop)) == ({"type": "expired"}, [])
    for query in ("", f"?token={old}", f"?token={shop.sandbox.key}"):
        with pytest.raises(InvalidStatus, match="401"), connect(shop.inbox()["liveUrl"] + query, proxy=None):
            pass


def test_a_socket_that_went_without_a_word_is_dropped(shop, monkeypatch):
    with listening(shop):
        shop.advance(60)
        monkeypatch.setattr(shop.sandbox.deployment.inboxes, "post", lambda *_: False)
        assert stored(shop)
        ok(shop.write("Anyone?"), 201)
        assert (stored(shop), shop.inbox()["unreadCount"]) == ([], 1)
