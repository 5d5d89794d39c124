"""What the providers that send through boto3 have in common: a client that never sends twice."""

import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Generic, Literal, TypeVar, cast

from botocore import exceptions
from botocore.client import BaseClient
from botocore.config import Config
from pydantic import Field

from tidings import aws
from tidings.domain.outcomes import Outcome, Verdict, verdict_of_status
from tidings.providers.base import (
    CONNECT_TIMEOUT,
    KEEP_IDLE,
    LEAST_TO_START,
    OUT_OF_TIME,
    REPLY_TIMEOUT,
    BaseUrl,
    ChannelContent,
    Message,
    Settings,
)
from tidings.providers.protocols.reports import code_in

_VERDICTS = {
    "ThrottlingException": Verdict.THROTTLED,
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
_NOT_SET_UP = (exceptions.NoCredentialsError, exceptions.PartialCredentialsError, exceptions.NoRegionError)

Client = TypeVar("Client", bound=BaseClient)


class AwsSettings(Settings):
    region: str | None = Field(None, pattern=r"^[a-z]+(-[a-z]+)+-\d+$")
    configuration_set: str | None = Field(None, pattern=r"^[A-Za-z0-9_-]{1,64}$")
    base_url: BaseUrl | None = None

    def configuration_set_for(self, message: Message[ChannelContent]) -> str | None:
        # The stack's own set exists only in the stack's region.
        return self.configuration_set or (None if self.region else message.configuration_set)


@dataclass(frozen=True)
class Refusal:
    status: int
    code: str
    reason: str
    text: str  # may quote an address

    def verdict(self, by_code: Mapping[str, Verdict]) -> Verdict:
        return by_code.get(self.code) or _VERDICTS.get(self.code) or verdict_of_status(self.status)


class AwsSender(Generic[Client]):
    def __init__(self, service: Literal["sesv2", "pinpoint-sms-voice-v2"], settings: AwsSettings) -> None:
        self._service = service
        self._settings = settings
        self._client: Client | None = None
        self._used_at = time.monotonic()
        self._lock = threading.Lock()

    def send(self, call: Callable[[Client], Mapping[str, Any]], within: float) -> Outcome | Refusal:
        """Make the call. If AWS refuses it, the provider gets a Refusal to classify."""
        if within < LEAST_TO_START:
            return OUT_OF_TIME
        try:
            return Outcome(Verdict.OK, message_id=call(self._get_client()).get("MessageId"))
        except exceptions.ClientError as error:
            said = error.response.get("Error", {})
            status = error.response["ResponseMetadata"]["HTTPStatusCode"]
            reason = code_in(error.response.get("Reason"))
            return Refusal(status, code_in(said.get("Code")), reason, said.get("Message") or "")
        except _NOT_SET_UP as error:
            return Outcome(Verdict.MISCONFIGURED, type(error).__name__)
        except exceptions.BotoCoreError as error:
            unsent = isinstance(error, _NEVER_LEFT) or _handshake_failed(error)
            return Outcome(Verdict.RETRY if unsent else Verdict.UNKNOWN, type(error).__name__)

    def close(self) -> None:
        if self._client:
            self._client.close()  # only its connections; the next call opens a new one

    def _get_client(self) -> Client:
        with self._lock:
            if time.monotonic() - self._used_at > KEEP_IDLE:
                self.close()
            self._used_at = time.monotonic()
            self._client = self._client or self._new_client()
            return self._client

    def _new_client(self) -> Client:
        config = Config(
            # By default boto3 sends again after a timeout, and says nothing.
            retries={"total_max_attempts": 1},
            connect_timeout=CONNECT_TIMEOUT,
            read_timeout=REPLY_TIMEOUT,
        )
        region, url = self._settings.region, self._settings.base_url
        with aws.session() as session:
            return cast(Client, session.client(self._service, region, endpoint_url=url, config=config))


def _handshake_failed(error: exceptions.BotoCoreError) -> bool:
    # botocore raises SSLError for a broken reply too, by which time the message may have gone.
    signs = ("CERTIFICATE", "HANDSHAKE", "WRONG_VERSION")
    return isinstance(error, exceptions.SSLError) and any(sign in str(error).upper() for sign in signs)
