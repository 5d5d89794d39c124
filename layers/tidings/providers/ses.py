"""Amazon SES, through its v2 API."""

import threading
import time
from datetime import timedelta
from typing import TYPE_CHECKING, ClassVar

import boto3
from botocore import exceptions
from botocore.config import Config
from pydantic import Field

from tidings.channels.email import EmailContent
from tidings.domain.addresses import ascii_email
from tidings.domain.outcomes import Outcome, Verdict, verdict_of_status
from tidings.providers.base import CONNECT_TIMEOUT, KEEP_IDLE, REPLY_TIMEOUT, BaseUrl, Message
from tidings.providers.mail import MailProvider, MailSettings

if TYPE_CHECKING:
    from mypy_boto3_sesv2 import SESV2Client
    from mypy_boto3_sesv2.type_defs import SendEmailRequestTypeDef

_VERDICTS = {
    "TooManyRequestsException": Verdict.THROTTLED,
    "ThrottlingException": Verdict.THROTTLED,
    "LimitExceededException": Verdict.THROTTLED,
    "MessageRejected": Verdict.REJECTED,
    "BadRequestException": Verdict.REJECTED,
    "MailFromDomainNotVerifiedException": Verdict.MISCONFIGURED,
    "SendingPausedException": Verdict.MISCONFIGURED,
    "AccountSuspendedException": Verdict.MISCONFIGURED,
    "AccessDeniedException": Verdict.MISCONFIGURED,
    "UnrecognizedClientException": Verdict.MISCONFIGURED,
    "InvalidSignatureException": Verdict.MISCONFIGURED,
    "ExpiredTokenException": Verdict.MISCONFIGURED,
}
_NEVER_LEFT = (
    exceptions.EndpointConnectionError,
    exceptions.ConnectTimeoutError,
    exceptions.ProxyConnectionError,
)


class SesSettings(MailSettings):
    region: str | None = Field(None, pattern=r"^[a-z]+(-[a-z]+)+-\d+$")
    configuration_set: str | None = Field(None, pattern=r"^[A-Za-z0-9_-]{1,64}$")
    base_url: BaseUrl | None = None


class Ses(MailProvider[SesSettings]):
    settings_table = SesSettings
    # A type can set its own `from`, an identity can have a default configuration set, and in
    # the SES sandbox the recipient's identity is checked too.
    aws_access: ClassVar = dict.fromkeys(
        ("ses:identity/*", "ses:configuration-set/*"), ("ses:SendEmail", "ses:SendRawEmail")
    )

    def __init__(self, name: str, settings: SesSettings) -> None:
        super().__init__(name, settings)
        self._client: SESV2Client | None = None
        self._used_at = time.monotonic()
        self._lock = threading.Lock()

    def send(self, message: Message[EmailContent], secret: str) -> Outcome:
        request: SendEmailRequestTypeDef = {
            "Destination": {"ToAddresses": [ascii_email(message.target.address)]},
            "Content": {"Raw": {"Data": self.mime(message)}},
            "EmailTags": [
                {"Name": "tidings-notification", "Value": message.notification_id},
                {"Name": "tidings-attempt", "Value": str(message.attempt)},
            ],
        }
        if self.settings.configuration_set:
            request["ConfigurationSetName"] = self.settings.configuration_set
        try:
            return Outcome(Verdict.OK, message_id=self._ses().send_email(**request).get("MessageId"))
        except exceptions.ClientError as error:
            return _classified(error)
        except exceptions.BotoCoreError as error:
            unsent = isinstance(error, _NEVER_LEFT) or _handshake_failed(error)
            return Outcome(Verdict.RETRY if unsent else Verdict.UNKNOWN, type(error).__name__)

    def _ses(self) -> "SESV2Client":
        with self._lock:
            if self._client and time.monotonic() - self._used_at > KEEP_IDLE:
                self._client.close()  # only its connections; the next call opens a new one
            self._used_at = time.monotonic()
            self._client = self._client or boto3.Session().client(
                "sesv2",
                region_name=self.settings.region,
                endpoint_url=self.settings.base_url,
                config=Config(
                    # By default boto3 sends again after a timeout, and says nothing.
                    retries={"total_max_attempts": 1},
                    connect_timeout=CONNECT_TIMEOUT,
                    read_timeout=REPLY_TIMEOUT,
                ),
            )
            return self._client


def _handshake_failed(error: exceptions.BotoCoreError) -> bool:
    # botocore raises SSLError for a broken reply too, by which time the mail may have gone.
    signs = ("CERTIFICATE", "HANDSHAKE", "WRONG_VERSION")
    return isinstance(error, exceptions.SSLError) and any(sign in str(error).upper() for sign in signs)


def _classified(error: exceptions.ClientError) -> Outcome:
    code = error.response.get("Error", {}).get("Code", "")
    text = error.response.get("Error", {}).get("Message", "").lower()
    verdict = _VERDICTS.get(code) or verdict_of_status(error.response["ResponseMetadata"]["HTTPStatusCode"])
    if code == "MessageRejected" and "not verified" in text:
        return Outcome(Verdict.MISCONFIGURED, f"{code}: an address is not verified")
    if verdict is Verdict.THROTTLED and "daily" in text:
        return Outcome(verdict, f"{code}: daily quota", retry_after=timedelta(hours=1))
    slowly = timedelta(minutes=1) if code == "LimitExceededException" else None
    return Outcome(verdict, code[:80], retry_after=slowly)
