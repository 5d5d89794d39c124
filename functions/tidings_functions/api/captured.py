"""What `capture` providers would have sent."""

from dataclasses import asdict
from datetime import datetime
from typing import Annotated, Any

from aws_lambda_powertools.event_handler.openapi.params import Query
from pydantic import Field

from tidings.domain.access import Scope
from tidings.domain.json_values import compact
from tidings.pipeline.deliver import captures
from tidings.store.captures import POSITION_PATTERN, Captured
from tidings_functions.api.notifications import checked_cursor
from tidings_functions.http.models import Cursor, Limit, Page, View, path_user
from tidings_functions.http.routing import CALL, Routes

routes = Routes()

_LARGEST_PAGE = 1_000_000  # Lambda's reply holds 6 MB, and escaping can triple a text


class CapturedView(View):
    at: datetime
    channel: str
    provider: str
    user_id: str
    notification_id: str
    type: str
    to: str
    content: dict[str, Any] | None = Field(description="Null if too large, or not to be had without a secret")


class CapturedPage(Page[CapturedView]):
    pass


@routes.on("GET /v1/captured", [Scope.READ])
def list_captured(
    user_id: Annotated[str | None, Query(alias="userId", max_length=128)] = None,
    limit: Limit = 20,
    cursor: Cursor = None,
) -> CapturedPage:
    """What `capture` providers would have sent in the last 7 days, newest first"""
    before, user = checked_cursor(cursor, POSITION_PATTERN), path_user(user_id) if user_id else None
    shown: list[Captured] = []
    size, next_cursor = 0, None
    for each in captures.newest(CALL.get().deployment, user, before):
        if len(shown) == limit or size > _LARGEST_PAGE:
            next_cursor = shown[-1].position
            break
        shown.append(each)
        size += len(compact(each.content).encode())
    return CapturedPage(items=[captured_view(each) for each in shown], next_cursor=next_cursor)


def captured_view(captured: Captured) -> CapturedView:
    return CapturedView.model_validate({**asdict(captured), "at": captured.at})
