"""The task that imports users."""

from datetime import datetime

from tidings.features.imports import users
from tidings.pipeline import tasks


def step(run: tasks.Run) -> datetime | None:
    # Imported here because building its models slows a cold start, and no other task needs them.
    from tidings.features.imports.user_lines import entry_of

    return users.step(run, entry_of)
