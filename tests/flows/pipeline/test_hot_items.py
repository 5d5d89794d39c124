"""The items that every instance writes to stay within what one item can take."""

import random
from collections import Counter

from tests.support.harness import START
from tests.support.responses import ok
from tidings.domain.volume import Volume
from tidings.store.volumes import _DOCUMENTS, Volumes


def test_a_large_senders_volume_takes_few_writes_and_a_jump_still_shows(shop, aws, monkeypatch):
    """Through the store, since the sandbox has one instance and this needs many."""
    monkeypatch.setattr(random, "random", random.Random(1).random)
    monkeypatch.setattr("tidings.store.volumes._SAMPLES", 30)
    instances = [Volumes() for _ in range(50)]
    _DOCUMENTS.change("VOLUME#shop", lambda _: Volume(START, normal=20_000))
    for instance in instances:
        instance.add("shop", 10)

    shop.advance(60)
    aws.calls.clear()
    assert not any(instance.add("shop", 1) for _ in range(400) for instance in instances)
    # In steps it would be 14 for each instance.
    assert 15 < len(aws.named("PutItem")) < 45
    assert any(instance.add("shop", 5000) for instance in instances)


def test_statistics_spread_over_as_many_items_as_there_are_due_shards(shop, aws, monkeypatch):
    deployment = shop.sandbox.deployment
    shop.send("offer.weekly")
    shop.advance(0)
    monkeypatch.setattr(deployment.statistics, "_due_shards", 16)
    monkeypatch.setattr(deployment.notifications, "due_shards", 16)
    monkeypatch.setattr(random, "choice", lambda shards: shards[-1])
    shop.send("offer.weekly")
    shop.advance(0)

    assert Counter(call["Key"]["pk"]["S"] for call in aws.named("UpdateItem"))["STATS#15"] == 1
    assert [day["sent"] for day in ok(shop.api.get("/v1/statistics"))["items"]] == [2]
