"""Listing the dead letters: the deliveries that failed for good, and that an operator may replay."""

from tidings.deployment import Deployment
from tidings.domain.replay import Selection
from tidings.pipeline import replay
from tidings.store.dead_letters import POSITION_PATTERN

CURSOR_PATTERN = POSITION_PATTERN


def list_dead_letters(
    deployment: Deployment, selection: Selection, limit: int, cursor: str | None
) -> tuple[list[replay.DeadLetter], str | None]:
    """One page, oldest first, and the cursor of the next."""
    return replay.listed(deployment, selection, limit, cursor)
