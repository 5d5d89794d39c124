"""What each channel's content and addresses look like. A channel here gets its own lanes."""

from typing import Any

from tidings.channels.base import Channel
from tidings.channels.email import Email
from tidings.channels.push import Push
from tidings.channels.sms import Sms
from tidings.domain.problems import likely_fix

CHANNELS: dict[str, Channel[Any]] = {
    "email": Email(),
    "sms": Sms(),
    "push": Push(),
}


def channel_name(name: str) -> str:
    if name not in CHANNELS:
        raise ValueError(f"unknown channel; {likely_fix(name, CHANNELS)}")
    return name
