"""How much waits in each lane, and for how long."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from tidings import clock
from tidings.deployment import Deployment
from tidings.domain.due import GRACE
from tidings.domain.lanes import Lane, Priority
from tidings.parallel import in_parallel
from tidings.store import due
from tidings.topology import lanes

# Records are spread evenly over the shards, so a few of them stand for all.
_SHARDS_READ = 8
_ENTRIES_READ = 1000


@dataclass(frozen=True)
class Backlog:
    lane: Lane
    depth: int
    in_flight: int
    delayed: int
    age: timedelta | None


def backlogs(deployment: Deployment) -> list[Backlog]:
    """Each lane's backlog. Ages come from the due index, since SQS reports them only to CloudWatch."""
    now, all_lanes = clock.now(), lanes(deployment.config)

    def queued_since(place: tuple[Priority, int]) -> list[tuple[Lane, datetime]]:
        found = due.entries(*place, watches=True, until=now + GRACE, limit=_ENTRIES_READ)
        return [
            (Lane(name, place[0]), each.wakeup.at - GRACE) for each in found for name in each.wakeup.watching
        ]

    shards = range(min(deployment.notifications.due_shards, _SHARDS_READ))
    oldest: dict[Lane, datetime] = {}
    for found in in_parallel(queued_since, [(priority, shard) for priority in Priority for shard in shards]):
        for lane, due_at in found:
            oldest[lane] = min(due_at, oldest.get(lane, due_at))
    sizes = in_parallel(lambda lane: deployment.queues.sizes(lane.name), all_lanes)
    return [
        Backlog(lane, *size, now - oldest[lane] if lane in oldest else None)
        for lane, size in zip(all_lanes, sizes, strict=True)
    ]
