"""Requests that AWS refuses and moto takes. Each rule reads a request as it is on the wire."""

import base64
import re
from decimal import Decimal

from moto.dynamodb.parsing.key_condition_expression import parse_expression

MB = 1024 * 1024
_NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
_QUEUE_SETTINGS = {
    "DelaySeconds": (0, 900),
    "MaximumMessageSize": (1024, MB),
    "MessageRetentionPeriod": (60, 14 * 86400),
    "ReceiveMessageWaitTimeSeconds": (0, 20),
    "VisibilityTimeout": (0, 12 * 3600),
}
_COMPARISONS = {
    "=": lambda key, value: key == value,
    "<": lambda key, value: key < value,
    "<=": lambda key, value: key <= value,
    ">": lambda key, value: key > value,
    ">=": lambda key, value: key >= value,
    "BETWEEN": lambda key, low, high: low <= key <= high,
    "BEGINS_WITH": lambda key, prefix: key.startswith(prefix),
}


class Refused(Exception):
    def __init__(self, why, code="ValidationException"):
        super().__init__(why)
        self.code = code


def require(holds, why, code="ValidationException"):
    if not holds:
        raise Refused(why, code)


def check_sqs(operation, request):
    """AWS would fail only the bad entry of a batch. Here it fails the call."""
    if operation == "SendMessage":
        _message_size(request)
    elif operation == "SendMessageBatch":
        size = sum(map(_message_size, request["Entries"]))
        require(size <= MB, f"a batch of {size} bytes is over 1 MiB", "BatchRequestTooLong")
    elif operation in ("CreateQueue", "SetQueueAttributes"):
        for name, value in request.get("Attributes", {}).items():
            if name in _QUEUE_SETTINGS:
                low, high = _QUEUE_SETTINGS[name]
                require(low <= int(value) <= high, f"{name} must be {low} to {high}", "InvalidAttributeValue")


def _message_size(message):
    body, attributes = message["MessageBody"], message.get("MessageAttributes", {})
    invalid = "InvalidParameterValue"
    require(body, "the body is empty", "MissingParameter")
    require(not _NOT_XML.search(body), "the body holds a forbidden character", "InvalidMessageContents")
    require(len(attributes) <= 10, "a message has at most 10 attributes", invalid)
    require(0 <= message.get("DelaySeconds", 0) <= 900, "the delay must be 0 to 900", invalid)
    group = message.get("MessageGroupId", "none")
    require(re.fullmatch("[!-~]{1,128}", group), "a group id is 1 to 128 printable ASCII characters", invalid)
    size = len(body.encode()) + sum(
        len((name + each["DataType"] + each.get("StringValue", "")).encode())
        + len(base64.b64decode(each.get("BinaryValue", "")))
        for name, each in attributes.items()
    )
    require(size <= MB, f"a message of {size} bytes is over 1 MiB", invalid)
    return size


def check_events(operation, request):
    if operation == "PutEvents":
        size = sum(map(_event_size, request["Entries"]))
        require(size < MB, f"entries of {size} bytes are not under 1 MB")


def _event_size(entry):
    texts = [entry.get(name, "") for name in ("Source", "DetailType", "Detail")] + entry.get("Resources", [])
    return len("".join(texts).encode()) + 14 * ("Time" in entry)


def check_dynamodb(operation, request):
    if operation == "BatchWriteItem":
        writes = [write for table in request["RequestItems"].values() for write in table]
        require(len(writes) <= 25, "a batch has at most 25 writes")
        for write in writes:
            _action_size(*write.values())
    elif operation == "TransactWriteItems":
        require(len(request.get("ClientRequestToken", "")) <= 36, "a token has at most 36 characters")
        size = sum(_action_size(*action.values()) for action in request["TransactItems"])
        require(size <= 4 * MB, f"a transaction of {size} bytes is over 4 MB")
    else:
        _action_size(request)


def _action_size(action):
    """The size of what the request holds. AWS also counts what an update leaves untouched."""
    values = action.get("ExpressionAttributeValues", {})
    for name in ("KeyConditionExpression", "ConditionExpression", "FilterExpression"):
        for bounds in re.findall(r"(?i)\bBETWEEN\s+(:\w+)\s+AND\s+(:\w+)", action.get(name, "")):
            low, high = (_ordered(values[bound]) for bound in bounds)
            require(low <= high, "the bounds of BETWEEN are reversed")
    return sum(_map_size(each, 1) for each in (action.get("Item", {}), action.get("Key", {}), values))


def _map_size(values, level):
    return sum(len(name.encode()) + _value_size(value, level) for name, value in values.items())


def _value_size(value, level):
    require(level <= 32, "a value is nested more than 32 levels deep")
    [(kind, content)] = value.items()
    if kind == "M":
        return 3 + len(content) + _map_size(content, level + 1)
    if kind == "L":
        return 3 + sum(1 + _value_size(each, level + 1) for each in content)
    if kind in ("SS", "NS", "BS"):
        members = [{kind[0]: each} for each in content]
        require(len(set(map(_ordered, members))) == len(members), "a set repeats a member")
        return sum(_value_size(member, level) for member in members)
    if kind == "N":
        digits = "".join(map(str, Decimal(content).as_tuple().digits)).strip("0")
        require(len(digits) <= 38, "a number has more than 38 significant digits")
        return 1 + (len(digits) + 1) // 2
    return len(_ordered(value)) if kind in ("S", "B") else 1


def _ordered(value):
    """A scalar in a form that compares as DynamoDB compares it."""
    [(kind, content)] = value.items()
    if isinstance(content, bytes):  # a call that never went on the wire
        return content
    return {"S": str.encode, "N": Decimal, "B": base64.b64decode}[kind](content)


def check_query(request, key_schema):
    """`key_schema` is that of the index, when one is queried."""
    names = request.get("ExpressionAttributeNames", {})
    paths = re.findall(r"(?<![\w.:#])#?\w+", request.get("FilterExpression", ""))
    filtered = {names.get(path, path) for path in paths} & {key["AttributeName"] for key in key_schema}
    require(not filtered, f"a filter names the key attribute {', '.join(sorted(filtered))}")
    if start := request.get("ExclusiveStartKey"):
        partition, sort, _ = parse_expression(
            request["KeyConditionExpression"], request["ExpressionAttributeValues"], names, key_schema
        )
        for name, comparison, values in [*((name, "=", [value]) for name, value in partition), *sort]:
            inside = name in start and _COMPARISONS[comparison](*map(_ordered, (start[name], *values)))
            require(inside, "the start key is outside the key condition")
