"""Admits a user's WebSocket by their token, and forgets it when it closes."""

from typing import Any

from aws_lambda_powertools.utilities.typing import LambdaContext

from tidings import clock
from tidings.deployment import current
from tidings.domain.problems import Unauthorized
from tidings.features.users import tokens
from tidings.store import sockets


def handler(event: dict[str, Any], context: LambdaContext) -> dict[str, int]:
    deployment, request = current(), event["requestContext"]
    if request["routeKey"] != "$connect":
        sockets.remove(request["connectionId"])
        return {"statusCode": 200}
    try:
        profile, expires_at = tokens.holder(
            deployment, (event.get("queryStringParameters") or {}).get("token", "")
        )
    except Unauthorized:
        return {"statusCode": 401}
    inbox = deployment.inboxes.of(profile.user_id, profile.generation)
    sockets.add(inbox.key, sockets.Socket(request["connectionId"], clock.now(), expires_at))
    return {"statusCode": 200}
