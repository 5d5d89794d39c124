"""AWS End User Messaging, for SMS."""

from typing import TYPE_CHECKING, ClassVar

from pydantic import Field

from tidings.channels.sms import RegistrationId, SmsContent
from tidings.domain.json_values import JsonObject
from tidings.domain.lanes import Priority
from tidings.domain.outcomes import Outcome, Verdict
from tidings.domain.receipts import Receipt, Signal
from tidings.providers.base import Message, Provider, failure
from tidings.providers.protocols.aws import AwsSender, AwsSettings, Refusal
from tidings.providers.protocols.reports import (
    ATTEMPT_LABEL,
    NOTIFICATION_LABEL,
    attempt_in,
    code_in,
    object_in,
    text_in,
)

if TYPE_CHECKING:
    from mypy_boto3_pinpoint_sms_voice_v2 import PinpointSMSVoiceV2Client
    from mypy_boto3_pinpoint_sms_voice_v2.type_defs import SendTextMessageRequestTypeDef

_SHORTEST_TTL, _LONGEST_TTL = 5, 72 * 3600
_VERDICTS = {
    "ResourceNotFoundException": Verdict.MISCONFIGURED,
    "ServiceQuotaExceededException": Verdict.MISCONFIGURED,  # the month's spending limit
}
# The account is not set up for this number or its country, but other messages can go.
_NOT_FOR_THIS_NUMBER = ("DESTINATION_PHONE_NUMBER_NOT_VERIFIED", "NO_ORIGINATION_IDENTITIES_FOUND")
_OF_THE_SENDER = {"ResourceNotFoundException", "RESOURCE_NOT_ACTIVE", "INVALID_ARN"}
_REASONS = {
    **dict.fromkeys((*_NOT_FOR_THIS_NUMBER, "RESOURCE_NOT_ACTIVE", "INVALID_ARN"), Verdict.MISCONFIGURED),
    "DESTINATION_PHONE_NUMBER_OPTED_OUT": Verdict.OPTED_OUT,
}
_SIGNALS = {
    "TEXT_QUEUED": Signal.SENT,
    "TEXT_PENDING": Signal.SENT,
    "TEXT_SENT": Signal.SENT,
    "TEXT_SUCCESSFUL": Signal.SENT,
    "TEXT_UNKNOWN": Signal.SENT,  # the carrier never said, so it may well have arrived
    "TEXT_DELIVERED": Signal.DELIVERED,
    "TEXT_INVALID": Signal.BOUNCED,
    "TEXT_UNREACHABLE": Signal.FAILED,
    "TEXT_CARRIER_UNREACHABLE": Signal.FAILED,
    "TEXT_TTL_EXPIRED": Signal.FAILED,
    "TEXT_BLOCKED": Signal.FAILED,
    "TEXT_CARRIER_BLOCKED": Signal.FAILED,
    "TEXT_PROTECT_BLOCKED": Signal.FAILED,
    "TEXT_SPAM": Signal.FAILED,
    "TEXT_INVALID_MESSAGE": Signal.FAILED,
}


class AwsSmsSettings(AwsSettings):
    sender: str = Field(alias="from", pattern=r"^[A-Za-z0-9_:/+-]{1,256}$")
    india_entity_id: RegistrationId | None = None


class AwsSms(Provider[AwsSmsSettings, SmsContent]):
    channel = "sms"
    settings_table = AwsSmsSettings
    event_service = "sms-voice"
    # `from` can be a number, whose ARN holds an id that only AWS knows.
    aws_access: ClassVar = {
        f"sms-voice:{resource}/*": ("sms-voice:SendTextMessage",)
        for resource in ("phone-number", "pool", "sender-id", "configuration-set")
    }

    def __init__(self, name: str, settings: AwsSmsSettings) -> None:
        super().__init__(name, settings)
        self._aws: AwsSender[PinpointSMSVoiceV2Client] = AwsSender("pinpoint-sms-voice-v2", settings)

    def send(self, message: Message[SmsContent], secret: str) -> Outcome:
        own, entity = message.content.sender_at(self.name), self.settings.india_entity_id
        request: SendTextMessageRequestTypeDef = {
            "DestinationPhoneNumber": message.target.address,
            "OriginationIdentity": own or self.settings.sender,
            "MessageBody": message.content.body,
            "MessageType": "PROMOTIONAL" if message.priority is Priority.BULK else "TRANSACTIONAL",
            "TimeToLive": max(_SHORTEST_TTL, message.seconds_to_live(_LONGEST_TTL)),
            "Context": {NOTIFICATION_LABEL: message.notification_id, ATTEMPT_LABEL: str(message.attempt)},
        }
        if configuration_set := self.settings.configuration_set_for(message):
            request["ConfigurationSetName"] = configuration_set
        if (
            entity
            and (template := message.content.india_template_id)
            and message.target.address.startswith("+91")
        ):
            request["DestinationCountryParameters"] = {"IN_ENTITY_ID": entity, "IN_TEMPLATE_ID": template}
        reply = self._aws.send(lambda sms: sms.send_text_message(**request), message.seconds_left())
        return (
            reply if isinstance(reply, Outcome) else _classify(reply, own not in (None, self.settings.sender))
        )

    def read_event(self, event: JsonObject) -> list[Receipt] | None:
        kind = code_in(event.get("eventType"))
        if not kind.startswith("TEXT_"):
            return None
        if kind not in _SIGNALS:
            return []
        # In some countries the carrier's acceptance is the last event that AWS sends.
        arrived = kind == "TEXT_SUCCESSFUL" and event.get("isFinal") is True
        context = object_in(event.get("context"))
        return [
            Receipt(
                self.channel,
                Signal.DELIVERED if arrived else _SIGNALS[kind],
                notification_id=text_in(context.get(NOTIFICATION_LABEL)),
                attempt=attempt_in(context.get(ATTEMPT_LABEL)),
                address=text_in(event.get("destinationPhoneNumber")),
                provider=self.name,
                message_id=text_in(event.get("messageId")),
                detail=kind,
            )
        ]

    def close(self) -> None:
        self._aws.close()


def _classify(refusal: Refusal, own_sender: bool) -> Outcome:
    verdict = _REASONS.get(refusal.reason) or refusal.verdict(_VERDICTS)
    # One type's mistaken sender must not open the breaker for all.
    local = refusal.reason in _NOT_FOR_THIS_NUMBER or (
        own_sender and {refusal.code, refusal.reason} & _OF_THE_SENDER
    )
    return failure(verdict, f"{refusal.code} {refusal.reason}", local=bool(local))
