"""What comes before every route: who is calling, whether they may, and what they sent."""

import inspect
from typing import Any

from aws_lambda_powertools.event_handler import APIGatewayHttpResolver, Response
from aws_lambda_powertools.event_handler.middlewares import BaseMiddlewareHandler, NextMiddleware
from aws_lambda_powertools.event_handler.openapi.exceptions import RequestValidationError

from tidings.deployment import current
from tidings.domain.access import ApiKey
from tidings.domain.json_values import check_storable
from tidings.domain.problems import Fault, Forbidden, Invalid, Unauthorized
from tidings.schema.faults import faults_of
from tidings_functions.api.bodies import json_body
from tidings_functions.api.routing import CALL, Call, Route


class Guard(BaseMiddlewareHandler[APIGatewayHttpResolver]):
    def __init__(self, route: Route) -> None:
        self._route = route

    def handler(self, app: APIGatewayHttpResolver, next_middleware: NextMiddleware) -> Response[Any]:
        if self._route.scopes is None:
            return next_middleware(app)
        key = _authenticated(app.current_event.headers.get("authorization", ""))
        if not key.has(*self._route.scopes):
            raise Forbidden("forbidden", f"this needs a key with the scope {' or '.join(self._route.scopes)}")
        call = self._call(app, key)
        reset = CALL.set(call)
        try:
            response = next_middleware(app)
        except RequestValidationError as error:
            model = inspect.get_annotations(self._route.function).get("body")
            errors = [{**each, "loc": each["loc"][1:]} for each in error.errors()]
            raise Invalid(*faults_of(model, errors)) from None
        finally:
            CALL.reset(reset)
        if self._route.status == 204:
            return Response(204, body="")
        response.headers.update(call.reply_headers)
        return response

    def _call(self, app: APIGatewayHttpResolver, key: ApiKey) -> Call:
        event, signature = app.current_event, app.context["_route"].dependant
        known = [parameter.alias for parameter in signature.query_params]
        if unknown := [name for name in event.query_string_parameters if name not in known]:
            detail = f"unknown query parameter; this route takes {', '.join(known) or 'none'}"
            raise Invalid(*(Fault((name,), detail) for name in unknown))
        body = json_body(event) if signature.body_params else {}
        if not self._route.items_apart:
            check_storable(body)
        return Call(current(), key, body)


def _authenticated(header: str) -> ApiKey:
    scheme, _, presented = header.strip().partition(" ")
    if scheme.lower() != "bearer" or not presented.strip():
        raise Unauthorized("unauthorized", "send a key in the header `Authorization: Bearer KEY`")
    if (key := current().keys.matching(presented.strip())) is None:
        raise Unauthorized("unauthorized", "the key is unknown or has been revoked")
    return key
