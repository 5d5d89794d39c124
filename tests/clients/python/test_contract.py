"""What the client assumes of the API, and of what is installed."""

import re
import sys

import httpx
import pytest

from tests.support import tools
from tests.support.responses import ok
from tidings_client import Client, retries


def test_keys_go_to_exactly_the_routes_that_take_them(shop):
    paths = ok(shop.api.get("/v1/openapi.json"))["paths"]
    posts = {re.sub(r"{\w+}", "x", path): each["post"] for path, each in paths.items() if "post" in each}
    keyed = {path for path, post in posts.items() if "idempotency-key" in str(post.get("parameters")).lower()}
    assert "/v1/notifications" in keyed
    assert {path for path in posts if retries.takes_key("POST", path)} == keyed


def test_a_later_versions_fields_and_statuses_and_empty_pages_are_tolerated(shop, client, network):
    view = shop.view(shop.send("login.code"))
    view["deliveries"][0] |= {"status": "teleported", "costCents": 3}
    network.mishaps = [
        httpx.Response(200, json={"items": [], "nextCursor": "more"}),
        httpx.Response(200, json={"items": [view], "nextCursor": None, "total": 1}),
    ]
    [notification] = client.history("mira")
    [delivery] = notification.deliveries
    assert (delivery.status, delivery.model_extra) == ("teleported", {"costCents": 3})


@pytest.mark.parametrize(
    ("url", "key", "complaint"),
    [
        (None, "k", "set TIDINGS_URL"),
        ("http://127.0.0.1", "", "set TIDINGS_KEY"),
        ("127.0.0.1:8787", "k", "http:// or https://"),
        ("http://127.0.0.1", "a\nb", "printable ASCII"),
    ],
)
def test_bad_settings_are_refused_at_once(monkeypatch, url, key, complaint):
    monkeypatch.delenv("TIDINGS_URL", raising=False)
    monkeypatch.setenv("TIDINGS_KEY", "not-for-an-empty-key")
    with pytest.raises(ValueError, match=complaint):
        Client(url, key)


def test_neither_the_client_nor_the_plugin_imports_the_service_or_aws():
    script = "import sys, tidings_client.pytest_plugin; print(*sys.modules)"
    loaded = {name.partition(".")[0] for name in tools.run([sys.executable, "-c", script]).stdout.split()}
    assert {name for name in loaded if re.match("tidings|boto|moto|aws_", name)} == {"tidings_client"}
