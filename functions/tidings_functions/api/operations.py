"""How the deployment is doing: its lanes, its providers and its counts."""

from datetime import date, datetime, timedelta
from typing import Annotated, Literal

from aws_lambda_powertools.event_handler.openapi.params import Query
from pydantic import Field

from tidings import clock
from tidings.domain.access import Scope
from tidings.features.operations import statistics
from tidings.features.operations.backlog import backlogs
from tidings_functions.http.models import Page, View
from tidings_functions.http.routing import CALL, Routes

routes = Routes()


class LaneView(View):
    channel: str
    priority: str
    depth: int
    in_flight: int = Field(description="With a worker, or waiting out a short retry")
    delayed: int
    age_seconds: int | None = Field(description="Since the oldest delivery that was found fell due")


class LanePage(Page[LaneView]):
    pass


class ProviderView(View):
    name: str
    kind: str
    channel: str
    breaker: Literal["closed", "open"]
    cause: str | None
    opened_at: datetime | None


class ProviderPage(Page[ProviderView]):
    pass


class Counts(View):
    day: date
    type: str
    sent: int
    delivered: int
    opened: int
    failed: int


class StatisticsPage(Page[Counts]):
    first_day: date
    last_day: date


@routes.on("GET /v1/lanes", [Scope.READ])
def list_lanes() -> LanePage:
    """About how much waits in each lane, and for how long"""
    items = [
        LaneView(
            channel=each.lane.channel,
            priority=each.lane.priority.value,
            depth=each.depth,
            in_flight=each.in_flight,
            delayed=each.delayed,
            age_seconds=None if each.age is None else max(0, int(each.age.total_seconds())),
        )
        for each in backlogs(CALL.get().deployment)
    ]
    return LanePage(items=items, next_cursor=None)


@routes.on("GET /v1/providers", [Scope.READ])
def list_providers() -> ProviderPage:
    """Each channel's providers in order of preference, with their breakers"""
    deployment = CALL.get().deployment

    def view(channel: str, name: str) -> ProviderView:
        breaker = deployment.breakers.get(name)
        return ProviderView(
            name=name,
            kind=deployment.config.providers[name]["kind"],
            channel=channel,
            breaker="open" if breaker.opened_at else "closed",
            cause=breaker.cause.value if breaker.opened_at else None,
            opened_at=breaker.opened_at,
        )

    items = [view(channel, name) for channel, names in deployment.config.channels.items() for name in names]
    return ProviderPage(items=items, next_cursor=None)


@routes.on("GET /v1/statistics", [Scope.READ])
def get_statistics(days: Annotated[int, Query(ge=1, le=statistics.MOST_DAYS)] = 14) -> StatisticsPage:
    """About how many messages were sent, delivered, opened and failed, by UTC day and type"""
    today = clock.now().date()
    first = today - timedelta(days=days - 1)
    counted = statistics.counts_since(CALL.get().deployment, first)
    items = [Counts(day=day, type=type_name, **counts) for day, type_name, counts in counted]
    return StatisticsPage(items=items, next_cursor=None, first_day=first, last_day=today)
