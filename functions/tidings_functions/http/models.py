"""The base classes and field types of request and response bodies."""

import re
from datetime import UTC, datetime
from typing import Annotated, Any, Generic, TypeVar

from aws_lambda_powertools.event_handler.openapi.params import Header, Path, Query
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, WithJsonSchema
from pydantic.alias_generators import to_camel

from tidings.domain import addresses, ids
from tidings.domain.json_values import within_limits
from tidings.domain.problems import Fault, Invalid
from tidings.schema.fields import described

_RFC_3339 = r"\d{4}-\d\d-\d\d[Tt ]\d\d:\d\d:\d\d(\.\d+)?([Zz]|[+-]\d\d:\d\d)"
_LOCAL_TIME = r"(19[7-9]|[2-8]\d\d)\d-\d\d-\d\d[Tt ]\d\d:\d\d(:\d\d)?"
_USER_ID_SCHEMA = {"type": "string", "pattern": ids.USER_ID_PATTERN}


class Body(BaseModel):
    """A request body. Nothing in it is coerced or ignored."""

    model_config = ConfigDict(alias_generator=to_camel, extra="forbid", strict=True, frozen=True)


class View(BaseModel):
    """A response body."""

    model_config = ConfigDict(alias_generator=to_camel, populate_by_name=True)


class Started(View):
    status: str = "started"


Listed = TypeVar("Listed")


class Page(View, Generic[Listed]):
    items: list[Listed]
    next_cursor: str | None


def page_of(by_key: dict[str, Listed], limit: int, cursor: str | None) -> tuple[list[Listed], str | None]:
    """One page of a short list that is held whole. The cursor is the last key that was shown."""
    keys = sorted(key for key in by_key if cursor is None or key > cursor)
    return [by_key[key] for key in keys[:limit]], keys[limit - 1] if len(keys) > limit else None


def _instant(text: object) -> datetime:
    if not isinstance(text, str) or not re.fullmatch(_RFC_3339, text):
        raise ValueError("must be an RFC 3339 time with an offset, such as 2027-03-01T19:00:00Z")
    try:
        return datetime.fromisoformat(text.upper()).astimezone(UTC)
    except (ValueError, OverflowError):
        raise ValueError("is not a date and time that exists") from None


def _local_time(text: object) -> datetime:
    if not isinstance(text, str) or not re.fullmatch(_LOCAL_TIME, text):
        raise ValueError("must be a date and time with no offset, such as 2027-03-01T19:00")
    try:
        return datetime.fromisoformat(text.upper())
    except ValueError:
        raise ValueError("is not a date and time that exists") from None


def path_user(text: str) -> str:
    try:
        return ids.user_id(text)
    except ValueError as error:
        raise Invalid(Fault(("userId",), str(error))) from None


UserId = Annotated[
    str, BeforeValidator(ids.user_id), WithJsonSchema({"anyOf": [_USER_ID_SCHEMA, {"type": "integer"}]})
]
Instant = Annotated[datetime, BeforeValidator(_instant)]
LocalTime = Annotated[datetime, BeforeValidator(_local_time), described(_LOCAL_TIME)]
EmailAddress = Annotated[str, Field(max_length=1000), AfterValidator(addresses.email_address)]
Content = Annotated[str, Field(min_length=1, max_length=4000)]
Phone = Annotated[str, Field(max_length=100)]
Values = Annotated[dict[str, Any], AfterValidator(within_limits)]

InPath = Annotated[str, Path(max_length=256)]
Limit = Annotated[int, Query(ge=1, le=100)]
Cursor = Annotated[str | None, Query(max_length=200)]
IdempotencyKey = Annotated[str | None, Header(alias="Idempotency-Key", description="1 to 255 characters")]
