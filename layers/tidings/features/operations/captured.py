"""Listing the messages that `capture` providers kept instead of sending."""

from tidings.deployment import Deployment
from tidings.domain.json_values import compact
from tidings.pipeline.deliver import captures
from tidings.store.captures import POSITION_PATTERN, Captured

__all__ = ["CURSOR_PATTERN", "Captured", "list_captured"]

CURSOR_PATTERN = POSITION_PATTERN


def list_captured(
    deployment: Deployment, user_id: str | None, limit: int, cursor: str | None, *, max_bytes: int
) -> tuple[list[Captured], str | None]:
    """One page, newest first, and the cursor of the next. A page ends once its content passes `max_bytes`."""
    page: list[Captured] = []
    size = 0
    for each in captures.newest(deployment, user_id, cursor):
        if len(page) == limit or size > max_bytes:
            return page, page[-1].position
        page.append(each)
        size += len(compact(each.content).encode())
    return page, None
