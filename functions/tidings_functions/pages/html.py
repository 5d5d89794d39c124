"""Serving a page: escaped, with no script, and never cached, framed or sent as a referrer."""

import base64
import hashlib
from functools import cache
from typing import Any

from aws_lambda_powertools.event_handler import Response
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup


@cache
def _templates() -> Environment:
    loader = PackageLoader(__package__, "templates")
    return Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )


def html_page(template: str, status: int = 200, **names: Any) -> Response[str]:
    style = _templates().get_template("page.css").render()
    digest = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'sha256-{digest}'; "
    policy += "form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
    headers: dict[str, str | list[str]] = {
        "Content-Security-Policy": policy,
        "Cache-Control": "no-store",
        "Referrer-Policy": "no-referrer",
        "X-Content-Type-Options": "nosniff",
        "X-Robots-Tag": "noindex",
    }
    body = _templates().get_template(template).render(style=Markup(style), **names)
    return Response(status, "text/html; charset=utf-8", body, headers)
