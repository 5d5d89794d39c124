"""Letting the pages of the configured origins call the API. No cookie is involved."""

from collections.abc import Callable, Mapping
from typing import Any

from tidings.deployment import current

_PREFLIGHT = {
    "Access-Control-Allow-Methods": "GET, POST, PUT, PATCH, DELETE",
    "Access-Control-Allow-Headers": "authorization, content-type, idempotency-key",
    "Access-Control-Max-Age": "7200",
}


def with_cors(event: Mapping[str, Any], answer: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """The reply of `answer` with CORS headers, or the reply to a preflight request.

    Errors get the headers too, or a page could not tell that its token has expired.
    """
    origin = (event.get("headers") or {}).get("origin")
    if not (origin and event["rawPath"].startswith("/v1/") and current().allows_origin(origin)):
        return answer()
    is_preflight = event["requestContext"]["http"]["method"] == "OPTIONS"
    reply: dict[str, Any] = {"statusCode": 204, "headers": _PREFLIGHT} if is_preflight else answer()
    allowed = {
        "Access-Control-Allow-Origin": origin,
        "Access-Control-Expose-Headers": "retry-after",
        "Vary": "Origin",
    }
    return {**reply, "headers": {**allowed, **reply["headers"]}}
