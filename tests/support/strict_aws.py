"""moto, made to refuse what AWS refuses and to answer as AWS may. It needs no pytest.

    with strict_aws(), Sandbox(project) as sandbox:
        ...

It sits under botocore, so a refusal reaches the product as a ClientError. Each is also kept, and
raised as an AssertionError by `check` or on leaving the block, whatever the product made of it.
"""

import hashlib
import inspect
import json
import threading
import uuid
from contextlib import contextmanager
from datetime import timedelta
from unittest.mock import patch

from botocore.awsrequest import AWSResponse
from moto.core.botocore_stubber import BotocoreStubber, MockRawResponse
from moto.dynamodb.models import dynamodb_backends
from moto.dynamodb.models.table import Table
from moto.events.exceptions import ResourceNotFoundException
from moto.events.models import EventsBackend

from tests.support.aws_rules import Refused, check_dynamodb, check_events, check_query, check_sqs, require
from tidings import clock
from tidings_cli.sandbox.isolation import ACCOUNT, REGION


def _check_table_call(operation, asked):
    check_dynamodb(operation, asked)
    if operation == "Query" and asked.keys() & {"FilterExpression", "ExclusiveStartKey"}:
        tables = dynamodb_backends[ACCOUNT][REGION]
        check_query(asked, tables.get_schema(asked["TableName"], asked.get("IndexName")))


_RULES = {"DynamoDB_20120810": _check_table_call, "AmazonSQS": check_sqs, "AWSEvents": check_events}
# The error codes by which moto itself says that a request is malformed.
_MALFORMED = {
    "BatchEntryIdsNotDistinct",
    "BatchRequestTooLong",
    "EmptyBatchRequest",
    "InvalidBatchEntryId",
    "InvalidParameterValue",
    "TooManyEntriesInBatchRequest",
    "ValidationException",
}
_TOKEN_LIFE = timedelta(minutes=10)
_QUERY = inspect.signature(Table.query)
_JSON = {"Content-Type": "application/x-amz-json-1.0"}


class StrictAws:
    def __init__(self):
        self._refusals = []
        self._transactions = {}
        self._lock = threading.RLock()

    def take_refusals(self):
        """Return and forget the refusals so far, for a test that means to be refused."""
        taken, self._refusals = self._refusals, []
        return taken

    def check(self):
        if refusals := self.take_refusals():
            raise AssertionError("AWS would refuse:\n" + "\n".join(dict.fromkeys(refusals)))

    def watch(self, operation, params):
        """Keep what DynamoDB would refuse of a call that goes to moto without botocore."""
        try:
            _check_table_call(operation, params)
        except Refused as refused:
            self._refusals.append(f"{operation}: {refused}")

    def answer(self, request, ask_moto):
        target = request.headers.get("X-Amz-Target", "")
        service, _, operation = (target.decode() if isinstance(target, bytes) else target).partition(".")
        if service not in _RULES:
            return ask_moto()
        asked = json.loads(request.body)
        try:
            _RULES[service](operation, asked)
            reply = self._once(asked, ask_moto) if operation == "TransactWriteItems" else ask_moto()
        except Refused as refused:
            self._refusals.append(f"{operation}: {refused}")
            return 400, dict(_JSON), json.dumps({"__type": refused.code, "message": str(refused)})
        if reply and reply[0] == 400:
            error = json.loads(reply[2])
            if error.get("__type", "").rpartition("#")[2].rpartition(".")[2] in _MALFORMED:
                self._refusals.append(f"{operation}: {error.get('message') or error.get('Message')}")
        return reply

    def _once(self, asked, ask_moto):
        """For ten minutes a transaction's token makes a repeat succeed and change nothing."""
        token = asked["ClientRequestToken"]  # botocore fills one in
        digest = hashlib.sha256(json.dumps(asked, sort_keys=True).encode()).digest()
        with self._lock:
            first, at = self._transactions.get(token, (None, None))
            if first and clock.now() < at + _TOKEN_LIFE:
                why = "the token was used with other parameters"
                require(first == digest, why, "IdempotentParameterMismatchException")
                return 200, dict(_JSON), "{}"
            reply = ask_moto()
            if reply and reply[0] == 200:
                self._transactions[token] = digest, clock.now()
            return reply


def _stopping_at_the_limit(query):
    """DynamoDB does not look past `Limit`, so it cannot say that a full page is the last."""

    def paged(table, *args, **kwargs):
        items, scanned, last_key = query(table, *args, **kwargs)
        if last_key is None and scanned:
            call = _QUERY.bind(table, *args, **kwargs)
            given = call.arguments
            if scanned == given["limit"]:
                read = items
                if given.get("filter_expression") is not None or given["projection_expressions"]:
                    given.update(filter_expression=None, projection_expressions=None)
                    read, _, _ = query(*call.args, **call.kwargs)
                last_key = table._get_last_evaluated_key(read[-1], given.get("index_name"))
        return items, scanned, last_key

    return paged


def _dropping_for_a_missing_bus(put_events):
    def put_one(backend, event):
        try:
            return put_events(backend, [event])[0]
        except ResourceNotFoundException:
            return {"EventId": str(uuid.uuid4())}

    def put(backend, events):
        too_many = len(events) > 10  # which moto refuses
        return put_events(backend, events) if too_many else [put_one(backend, event) for event in events]

    return put


@contextmanager
def strict_aws():
    strict = StrictAws()

    def strictly(stubber, event_name, request, **_):
        # In place of moto's hook into botocore, since the sandbox takes short cuts in all that is below it.
        reply = stubber.enabled and strict.answer(request, lambda: stubber.process_request(request))
        return AWSResponse(request.url, *reply[:2], MockRawResponse(reply[2])) if reply else None

    with (
        patch.object(BotocoreStubber, "__call__", strictly),
        patch.object(Table, "query", _stopping_at_the_limit(Table.query)),
        patch.object(EventsBackend, "put_events", _dropping_for_a_missing_bus(EventsBackend.put_events)),
    ):
        yield strict
    strict.check()
