"""Calling the deployment or sandbox that TIDINGS_URL and TIDINGS_KEY name."""

import json
import os
import time
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

import httpx

from tidings.domain.json_values import Json
from tidings.providers.base import is_loopback
from tidings_cli.terminal import Failure


def segment(value: str) -> str:
    return quote(value, safe="")


def call(
    method: str, path: str, body: Json = None, *, query: dict[str, Any] | None = None, key: str | None = None
) -> Json:
    """Makes one API request, and returns the JSON of its answer.

    `key` is an idempotency key. A request that has one, and any GET or PUT, is tried again after a temporary
    failure.
    """
    url, api_key = _setting("TIDINGS_URL").rstrip("/"), _setting("TIDINGS_KEY")
    for name, value in (("TIDINGS_KEY", api_key), ("the idempotency key", key or "")):
        if not (value.isascii() and value.isprintable() and value == value.strip()):
            raise Failure(f"{name} must be printable ASCII, with no space at either end")
    headers = {"Authorization": f"Bearer {api_key}", "Content-Type": "application/json"}
    for pause in (0.3, 1, None) if key or method in ("GET", "PUT") else (None,):
        try:
            response = httpx.request(
                method,
                url + path,
                params={name: value for name, value in (query or {}).items() if value is not None},
                content=None
                if body is None
                else json.dumps(body, ensure_ascii=False).encode(errors="replace"),
                headers={**headers, **({"Idempotency-Key": key} if key else {})},
                timeout=35,
                trust_env=not is_loopback(url),
            )
        except (httpx.InvalidURL, httpx.UnsupportedProtocol, ValueError):
            raise Failure(f"TIDINGS_URL must be an http:// or https:// URL, and {url} is not") from None
        except httpx.HTTPError as error:
            if pause is None:
                raise Failure(f"cannot reach {url}: {error}") from None
        else:
            if response.status_code != 503 or pause is None:
                break
        time.sleep(pause)
    return _answer(response)


def every_item(path: str, query: dict[str, Any] | None = None) -> Iterator[Json]:
    cursor = None
    while True:
        page = call("GET", path, query={**(query or {}), "cursor": cursor})
        yield from page["items"]
        if not (cursor := page["nextCursor"]):
            return


def _setting(name: str) -> str:
    if not (value := os.environ.get(name, "").strip()):
        raise Failure(f"{name} is not set; `tidings dev` and `tidings deploy` print the value to export")
    return value


def _answer(response: httpx.Response) -> Json:
    if response.status_code == 204:
        return None
    try:
        body = response.json()
        if response.is_success:
            return body
        raise Failure(f"{body['detail']} ({response.status_code} {body['code']})")
    except (ValueError, KeyError, TypeError):
        raise Failure(f"{response.url} answered {response.status_code}, and not as Tidings does") from None
