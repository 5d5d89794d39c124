"""The queues, functions, triggers and schedules of a deployment.

The CDK stack and the sandbox are both built from this, so what runs locally cannot drift from
what is deployed.
"""

from dataclasses import dataclass
from datetime import timedelta

from tidings.channels import CHANNELS
from tidings.domain.json_values import JsonObject
from tidings.domain.lanes import Lane, Priority
from tidings.domain.retry import MAX_RECEIVES
from tidings.project.config import Config

DEFAULT_ROUTE = "$default"
TICK = timedelta(minutes=1)


@dataclass(frozen=True)
class Queue:
    name: str
    retention: timedelta
    visibility: timedelta = timedelta(seconds=30)
    dead_letters: str | None = None
    max_receives: int = MAX_RECEIVES


@dataclass(frozen=True)
class Trigger:
    queue: str
    urgent: bool
    max_concurrency: int | None
    batch_size: int = 10


@dataclass(frozen=True)
class Function:
    name: str
    module: str
    timeout: timedelta
    # Each may read the table, but write only the partitions that start with these.
    puts: tuple[str, ...]
    updates: tuple[str, ...] = ()
    deletes: tuple[str, ...] = ()
    indexes: tuple[str, ...] = ()
    sends_to: tuple[str, ...] = ()
    root_key: bool = False
    providers: tuple[str, ...] = ()
    routes: tuple[str, ...] = ()
    trigger: Trigger | None = None
    memory_mb: int = 512

    @property
    def handler(self) -> str:
        return f"tidings_functions.{self.module}.handler"


@dataclass(frozen=True)
class Schedule:
    """Fires once every TICK."""

    name: str
    function: str
    input: JsonObject


@dataclass(frozen=True)
class Topology:
    queues: tuple[Queue, ...]  # each after its dead-letter queue
    functions: tuple[Function, ...]
    schedules: tuple[Schedule, ...]

    @property
    def urgent_functions(self) -> list[Function]:
        return [function for function in self.functions if function.trigger and function.trigger.urgent]


def lanes(config: Config) -> list[Lane]:
    return [Lane(channel, priority) for channel in config.channels for priority in Priority]


def lane_of(queue_arn: str) -> Lane:
    """A handler learns its lane from the event, since the sandbox's handlers share one environment."""
    _, channel, priority = queue_arn.rsplit("-", 2)
    return Lane(channel, Priority(priority))


def topology(config: Config) -> Topology:
    every = lanes(config)
    live = tuple(lane.name for lane in every)
    dead = tuple(lane.dead_letter_name for lane in every)
    api_timeout = timedelta(seconds=25)  # the gateway gives up at 30
    ingest = Function(
        "ingest",
        "ingest",
        api_timeout,
        puts=("N#", "SPENT#"),
        sends_to=live,
        root_key=True,
        routes=("POST /v1/notifications", "POST /v1/notifications/batch"),
    )
    manage = Function(
        "manage",
        "manage",
        api_timeout,
        puts=("U#", "TOKEN#", "KEY#", "CATALOG", "SPENT#"),
        deletes=("U#", "TOKEN#", "KEY#"),
        indexes=("index2", "index3"),
        root_key=True,
        routes=(DEFAULT_ROUTE,),
    )
    tick = Function(
        "tick",
        "tick",
        timedelta(seconds=55),
        puts=("N#",),
        indexes=("index1",),
        sends_to=(*live, *dead),
    )
    return Topology(
        queues=tuple(queue for lane in every for queue in _queues(lane)),
        functions=(ingest, manage, tick, *(_worker(lane, config) for lane in every)),
        # A tick per priority, so that urgent work never waits behind a bulk shard.
        schedules=tuple(Schedule(f"tick-{p}", tick.name, {"priority": p.value}) for p in Priority),
    )


def _timeout(lane: Lane) -> timedelta:
    # After a crash a login code waits out the visibility timeout, which follows from this.
    return timedelta(seconds=20 if lane.priority is Priority.URGENT else 60)


def _queues(lane: Lane) -> tuple[Queue, Queue]:
    # A message keeps its age in the dead-letter queue, so that one must keep it for longer.
    dead = Queue(lane.dead_letter_name, retention=timedelta(days=14))
    return dead, Queue(lane.name, timedelta(days=4), visibility=6 * _timeout(lane), dead_letters=dead.name)


def _worker(lane: Lane, config: Config) -> Function:
    caps = config.deployment.concurrency
    cap = {Priority.NORMAL: caps.normal, Priority.BULK: caps.bulk}.get(lane.priority)
    return Function(
        f"deliver-{lane.name}",
        "deliver",
        _timeout(lane),
        puts=("N#", "LANE#"),
        updates=("N#",),
        deletes=("U#", "TOKEN#") if CHANNELS[lane.channel].routed_by_target else (),  # dead devices
        sends_to=(lane.dead_letter_name,),
        providers=tuple(config.channels[lane.channel]),
        trigger=Trigger(lane.name, lane.priority is Priority.URGENT, cap),
    )
