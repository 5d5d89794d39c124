"""What `capture` providers would have sent."""

from dataclasses import asdict
from datetime import datetime
from typing import Annotated, Any

from aws_lambda_powertools.event_handler.openapi.params import Query
from pydantic import Field

from tidings.domain.access import Scope
from tidings.features.operations import captured
from tidings_functions.http.models import Cursor, Limit, Page, View, checked_cursor, path_user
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
    before, user = checked_cursor(cursor, captured.CURSOR_PATTERN), path_user(user_id) if user_id else None
    shown, next_cursor = captured.list_captured(
        CALL.get().deployment, user, limit, before, max_bytes=_LARGEST_PAGE
    )
    return CapturedPage(items=[captured_view(each) for each in shown], next_cursor=next_cursor)


def captured_view(message: captured.Captured) -> CapturedView:
    return CapturedView.model_validate({**asdict(message), "at": message.at})
