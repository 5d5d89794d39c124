"""Short cuts through the slowest parts of moto and botocore, for the versions that are pinned.

They change how fast a call is answered, and not what the answer is.
"""

import base64
import copy
import json
import pickle
import re
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, lru_cache, partial
from typing import Any
from unittest.mock import patch
from urllib.parse import urlparse

from botocore.hooks import EventAliaser, HierarchicalEmitter
from botocore.signers import RequestSigner
from moto.core import responses, utils
from moto.core.botocore_stubber import BotocoreStubber
from moto.core.exceptions import JsonRESTError, ServiceException
from moto.core.models import DEFAULT_ACCOUNT_ID
from moto.core.responses import ActionResult, BaseResponse
from moto.dynamodb.comparisons import ConditionExpressionParser
from moto.dynamodb.models.dynamo_type import DynamoType, Item, LimitedSizeDict
from moto.dynamodb.models.table import Table
from moto.dynamodb.parsing import validators
from moto.dynamodb.parsing.ast_nodes import UpdateExpression  # type: ignore[attr-defined]
from moto.dynamodb.parsing.expressions import UpdateExpressionParser  # type: ignore[attr-defined]
from moto.dynamodb.responses import DynamoHandler
from moto.sqs import models as sqs_models

from tidings_cli.sandbox.isolation import REGION

ITEM_CALLS = {"GetItem", "PutItem", "UpdateItem", "DeleteItem", "Query", "BatchGetItem"}
REFUSALS = (JsonRESTError, ServiceException)
_DYNAMODB = re.compile(r"https://dynamodb\.([a-z0-9-]+)\.amazonaws\.com/")
_TABLE_OR_QUEUE = re.compile(r"https://(dynamodb|sqs)\.[a-z0-9-]+\.amazonaws\.com/")
_JSON = "application/x-amz-json-1.0"
_LARGEST_ITEM = 405_000
# It would work these out anew for each request.
_METHOD_NAMES, _SNAKE_CASE = cache(utils.method_names_from_class), cache(utils.camelcase_to_underscores)
_PARSED_UPDATE = lru_cache(maxsize=256)(UpdateExpressionParser.make)
_LEX = ConditionExpressionParser._lex_condition_expression
_PICKLED = lru_cache(maxsize=256)(pickle.dumps)
# Every client has the same table of old names for events, and would search it anew for each event.
_EVENT_ALIAS = partial(EventAliaser._alias_event_name, EventAliaser(HierarchicalEmitter()))  # type: ignore[attr-defined]


@contextmanager
def quicker_botocore() -> Iterator[None]:
    sign = RequestSigner.sign

    def sign_unless_for_moto(
        signer: RequestSigner, operation: str, request: Any, *more: Any, **named: Any
    ) -> None:
        # moto checks no signature, and making one is a tenth of the cost of a call.
        if not _TABLE_OR_QUEUE.fullmatch(request.url):
            sign(signer, operation, request, *more, **named)

    with (
        patch.object(RequestSigner, "sign", sign_unless_for_moto),
        patch.object(EventAliaser, "_alias_event_name", lambda _, name: _EVENT_ALIAS(name)),
    ):
        yield


@contextmanager
def quicker_dispatch() -> Iterator[None]:
    route = BaseResponse._get_action_from_request

    def routed_once(handler: Any, request: Any) -> Any:
        known = vars(handler).get("_routed")
        if known is None or known[0] is not request:
            known = handler._routed = request, route(handler, request)
        return known[1]

    with (
        patch.multiple(
            responses, method_names_from_class=_METHOD_NAMES, camelcase_to_underscores=_SNAKE_CASE
        ),
        patch.object(sqs_models, "camelcase_to_underscores", _SNAKE_CASE),
        patch.object(BaseResponse, "_get_action_from_request", routed_once),
    ):
        yield


@contextmanager
def quicker_dynamodb() -> Iterator[None]:
    process, make_item, query = BotocoreStubber.process_request, Item.__init__, Table.query

    def directly(stubber: BotocoreStubber, request: Any) -> Any:
        # Its general parser and serializer try each of a value's ten possible types under several spellings.
        target, host = request.headers.get("X-Amz-Target", ""), _DYNAMODB.fullmatch(request.url)
        operation = (target.decode() if isinstance(target, bytes) else target).rpartition(".")[2]
        if host is None or operation not in ITEM_CALLS:
            return process(stubber, request)
        try:
            answer = item_call(host[1], operation, json.loads(request.body, object_hook=_with_bytes))
        except REFUSALS:  # one changes nothing, so moto can meet it again and word it
            return process(stubber, request)
        body = json.dumps(answer, default=lambda raw: base64.b64encode(raw).decode())
        return 200, {"Content-Type": _JSON}, body

    def sized_once(
        item: Item, hash_key: DynamoType, range_key: DynamoType | None, attrs: dict[str, Any]
    ) -> None:
        # It would measure the whole item again for each attribute.
        typed = {name: DynamoType(value) for name, value in attrs.items()}
        too_large = sum(len(name.encode()) + value.size() for name, value in typed.items()) > _LARGEST_ITEM
        make_item(item, hash_key, range_key, attrs if too_large else {})
        item.attrs = LimitedSizeDict(typed)

    def in_one_partition(table: Table, hash_key: DynamoType | None, *more: Any, **named: Any) -> Any:
        # It would sort the whole table first.
        if table.range_key_attr and named.get("hash_key_conditions"):
            name, wanted = named["hash_key_conditions"][0]
            table = _only(table, name, wanted)
        return query(table, hash_key, *more, **named)

    with (
        patch.object(BotocoreStubber, "process_request", directly),
        patch.object(Item, "__init__", sized_once),
        patch.object(Table, "query", in_one_partition),
        patch.object(UpdateExpressionParser, "make", _PARSED_UPDATE),
        patch.object(ConditionExpressionParser, "_lex_condition_expression", _lexed),
        patch.object(validators, "deepcopy", _copied),
    ):
        yield


def item_call(region: str, operation: str, params: dict[str, Any]) -> dict[str, Any]:
    """moto's answer to one of ITEM_CALLS, with no HTTP around it. Raises one of REFUSALS."""
    handler = DynamoHandler()
    handler.region, handler.current_account = region, DEFAULT_ACCOUNT_ID
    handler.body = handler.params = params
    result: ActionResult = getattr(handler, _SNAKE_CASE(operation))()
    answer: Any = result.result
    return {name: value for name, value in answer.items() if value is not None}


def create_queue(name: str, attributes: dict[str, str]) -> str:
    """Make a queue in moto with no call to it, and return the queue's URL."""
    queue = sqs_models.sqs_backends[DEFAULT_ACCOUNT_ID][REGION].create_queue(name, {}, **attributes)
    return queue.url(urlparse(f"https://sqs.{REGION}.amazonaws.com/"))


def _with_bytes(value: dict[str, Any]) -> dict[str, Any]:
    if isinstance(value.get("B"), str):
        return {"B": base64.b64decode(value["B"])}
    if isinstance(value.get("BS"), list):
        return {"BS": [base64.b64decode(each) for each in value["BS"]]}
    return value


def _only(table: Table, name: str, wanted: DynamoType) -> Table:
    """A view of the table that leaves out items which cannot have this value."""
    view = object.__new__(type(table))
    vars(view).update(vars(table))
    if name == table.hash_key_attr:
        view.items = {wanted: table.items.get(wanted, {})}  # type: ignore[assignment]
    elif wanted.type == "S":
        found = (
            item
            for partition in table.items.values()
            for item in partition.values()
            if name in item.attrs and item.attrs[name].value == wanted.value
        )
        view.items = {wanted: dict(enumerate(found))}  # type: ignore[assignment]
    return view


def _copied(value: Any) -> Any:
    """Each update works on its own copy of the parsed expression, and unpickling is the quickest copy."""
    return pickle.loads(_PICKLED(value)) if isinstance(value, UpdateExpression) else copy.deepcopy(value)


def _lexed(parser: ConditionExpressionParser) -> deque[Any]:
    return deque(_tokens(parser.condition_expression))


@lru_cache(maxsize=256)
def _tokens(condition: str) -> deque[Any]:
    return _LEX(ConditionExpressionParser(condition, None, None))
