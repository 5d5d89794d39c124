import random

from tests.support.projects import replaced, shop_file
from tests.support.responses import ok, problem
from tidings.catalog.catalog import Catalog
from tidings.store.catalogs import Catalogs

OFFER = "types/offer.weekly.toml"


def test_what_is_accepted_keeps_its_wording_when_the_catalog_changes(shop):
    shop.send("offer.weekly")
    ok(shop.publish({OFFER: replaced(shop_file(OFFER), "Teapots", "Kettles")}))
    shop.send("offer.weekly")
    ok(shop.publish({OFFER: None}))
    shop.sandbox.deployment.catalogs = Catalogs(Catalog)  # a function that starts cold
    shop.advance(0)
    assert sorted(message["content"]["text"] for message in shop.outbox()) == ["Kettles.", "Teapots."]


def test_a_push_reaches_other_functions_at_once_for_new_types_and_in_seconds_for_wording(shop, monkeypatch):
    def publish_from_another_instance(files):
        with monkeypatch.context() as other:
            other.setattr(shop.sandbox.deployment, "catalogs", Catalogs(Catalog))
            ok(shop.publish(files))

    publish_from_another_instance({"types/offer.daily.toml": shop_file(OFFER)})
    shop.send("offer.daily")
    publish_from_another_instance({OFFER: replaced(shop_file(OFFER), "Teapots", "Kettles")})
    shop.advance(10)
    shop.send("offer.weekly")
    shop.advance(0)
    assert [message["content"]["text"] for message in shop.outbox()] == ["Teapots.", "Kettles."]


def test_an_earlier_version_can_be_read_and_put_back(shop):
    first = ok(shop.api.get("/v1/catalog"))
    assert ok(shop.publish({OFFER: None}))["version"] != first["version"]
    earlier = ok(shop.api.get("/v1/catalog", params={"version": first["version"]}))
    assert ok(shop.api.put("/v1/catalog", json=earlier))["version"] == first["version"]
    problem(shop.api.get("/v1/catalog", params={"version": "0"}), 404)


def test_a_broken_catalog_is_refused_and_the_last_one_stays(shop):
    before = shop.items()
    refused = problem(
        shop.publish({OFFER: replaced(shop_file(OFFER), "Teapots", "{{ pots }}")}), 422, "invalid_catalog"
    )
    assert (refused["errors"][0]["file"], refused["errors"][0]["field"]) == (OFFER, "content.en.email.text")
    assert shop.items() == before


def test_a_catalog_larger_than_an_item_is_stored_whole(shop):
    layout = "{{ content }}" + random.Random(1).randbytes(450_000).hex()
    ok(shop.publish({"layouts/big.html": layout}))
    shop.sandbox.deployment.catalogs = Catalogs(Catalog)
    assert ok(shop.api.get("/v1/catalog"))["files"]["layouts/big.html"] == layout


def test_types_are_listed_with_their_parameters(shop):
    listed = {item["type"]: item for item in ok(shop.api.get("/v1/types"))["items"]}
    assert listed["order.shipped"] == {
        "type": "order.shipped",
        "priority": "normal",
        "channels": ["sms", "email", "push"],
        "category": "orders",
        "mandatory": False,
        "params": {"order": "A-1042"},
        "defaults": {"note": ""},
        "secretParams": [],
        "languages": ["en", "pt", "pt-BR"],
    }


def test_a_preview_fills_in_the_examples_and_sends_nothing(shop):
    before = shop.items()
    content = ok(shop.api.post("/v1/types/order.shipped/preview", json={"language": "pt"}))["content"]
    assert content["sms"] == {"body": "Pedido A-1042 enviado.", "encoding": "GSM-7", "parts": 1}
    assert content["email"]["subject"] == "Ada: order A-1042"
    problem(shop.api.post("/v1/types/nope/preview", json={}), 404, "unknown_type")
    assert shop.items() == before
