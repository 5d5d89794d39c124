"""Gates: what holds deliveries back for a time that nobody knows beforehand.

A gate is named by the providers whose breakers are open, as in `ses,relay`, or by an owner and a key of its
own, as in `OWNER:KEY`. What waits behind a gate has no queue message, and the tick lets it out.
"""

from datetime import datetime

from tidings import clock
from tidings.deployment import Deployment
from tidings.domain.notification import RETENTION
from tidings.pipeline.owners import owner_class


def next_probe(deployment: Deployment, gate: str) -> datetime | None:
    """When one delivery may next be let out to test the gate. None if the gate blocks nothing now."""
    owner, has_owner, key = gate.partition(":")
    if has_owner:  # no probe lifts an owner's gate, so its time is never reached
        return clock.now() + RETENTION if owner_class(owner).is_blocking(deployment, key) else None
    names = gate.split(",")
    times = [deployment.breakers.get(name).next_probe() for name in names]
    if None in times or not set(names) <= set(deployment.config.used_providers):
        return None  # one of the providers takes messages again, or is no longer deployed
    return min(filter(None, times))
