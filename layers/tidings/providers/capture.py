"""A provider for any channel that sends nothing. Its messages are stored for the console instead."""

from typing import Any

from tidings.domain.outcomes import Outcome, Verdict
from tidings.providers.base import Message, Provider, Settings


class CaptureSettings(Settings):
    show_secrets: bool = False


class Capture(Provider[CaptureSettings, Any]):
    channel = "any"
    settings_table = CaptureSettings

    def send(self, message: Message[Any], secret: str) -> Outcome:
        return Outcome(Verdict.OK)
