"""What each channel's content and addresses look like.

A module here that defines `CHANNEL` is a channel of that module's name, and gets its own lanes.
"""

from importlib import import_module
from pkgutil import iter_modules
from typing import Any

from tidings.channels.base import Channel
from tidings.domain.problems import likely_fix

_MODULES = {found.name: import_module(f"{__name__}.{found.name}") for found in iter_modules(__path__)}
CHANNELS: dict[str, Channel[Any]] = {
    name: module.CHANNEL for name, module in _MODULES.items() if hasattr(module, "CHANNEL")
}
SILENT_CHANNELS = frozenset(name for name, channel in CHANNELS.items() if channel.is_silent)


def channel_name(name: str) -> str:
    """Returns the name if a channel has it, and raises ValueError if none does."""
    if name not in CHANNELS:
        raise ValueError(f"unknown channel; {likely_fix(name, CHANNELS)}")
    return name
