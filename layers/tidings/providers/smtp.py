"""Any SMTP server. The stages are driven one by one, since a failure means something else in each."""

import re
import smtplib
import ssl
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, partial
from typing import Any, Literal

from pydantic import Field

from tidings.channels.email import EmailContent
from tidings.domain.addresses import ascii_email
from tidings.domain.outcomes import Outcome, Verdict
from tidings.providers.base import KEEP_IDLE, LEAST_TO_START, OUT_OF_TIME, REPLY_TIMEOUT, Message, failure
from tidings.providers.protocols.mime import MailProvider, MailSettings

_PORTS = {"starttls": 587, "tls": 465, "none": 25}
_NO_SUCH_MAILBOX = {"5.1.1", "5.1.2", "5.1.3", "5.1.6", "5.1.10", "5.2.1"}
_OUR_FAULT = re.compile(
    rb"relay\w* (access )?(denied|not|prohibited)|(to|not) relay"
    rb"|not verified|not authori[sz]ed|authentication required",
    re.IGNORECASE,
)
_NOT_LOGGED_IN = (530, 535)
_STEP_TIMEOUT = 5.0


class _Connection(smtplib.SMTP):
    """A connection that stops waiting for a slow server while there is still time to record the failure."""

    reply_timeout = _STEP_TIMEOUT

    def __init__(
        self, seconds_left: Callable[[], float], host: str, port: int, name: str, **options: Any
    ) -> None:
        self.seconds_left = seconds_left
        super().__init__(host, port, name, timeout=_STEP_TIMEOUT, **options)

    def getreply(self) -> tuple[int, bytes]:
        if self.sock:
            self.sock.settimeout(max(0.01, min(self.reply_timeout, self.seconds_left())))
        return super().getreply()


class _TlsConnection(_Connection, smtplib.SMTP_SSL):
    pass


class SmtpSettings(MailSettings):
    host: str = Field(pattern=r"^[A-Za-z0-9._:-]+$")
    port: int | None = Field(None, ge=1, le=65535)
    security: Literal["starttls", "tls", "none"] = "starttls"
    username: str | None = None


class Smtp(MailProvider[SmtpSettings]):
    settings_table = SmtpSettings
    secret_holds = "the password"

    def __init__(self, name: str, settings: SmtpSettings) -> None:
        super().__init__(name, settings)
        self._idle: deque[tuple[_Connection, float]] = deque()

    @property
    def needs_secret(self) -> bool:
        return self.settings.username is not None

    def send(self, message: Message[EmailContent], secret: str) -> Outcome:
        data = re.sub(rb"(?m)^\.", b"..", self.mime(message)).removesuffix(b"\r\n") + b"\r\n.\r\n"
        smtp = self._start_mail(message, secret)
        if isinstance(smtp, Outcome):
            return smtp
        outcome = _transfer(smtp, ascii_email(message.target.address), data, partial(self._classify, message))
        if outcome.verdict is Verdict.OK:
            self._idle.append((smtp, time.monotonic()))
        else:
            smtp.close()
        return outcome

    def close(self) -> None:
        while self._idle:
            self._idle.pop()[0].close()

    def _start_mail(self, message: Message[EmailContent], secret: str) -> _Connection | Outcome:
        """A connection on which MAIL FROM has been accepted."""
        sender = self.sender(message).address
        with suppress(IndexError):
            smtp, idle_since = self._idle.pop()
            with suppress(OSError):
                if time.monotonic() - idle_since < KEEP_IDLE and _mail_from(smtp, message, sender)[0] == 250:
                    return smtp
            smtp.close()
        try:
            smtp = self._connect(secret, message.seconds_left)
        except smtplib.SMTPResponseException as error:
            return _refusal_outcome("connect", error.smtp_code, b"")
        except (smtplib.SMTPNotSupportedError, ssl.SSLError, UnicodeError) as error:
            lost = isinstance(error, ssl.SSLEOFError)
            return Outcome(Verdict.RETRY if lost else Verdict.MISCONFIGURED, type(error).__name__)
        except OSError as error:  # SMTPException is one too, so it comes last
            return Outcome(Verdict.RETRY, type(error).__name__)
        try:
            code, text = _mail_from(smtp, message, sender)
            if code == 250:
                return smtp
            outcome = self._classify(message, "MAIL", code, text)
        except OSError as error:
            outcome = Outcome(Verdict.RETRY, type(error).__name__)
        smtp.close()
        return outcome

    def _classify(self, message: Message[EmailContent], stage: str, code: int, text: bytes) -> Outcome:
        if code < 500:
            local = stage == "RCPT"  # a full mailbox, or greylisting
        elif b"not verified" in text.lower():
            local = self.spares_our_sender(message, text.decode(errors="replace"))
        else:
            local = stage == "MAIL" and code not in _NOT_LOGGED_IN and self.has_own_sender(message)
        return _refusal_outcome(stage, code, text, local)

    def _connect(self, secret: str, seconds_left: Callable[[], float]) -> _Connection:
        settings = self.settings
        # Without a name of our own, smtplib would ask DNS for one on each connection.
        where = settings.host, settings.port or _PORTS[settings.security]
        name = settings.sender.address.rpartition("@")[2]
        smtp = (
            _TlsConnection(seconds_left, *where, name, context=self._tls)
            if settings.security == "tls"
            else _Connection(seconds_left, *where, name)
        )
        try:
            if settings.security == "starttls":
                smtp.starttls(context=self._tls)
            smtp.ehlo_or_helo_if_needed()
            if settings.username is not None:
                smtp.login(settings.username, secret)
        except BaseException:
            smtp.close()
            raise
        return smtp

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        return ssl.create_default_context()


def _mail_from(smtp: _Connection, message: Message[EmailContent], sender: str) -> tuple[int, bytes]:
    smtp.seconds_left, smtp.reply_timeout = message.seconds_left, _STEP_TIMEOUT
    return smtp.docmd("MAIL", f"FROM:<{sender}>")


def _transfer(
    smtp: _Connection, recipient: str, data: bytes, classify: Callable[[str, int, bytes], Outcome]
) -> Outcome:
    try:
        code, text = smtp.docmd("RCPT", f"TO:<{recipient}>")
        if code not in (250, 251):
            return classify("RCPT", code, text)
        code, text = smtp.docmd("DATA")
        if code != 354:
            return classify("DATA", code, text)
        if smtp.seconds_left() < LEAST_TO_START:
            return OUT_OF_TIME
        smtp.send(data)  # if this raises, the final dot did not leave
    except OSError as error:
        return Outcome(Verdict.RETRY, type(error).__name__)
    try:
        smtp.reply_timeout = REPLY_TIMEOUT
        code, text = smtp.getreply()
    except OSError:
        return Outcome(Verdict.UNKNOWN, "no reply after the message")
    if code == 250:
        queued_as = re.search(rb"[A-Za-z0-9][\w-]{9,99}(?=\s*$)", text)
        return Outcome(Verdict.OK, message_id=queued_as[0].decode() if queued_as else None)
    return classify("DATA", code, text) if code >= 400 else Outcome(Verdict.UNKNOWN, "unreadable reply")


def _refusal_outcome(stage: str, code: int, text: bytes, local: bool = False) -> Outcome:
    enhanced = re.match(rb"[245]\.\d{1,3}\.\d{1,3}\b", text)
    status = enhanced[0].decode() if enhanced else ""
    if code < 500:
        verdict = Verdict.RETRY
    elif stage == "RCPT" and status in _NO_SUCH_MAILBOX:
        verdict = Verdict.DEAD_ADDRESS
    elif (
        stage in ("connect", "MAIL")
        or code in _NOT_LOGGED_IN
        or _OUR_FAULT.search(text)
        or (code == 554 and stage != "RCPT" and b"access denied" in text.lower())
    ):
        verdict = Verdict.MISCONFIGURED
    else:
        verdict = Verdict.REJECTED
    return failure(verdict, f"{stage} {code} {status}", local=local)
