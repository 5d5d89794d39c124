"""The contract of a channel."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import ClassVar, Generic, Protocol, TypeVar

from tidings.domain.json_values import JsonObject, compact
from tidings.domain.users import Addresses, Target, User
from tidings.schema.fields import Table


class RenderError(Exception):
    """A field could not be rendered. `detail` is safe to store: it quotes no secret."""

    def __init__(self, field: str, detail: str) -> None:
        super().__init__(f"{field}: {detail}")
        self.field = field
        self.detail = detail


class Fill(Protocol):
    """Renders one notification's templates, escaping values for the place they land in."""

    @property
    def notification_id(self) -> str: ...
    @property
    def unsubscribe_url(self) -> str | None: ...
    def text(self, field: str, source: str) -> str: ...
    def line(self, field: str, source: str) -> str: ...
    def url(self, field: str, source: str) -> str: ...
    def html(self, field: str, source: str, layout: str | None, subject: str) -> str: ...


class Template(Table):
    """A `[content.LANGUAGE.CHANNEL]` table."""

    def sources(self) -> Iterator[tuple[str, str]]:
        """Each field that holds a template, with its text."""
        for field, value in self.model_dump(by_alias=True, exclude_none=True).items():
            if isinstance(value, dict):
                yield from ((f"{field}.{key}", source) for key, source in value.items())
            else:
                yield field, value

    def headline(self) -> str | None:
        """The template of its gist, for a type that has no digest line of its own."""
        return None

    def layout_name(self) -> str | None:
        return None


class Content(Protocol):
    def as_json(self) -> JsonObject: ...


ChannelTemplate = TypeVar("ChannelTemplate", bound=Template)


class Channel(ABC, Generic[ChannelTemplate]):
    template: type[ChannelTemplate]
    # True if each target picks its own provider, so that a list of them is no order of preference.
    routed_by_target: ClassVar[bool] = False
    has_addresses: ClassVar[bool] = True  # which can bounce, and be suppressed
    # Its messages wake nobody and a repeat shows nothing, so it ignores hours and is always resent.
    is_silent: ClassVar[bool] = False
    # The most bytes that a digest may come to. None if the channel has no digests.
    digest_budget: ClassVar[int | None] = None
    # True if Tidings itself keeps the messages, in the user's inbox. Such a channel needs no provider, and
    # every deployment has it.
    is_in_app: ClassVar[bool] = False
    # True if the `routes` and `allow_countries` of the `[sms]` table apply to its phone numbers.
    routed_by_country: ClassVar[bool] = False
    # True if formatted numbers and dates must avoid typographic characters, such as the no-break space.
    needs_plain_characters: ClassVar[bool] = False
    # True if its sends and bounces count in the metrics behind the alarms on email reputation.
    affects_reputation: ClassVar[bool] = False

    @abstractmethod
    def render(self, template: ChannelTemplate, fill: Fill) -> Content:
        """The content to send, within the channel's limits; else RenderError."""

    def size(self, content: Content) -> int:
        return len(compact(content.as_json()).encode())

    def address(self, text: str, phone_region: str | None) -> str:
        """One spelling for all the ways to write an address; else ValueError."""
        raise ValueError("cannot be suppressed on this channel; use preferences, or delete the device")

    @abstractmethod
    def targets(self, user: User, to: Addresses, apps: Sequence[str]) -> list[Target]:
        """Where this user is reached on this channel."""
