"""A notification's content for one channel and one person."""

import re
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from copy import copy
from dataclasses import replace
from typing import Any, Self

from jinja2 import TemplateError
from markupsafe import Markup

from tidings.catalog.catalog import Catalog, NotificationType, layout_file
from tidings.catalog.tables import LINE, DigestLine
from tidings.catalog.templating import engine
from tidings.catalog.templating.budget import Refusal
from tidings.catalog.templating.engine import Place
from tidings.catalog.templating.filter_values import Reader
from tidings.channels import CHANNELS
from tidings.channels.base import Content, RenderError, Template
from tidings.domain import digests, locales
from tidings.domain.json_values import JsonObject
from tidings.domain.problems import Fault, Invalid
from tidings.domain.users import Profile

EXAMPLE_USER = Profile("example", name="Ada", email="ada@example.com", phone="+12025550143")
EXAMPLE_ID = "n_" + "example".ljust(22, "0")
EXAMPLE_LINK = "https://tidings.example/u/example"
_EXAMPLE_DIGEST = {
    "items": [
        {
            "type": "order.shipped",
            "line": "Order A-1042 shipped",
            "url": "https://shop.example/A-1042",
            "score": 0.9,
        },
        {"type": "post.liked", "line": "Rahul liked your photo", "url": None, "score": 0.2},
    ],
    "types": {"order.shipped": ["Orders", 1], "post.liked": ["Likes", 13]},
}

_NAMES_SOMETHING = re.compile(
    r"(?:'\w+ object' has no attribute |access to attribute )?'(\w+)'[a-z ,]*(?:'\w+'[a-z .]*)?"
)
_LINE_BREAKS = re.compile("[\r\n\v\f\x1c-\x1e\x85\u2028\u2029]+")


class Rendering:
    """Implements `Fill` for one notification."""

    def __init__(
        self,
        catalog: Catalog,
        kind: NotificationType,
        params: JsonObject,
        profile: Profile = EXAMPLE_USER,
        language: str | None = None,
        notification_id: str = EXAMPLE_ID,
        *,
        unsubscribe_url: str | None = EXAMPLE_LINK,
        carried: JsonObject | None = None,
    ) -> None:
        self.notification_id = notification_id
        self.unsubscribe_url = None if kind.table.mandatory else unsubscribe_url
        self._catalog = catalog
        self._kind = kind
        self._language = language or profile.language or catalog.settings.language
        zone = profile.time_zone or catalog.settings.time_zone
        self._reader = Reader(self._language, kind.default_language, zone)
        user = {
            "id": profile.user_id,
            "name": profile.name,
            "email": profile.email,
            "phone": profile.phone,
            "language": self._language,
            "time_zone": zone,
            "data": engine.Optional(profile.data),
        }
        notification = {"id": notification_id, "type": kind.name, "category": kind.table.category}
        names = {**kind.table.defaults, **params, "user": user, "notification": notification}
        names["tidings"] = {"unsubscribe_url": self.unsubscribe_url, **_script(kind.default_language)}
        if kind.table.group:
            group = carried or {"count": 1, "items": [{"params": params}]}
            items = [{**kind.table.defaults, **item["params"]} for item in group["items"]]
            names["group"] = {"count": group["count"], "items": items}
        if kind.name == digests.TYPE:
            names["digest"] = _digest(carried or _EXAMPLE_DIGEST)
        self.names: Mapping[str, Any] = engine.for_templates(names)

    def content(self, channel: str, template: Template | None = None) -> Content:
        template = template or self._kind.template(channel, self._language)
        if template is None:
            raise RenderError("content", f"has no {channel} template")
        return CHANNELS[channel].render(template, self._reading(template, channel))

    def digest_line(self, channel: str, template: Template | None = None) -> JsonObject:
        """How it shows in a digest on this channel. Without a line of its own, by that channel's gist."""
        template = template or self._kind.template(LINE, self._language)
        template = template or self._kind.template(channel, self._language)
        fill = self._reading(template, channel)
        if not isinstance(template, DigestLine):
            template = DigestLine(line=(template.headline() if template else None) or "")
        if not (line := fill.line("line", template.line)):
            raise RenderError("line", "is empty")
        url = fill.url("url", template.url or "")
        # It becomes a link in HTML, and a parameter may be the whole of it.
        is_link = re.match(r"(?!javascript:|data:|vbscript:)[a-z][a-z0-9+.-]*:", url, re.IGNORECASE)
        return {"line": line, "url": url if is_link else None}

    def text(self, field: str, source: str) -> str:
        return self._render(field, source, Place.TEXT, self.names)

    def line(self, field: str, source: str) -> str:
        return _LINE_BREAKS.sub(" ", self.text(field, source)).strip()

    def url(self, field: str, source: str) -> str:
        return self._render(field, source, Place.URL, self.names)

    def html(self, field: str, source: str, layout: str | None, subject: str) -> str:
        html = self._render(field, source, Place.HTML, self.names)
        if layout is None:
            return html
        names = {**self.names, "content": Markup(html), "subject": subject}
        return self._render(layout_file(layout), self._catalog.layouts[layout], Place.HTML, names)

    def _reading(self, template: Template | None, channel: str) -> Self:
        """A copy for one template, which may be in another language than the person's."""
        written = (tag for (tag, _), each in self._kind.templates.items() if each is template)
        language = next(written, self._kind.default_language)
        fill = copy(self)
        plain = channel != LINE and CHANNELS[channel].needs_plain_characters
        fill._reader = replace(self._reader, text_language=language, plain=plain)
        fill.names = {**self.names, "tidings": {**self.names["tidings"], **_script(language)}}
        return fill

    def _render(self, field: str, source: str, place: Place, names: Mapping[str, Any]) -> str:
        try:
            return engine.render(source, place, names, self._reader) if source else ""
        except Refusal as refusal:
            raise RenderError(field, str(refusal)) from None
        except TemplateError as error:
            raise RenderError(field, self._cause(error, source)) from None
        except Exception as error:  # a filter or operator met a value of the wrong kind
            detail = f"{type(error).__name__}: a value does not suit what the template does with it"
            raise RenderError(field, detail) from None

    def _cause(self, error: TemplateError, source: str) -> str:
        """Jinja's text can quote a value, as for `prices[code]`, so it is kept only if it cannot have."""
        named = _NAMES_SOMETHING.fullmatch(str(error))
        if self.notification_id == EXAMPLE_ID or (named and f".{named[1]}" in source):
            return str(error)[:200]
        return f"{type(error).__name__}: preview the type with these parameters to see the cause"


def _script(language: str) -> JsonObject:
    return {"language": language, "direction": locales.direction(language)}


def label_of(kind: NotificationType, language: str | None) -> str:
    template = kind.template(LINE, language)
    return (template.label if isinstance(template, DigestLine) else None) or readable(kind.name)


def readable(name: str) -> str:
    return " ".join(re.split(r"[._-]+", name)).strip().capitalize()


def _digest(carried: JsonObject) -> JsonObject:
    items = [{name: item[name] for name in ("type", "line", "url", "score")} for item in carried["items"]]
    shown = Counter(item["type"] for item in items)
    others = [
        {"type": name, "label": label, "count": count - shown[name]}
        for name, (label, count) in carried["types"].items()
        if count > shown[name]
    ]
    remaining = sum(other["count"] for other in others)
    others.sort(key=lambda other: -other["count"])
    return {"items": items, "others": others, "remaining": remaining, "count": len(items) + remaining}


def preview(catalog: Catalog, name: str, params: JsonObject, language: str | None) -> dict[str, JsonObject]:
    """Each channel's content for an example user. The type's examples stand in for missing parameters."""
    kind = catalog.type(name)
    params = {**kind.table.params, **params}
    kind.check_params(params)
    rendering = Rendering(catalog, kind, params, language=language)
    content = {}
    for channel in kind.channels:
        try:
            content[channel] = rendering.content(channel).as_json()
        except RenderError as error:
            fault = Fault(("params",), f"the {channel} template cannot render these: {error}")
            raise Invalid(fault, code="render_failed") from None
    if kind.table.digest:
        with suppress(RenderError):  # in a digest it would only be counted
            content[LINE] = rendering.digest_line(kind.channels[0])
    return content
