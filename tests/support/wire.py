"""Sending once through a live provider, and reading how its answer was classed."""

from datetime import datetime

from tidings import clock


def first_attempt(shop, channel):
    """The status and reason after one attempt, and the seconds until the next."""
    sent = shop.send("order.shipped", channels=[channel])
    shop.advance(0)
    delivery = shop.delivery(sent)
    assert delivery["attempts"] == 1
    for private in ("mira@example.com", "+12025550143"):
        assert private not in str(shop.view(sent))
    wait = delivery["dueAt"] and (datetime.fromisoformat(delivery["dueAt"]) - clock.now()).total_seconds()
    return delivery["status"], delivery["reason"], wait


UNAVAILABLE = ("retrying", "provider_unavailable", 1)
THROTTLED = ("retrying", "throttled", 1)
MISCONFIGURED = ("retrying", "misconfigured", 1)
UNKNOWN = ("retrying", "outcome_unknown", 1)
REJECTED = ("failed", "rejected", None)
DEAD = ("failed", "dead_address", None)
SENT = ("sent", None, None)
