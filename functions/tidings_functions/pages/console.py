"""The console's files. They hold no data: the page asks the API for it, with the person's key."""

import base64
import hashlib
from functools import cache
from importlib.resources import files

from aws_lambda_powertools.event_handler import Response

from tidings.domain.problems import NotFound
from tidings_functions.http.models import InPath
from tidings_functions.http.routing import Routes

routes = Routes()

_TYPES = {"js": "text/javascript", "css": "text/css"}
_NOTHING_ELSE = "default-src 'none'; base-uri 'none'; form-action 'none'"
_POLICY = (
    f"{_NOTHING_ELSE}; script-src 'self'; style-src 'self'; connect-src 'self'; frame-src 'self'; "
    "img-src data:; frame-ancestors 'none'; require-trusted-types-for 'script'"
)


@routes.on("GET /console", None)
def console() -> Response[str]:
    return _served(_files()["index.html"], "text/html")


@routes.on("GET /console/frame", None)
def email_frame() -> Response[str]:
    """The frame that shows an email, which needs the inline styles that the console's policy forbids."""
    script = _files()["frame.js"]
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = f"{_NOTHING_ELSE}; sandbox allow-scripts; script-src 'sha256-{digest}'; "
    policy += "style-src 'unsafe-inline'; img-src data:; frame-ancestors 'self'"
    frame = (
        '<iframe sandbox title="The email" style="position:fixed;inset:0;width:100%;height:100%;border:0">'
    )
    return _served(f"<!doctype html>{frame}</iframe><script>{script}</script>", "text/html", policy)


@routes.on("GET /console/<name>", None)
def console_file(name: InPath) -> Response[str]:
    if name not in _files() or (content_type := _TYPES.get(name.rpartition(".")[2])) is None:
        raise NotFound("not_found", "the console has no such file")
    return _served(_files()[name], content_type)


@cache
def _files() -> dict[str, str]:
    return {
        each.name: each.read_text("utf-8") for each in files(__package__).joinpath("static/console").iterdir()
    }


def _served(text: str, content_type: str, policy: str = _POLICY) -> Response[str]:
    headers: dict[str, str | list[str]] = {
        "Content-Security-Policy": policy,
        "Cache-Control": "no-cache",
        "Referrer-Policy": "no-referrer",
        "X-Content-Type-Options": "nosniff",
        "X-Robots-Tag": "noindex",
    }
    return Response(200, f"{content_type}; charset=utf-8", text, headers)
