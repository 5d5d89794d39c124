"""`explain` as it was called before a request had an origin."""

from dataclasses import dataclass
from datetime import datetime

from tidings.compat.accept import Request, with_origin
from tidings.deployment import Deployment
from tidings.domain.access import ApiKey
from tidings.domain.json_values import JsonObject
from tidings.domain.notification import DeliveryState
from tidings.pipeline import explain as explaining


@dataclass(frozen=True)
class Forecast:
    channel: str
    standing: DeliveryState
    due_at: datetime | None = None
    provider: str | None = None
    content: JsonObject | None = None


def explain(deployment: Deployment, key: ApiKey, request: Request) -> list[Forecast]:
    forecasts = explaining.explain(deployment, with_origin(key, request))
    return [
        Forecast(each.channel, each.state, each.due_at, each.provider, each.content) for each in forecasts
    ]
