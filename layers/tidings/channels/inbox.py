"""The inbox: a title and body that wait in the app."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from pydantic import model_validator

from tidings.channels.base import Channel, Fill, RenderError, Template
from tidings.domain.json_values import MAX_BYTES, JsonObject
from tidings.domain.users import Addresses, Target, User


class InboxTemplate(Template):
    title: str | None = None
    body: str | None = None
    url: str | None = None
    data: dict[str, str] | None = None

    @model_validator(mode="after")
    def _has_something_to_show(self) -> Self:
        if not (self.title or self.body):
            raise ValueError("needs a title, a body or both")
        return self


@dataclass(frozen=True)
class InboxContent:
    title: str
    body: str
    url: str | None
    data: Mapping[str, str]

    def as_json(self) -> JsonObject:
        return {"title": self.title, "body": self.body, "url": self.url, "data": dict(self.data)}


class Inbox(Channel[InboxTemplate]):
    template = InboxTemplate
    has_addresses = False
    is_silent = True
    is_in_app = True

    def render(self, template: InboxTemplate, fill: Fill) -> InboxContent:
        content = InboxContent(
            title=fill.text("title", template.title or ""),
            body=fill.text("body", template.body or ""),
            url=fill.url("url", template.url or "") or None,
            data={key: fill.text(f"data.{key}", source) for key, source in (template.data or {}).items()},
        )
        if not (content.title + content.body).strip():
            raise RenderError("body", "is empty, and so is the title")
        if (size := self.size(content)) > MAX_BYTES:
            raise RenderError("body", f"makes an item of {size} bytes; the limit is {MAX_BYTES}")
        return content

    def targets(self, user: User, to: Addresses, apps: Sequence[str]) -> list[Target]:
        """Returns the user's generation as the address, so an id reused after an erasure gets a new inbox."""
        return [Target(user.profile.generation)] if user.profile.generation else []


CHANNEL = Inbox()
