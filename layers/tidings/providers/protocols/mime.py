"""What the email providers have in common: a sender, and the MIME message."""

import re
from email.charset import QP, Charset
from email.header import Header
from email.utils import format_datetime
from typing import Annotated, TypeVar

from pydantic import BeforeValidator, Field, InstanceOf

from tidings.channels.email import EmailContent
from tidings.domain.addresses import Mailbox, ascii_email, mailbox
from tidings.domain.json_values import JsonObject
from tidings.providers.base import Message, Provider, Settings

# Headers and parts are encoded one by one and joined here. The library's generator takes several times as
# long, decodes a subject that looks like an encoded word, and turns a long URL into encoded words.
_BOUNDARY = "=_part"  # quoted-printable text cannot hold it
_PLAIN_HEADER = re.compile(r"(?!.*=\?)[ -~]{0,900}")
_ONE_CLICK = "List-Unsubscribe=One-Click"
_UTF8 = Charset("utf-8")
_UTF8.body_encoding = QP  # 7-bit, since SES garbles 8-bit parts when tracking is on


def _sender(text: object) -> Mailbox:
    if not isinstance(text, str):
        raise ValueError('must be text such as "Shop <hello@shop.example>"')
    return mailbox(text)


class MailSettings(Settings):
    sender: Annotated[InstanceOf[Mailbox], BeforeValidator(_sender)] = Field(alias="from")


AnyMailSettings = TypeVar("AnyMailSettings", bound=MailSettings)


class MailProvider(Provider[AnyMailSettings, EmailContent]):
    channel = "email"

    def sender(self, message: Message[EmailContent]) -> Mailbox:
        return message.content.sender or self.settings.sender

    def has_own_sender(self, message: Message[EmailContent]) -> bool:
        """Whether the type sends from another address than the configured one."""
        return self.sender(message).address.lower() != self.settings.sender.address.lower()

    def spares_our_sender(self, message: Message[EmailContent], refusal: str) -> bool:
        """Whether a refusal of unverified addresses leaves other mail free to go."""
        named = {word.strip(".'") for word in re.split(r'[\s<>,;:"]+', refusal.lower())}
        if self.settings.sender.address.lower() in named:
            return False
        return self.has_own_sender(message) or ascii_email(message.target.address).lower() in named

    def headers(self, message: Message[EmailContent]) -> dict[str, str | Mailbox]:
        sender, reply_to = self.sender(message), message.content.reply_to
        link = message.content.unsubscribe_url
        return {
            "From": sender,
            "To": ascii_email(message.target.address),
            **({"Reply-To": reply_to} if reply_to else {}),
            "Subject": message.content.subject,
            "Date": format_datetime(message.now),
            # The same on a resend, so that a mailbox can drop the second copy.
            "Message-ID": f"<{message.notification_id}@{sender.address.rpartition('@')[2]}>",
            **({"List-Unsubscribe": f"<{link}>", "List-Unsubscribe-Post": _ONE_CLICK} if link else {}),
        }

    def shown(self, message: Message[EmailContent]) -> JsonObject:
        headers = {name: str(value) for name, value in self.headers(message).items()}
        return {**message.content.as_json(), "headers": headers}

    def mime(self, message: Message[EmailContent]) -> bytes:
        bodies = (("plain", message.content.text), ("html", message.content.html))
        parts = [_part(subtype, text) for subtype, text in bodies if text is not None]
        head = "".join(f"{name}: {_encoded(name, value)}\n" for name, value in self.headers(message).items())
        mail = f"{head}MIME-Version: 1.0\n{parts[0] if len(parts) == 1 else _alternatives(parts)}"
        return mail.replace("\n", "\r\n").encode("ascii")


def _part(subtype: str, text: str) -> str:
    kind = f'Content-Type: text/{subtype}; charset="utf-8"\nContent-Transfer-Encoding: quoted-printable'
    return f"{kind}\n\n{_UTF8.body_encode(text)}"


def _alternatives(parts: list[str]) -> str:
    body = "".join(f"\n--{_BOUNDARY}\n{part}" for part in parts)
    return f'Content-Type: multipart/alternative; boundary="{_BOUNDARY}"\n{body}\n--{_BOUNDARY}--\n'


def _encoded(name: str, value: str | Mailbox) -> str:
    text = value if isinstance(value, str) else value.name
    if _PLAIN_HEADER.fullmatch(text):
        return str(value)
    words = Header(text, "utf-8", header_name=name).encode(maxlinelen=76)
    return words if isinstance(value, str) else f"{words}\n <{value.address}>"
