"""What the email providers have in common: a sender, and the MIME message."""

import re
import string
from email.header import Header
from email.message import EmailMessage
from email.policy import SMTP
from email.utils import format_datetime
from typing import Annotated, TypeVar
from urllib.parse import quote

from pydantic import BeforeValidator, Field, InstanceOf

from tidings.channels.email import EmailContent
from tidings.domain.addresses import Mailbox, ascii_email, mailbox
from tidings.domain.json_values import JsonObject
from tidings.providers.base import Message, Provider, Settings

# Refolding would decode a subject that looks like an encoded word, and turn a long URL into encoded words.
_POLICY = SMTP.clone(refold_source="none", max_line_length=76)
_TRANSFER_ENCODING = "quoted-printable"  # 7-bit, since SES garbles 8-bit parts when tracking is on
_BOUNDARY = "=_part"  # quoted-printable text cannot contain it
# Printable ASCII that fits on a line, with nothing that a mail reader would take for an encoded word.
_NEEDS_NO_ENCODING = re.compile(r"(?!.*=\?)[ -~]{0,900}")
_ONE_CLICK = "List-Unsubscribe=One-Click"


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
        """True if a "not verified" refusal is about this message alone, not the configured sender."""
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
        """The whole mail as it is sent: 7-bit, with CRLF line ends."""
        mail, text, html = EmailMessage(_POLICY), message.content.text, message.content.html
        for name, value in self.headers(message).items():
            # Not `mail[name] = value`, which decodes any encoded word that a user has typed.
            mail.set_raw(name, _header_value(name, value))
        if text is not None and html is not None:
            mail.set_content(text, cte=_TRANSFER_ENCODING)
            mail.make_alternative(_BOUNDARY)
            mail.add_alternative(html, "html", cte=_TRANSFER_ENCODING)
        else:
            mail.set_content(text or html or "", "plain" if html is None else "html", cte=_TRANSFER_ENCODING)
        return mail.as_bytes()


def _header_value(name: str, value: str | Mailbox) -> str:
    if name == "List-Unsubscribe":  # RFC 2369 allows neither encoded words nor folding inside the URL
        return quote(str(value), safe=string.punctuation)
    if _NEEDS_NO_ENCODING.fullmatch(str(value)):
        return str(value)
    header = Header(value.name if isinstance(value, Mailbox) else value, "utf-8", header_name=name)
    if isinstance(value, Mailbox):
        header.append(f"<{value.address}>", "us-ascii")
    return header.encode(maxlinelen=_POLICY.max_line_length)
