"""Twilio's Messages API, for SMS."""

from typing import Self

import httpx
from pydantic import Field, model_validator

from tidings.channels.sms import SmsContent
from tidings.domain.outcomes import Outcome, Verdict, verdict_of_status
from tidings.providers.base import BaseUrl, Message, Settings
from tidings.providers.http import HttpProvider, json_object, retry_after

# Twilio warns that the code for a cause can change, so an unlisted one falls back to the HTTP status.
_VERDICTS = {
    "20003": Verdict.MISCONFIGURED,
    "20429": Verdict.THROTTLED,
    "21211": Verdict.DEAD_ADDRESS,
    "21212": Verdict.MISCONFIGURED,  # `from` is not a sender
    "21408": Verdict.REJECTED,  # the destination's region is not enabled
    "21606": Verdict.MISCONFIGURED,  # `from` is not ours, or cannot send SMS
    "21610": Verdict.OPTED_OUT,
    "21611": Verdict.THROTTLED,
    "21614": Verdict.DEAD_ADDRESS,
    "21635": Verdict.DEAD_ADDRESS,
    "30001": Verdict.THROTTLED,
    "30002": Verdict.MISCONFIGURED,
}
_LONGEST_VALIDITY = 36000


class TwilioSettings(Settings):
    account_sid: str = Field(pattern=r"^AC[0-9a-fA-F]{32}$")
    sender: str | None = Field(None, alias="from", min_length=1)
    messaging_service_sid: str | None = Field(None, pattern=r"^MG[0-9a-fA-F]{32}$")
    base_url: BaseUrl = "https://api.twilio.com"

    @model_validator(mode="after")
    def _has_a_sender(self) -> Self:
        if not (self.sender or self.messaging_service_sid):
            raise ValueError("needs from, messaging_service_sid or both")
        return self


class Twilio(HttpProvider[TwilioSettings, SmsContent]):
    channel = "sms"
    settings_table = TwilioSettings
    secret_holds = "the account's auth token"

    def send(self, message: Message[SmsContent], secret: str) -> Outcome:
        settings = self.settings
        form = {
            "To": message.target.address,
            "From": settings.sender,
            "MessagingServiceSid": settings.messaging_service_sid,
            "Body": message.content.body,
            # Otherwise Twilio's own queue could deliver a code hours after it expired.
            "ValidityPeriod": message.seconds_to_live(_LONGEST_VALIDITY),
        }
        reply = self.post(
            f"{settings.base_url}/2010-04-01/Accounts/{settings.account_sid}/Messages.json",
            message.seconds_left(),
            data={name: value for name, value in form.items() if value},
            auth=(settings.account_sid, secret),
        )
        return reply if isinstance(reply, Outcome) else _classified(reply, message)


def _classified(reply: httpx.Response, message: Message[SmsContent]) -> Outcome:
    body = json_object(reply)
    if reply.is_success:
        return Outcome(Verdict.OK, message_id=str(body["sid"])[:100] if body.get("sid") else None)
    code = str(body.get("code") or "")[:20]
    return Outcome(
        _VERDICTS.get(code) or verdict_of_status(reply.status_code),
        f"HTTP {reply.status_code} {code}".strip(),
        retry_after=retry_after(reply.headers, message.now),
    )
