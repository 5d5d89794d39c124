"""Guards against a sender that has gone wrong. If the table fails they give way, and stop no code."""

import math
from datetime import timedelta

from tidings import clock
from tidings.deployment import Deployment
from tidings.domain.access import ApiKey
from tidings.domain.lanes import Priority
from tidings.domain.problems import TooMany, Unavailable
from tidings.domain.token_bucket import Rate
from tidings.domain.volume import JUMP
from tidings.log import log_error, logger
from tidings.store import alerts
from tidings.store.table import StoreError

_LEASE = timedelta(minutes=1)


def admit_urgent(deployment: Deployment, key: ApiKey) -> None:
    limit = key.urgent_per_second
    rate = Rate(limit, shared=False, lease=_LEASE, largest_block=max(1, int(limit / 10)))
    try:
        # By the limit too, or a key with a low one would empty the bucket of a key with a high one.
        again_at = deployment.rates.take(f"sender#{key.sender}#{limit:g}", rate, Priority.URGENT, wait=False)
    except (StoreError, Unavailable) as error:
        log_error("sender's rate not checked", error, sender=key.sender)
        return
    if again_at:
        wait = max(1, math.ceil((again_at - clock.now()).total_seconds()))
        raise TooMany(f"{key.sender} may ask for {limit:g} urgent notifications a second", wait)


def note_volume(deployment: Deployment, key: ApiKey, count: int) -> None:
    try:
        if volume := deployment.volumes.add(key.sender, count):
            logger.warning("sender's volume jumped", extra={"sender": key.sender, "count": volume.count})
            text = (
                f"The sender {key.sender} has asked for {volume.count} notifications within a minute, "
                f"which is over {JUMP} times its normal peak.\nOwner: {key.owner or 'none is on its key'}\n"
                + (f"If that is a fault, stop it with: tidings keys revoke {key.id}" if key.digest else "")
            )
            subject = f"Tidings {deployment.resources.stack}: the volume of {key.sender} jumped"
            alerts.send(deployment.resources.alarm_topic, subject, text)
    except Exception as error:
        log_error("volume not noted", error, sender=key.sender)
