"""moto's table, and a copy that trails it. The copy answers every read that is not consistent."""

import copy
import heapq
import itertools
from collections import defaultdict

from moto.core.models import DEFAULT_ACCOUNT_ID
from moto.dynamodb.models import dynamodb_backends
from moto.dynamodb.models.dynamo_type import DynamoType, Item

from tests.simulation.faults import Fault
from tests.support.aws_rules import check_query
from tidings.domain.due import LOOKAHEAD
from tidings.store.table import INDEXES
from tidings_cli.sandbox.isolation import REGION
from tidings_cli.sandbox.quick_moto import item_call

LONGEST_LAG = 45
_BEFORE_THE_FIRST = {"pk": {"S": "before the first"}, "sk": {"S": "#"}}
_LOOKAHEAD = int(LOOKAHEAD.total_seconds() * 1000)


def stored(name):
    """A copy of what the table holds, for another run to start from."""
    return _copied(_backend().tables[name].items)


class Table:
    def __init__(self, name, items, scheduler, faults, random):
        self._scheduler, self._faults, self._random = scheduler, faults, random
        self._name = name
        self._trailing = _backend().tables[f"{name}-trailing"] = copy.copy(self._table)
        self._table.items, self._trailing.items = _copied(items), _copied(items)
        self._changes, self._order, self._shown_at = [], itertools.count(), {}
        Item.instances_tracked.clear()  # moto would keep every version of every item

    @property
    def _table(self):
        """moto undoes a failed transaction by putting a copy in the table's place."""
        return _backend().tables[self._name]

    def call(self, operation, params):
        if operation == "Query":
            return self._query(params)
        if operation == "BatchGetItem":
            return self._batch_get(params)
        if operation == "GetItem":
            return item_call(REGION, operation, self._routed(params))
        answer = item_call(REGION, operation, params)
        self.written(params.get("Key") or params["Item"])
        return answer

    def written(self, key):
        """The versions of one item reach the copy in order, and those of different items in any."""
        where = DynamoType(key["pk"]), DynamoType(key["sk"])
        late = self._faults.comes(Fault.INDEX_LAG)
        lag = self._random.randrange(1000 * self._random.choice((1, 5, LONGEST_LAG))) if late else 0
        at = self._shown_at[where] = max(self._scheduler.now + lag, self._shown_at.get(where, 0))
        item = self._table.items[where[0]].get(where[1])
        heapq.heappush(self._changes, (at, next(self._order), where, item and _snapshot(item)))

    def keys(self, prefix):
        found = (key.value for key, partition in self._table.items.items() if partition)
        return sorted(key.removeprefix(prefix) for key in found if key.startswith(prefix))

    def work_for_ticks(self):
        """For each priority, the earliest time at which its tick would find anything in the due index."""
        self._catch_up()
        earliest = {}
        for partition in self._trailing.items.values():
            for item in partition.values():
                if "p1" in item.attrs:
                    kind, priority, _ = item.attrs["p1"].value.split("#")
                    at = 0 if kind == "HELD" else int(item.attrs["s1"].value[:14])
                    at -= _LOOKAHEAD if kind == "DUE" else 0
                    earliest[priority] = min(at, earliest.get(priority, at))
        return earliest

    @property
    def lags(self):
        self._catch_up()
        return bool(self._changes)

    def _query(self, params):
        start, index = params.get("ExclusiveStartKey"), params.get("IndexName")
        if self._faults.strikes(Fault.EMPTY_PAGE, index or "table"):
            return {
                "Items": [],
                "Count": 0,
                "ScannedCount": 0,
                "LastEvaluatedKey": start or _BEFORE_THE_FIRST,
            }
        params = dict(self._routed(params))
        if start == _BEFORE_THE_FIRST:
            del params["ExclusiveStartKey"]
        if params.keys() & {"FilterExpression", "ExclusiveStartKey"}:
            check_query(params, _backend().get_schema(params["TableName"], index))
        if index and self._is_behind(INDEXES[index], params):
            self._faults.fire(Fault.INDEX_LAG, index)
        short = params.get("Limit") != 1 and self._faults.comes(Fault.SHORT_PAGE)
        answer = item_call(REGION, "Query", {**params, "Limit": 1} if short else params)
        if short and "LastEvaluatedKey" in answer:
            self._faults.fire(Fault.SHORT_PAGE, index or "table")
        return answer

    def _batch_get(self, params):
        [(name, asked)] = params["RequestItems"].items()
        source = self._routed({**asked, "TableName": name})["TableName"]
        keys = sorted(asked["Keys"], key=str)  # PynamoDB takes them from a set, whose order varies by process
        # DynamoDB reads at least one, or else refuses the whole call.
        partial = len(keys) > 1 and self._faults.strikes(Fault.PARTIAL_BATCH, "BatchGetItem")
        read = self._random.randrange(1, len(keys)) if partial else len(keys)
        answer = item_call(REGION, "BatchGetItem", {"RequestItems": {source: {**asked, "Keys": keys[:read]}}})
        items = answer["Responses"][source]
        self._random.shuffle(items)
        left = {name: {**asked, "Keys": keys[read:]}} if partial else {}
        return {"Responses": {name: items}, "UnprocessedKeys": left}

    def _routed(self, params):
        if params.get("ConsistentRead"):
            return params
        self._catch_up()
        return {**params, "TableName": f"{params['TableName']}-trailing"}

    def _is_behind(self, names, params):
        """Whether a change to the partition that is asked for has yet to show."""
        asked = [value.get("S") for value in params["ExpressionAttributeValues"].values()]
        for _, _, (pk, sk), new in self._changes:
            versions = self._trailing.items[pk].get(sk), new
            old_keys, new_keys = (
                [item.attrs[name].value if item and name in item.attrs else "" for name in names]
                for item in versions
            )
            if old_keys != new_keys and (old_keys[0] in asked or new_keys[0] in asked):
                return True
        return False

    def _catch_up(self):
        while self._changes and self._changes[0][0] <= self._scheduler.now:
            _, _, (pk, sk), item = heapq.heappop(self._changes)
            if item is None:
                self._trailing.items[pk].pop(sk, None)
            else:
                self._trailing.items[pk][sk] = item


def _backend():
    return dynamodb_backends[DEFAULT_ACCOUNT_ID][REGION]


def _snapshot(item):
    """An update changes moto's item in place."""
    return copy.deepcopy(item)


def _copied(items):
    return defaultdict(
        dict, {pk: {sk: _snapshot(item) for sk, item in part.items()} for pk, part in items.items()}
    )
