"""The limits on one rendering of one template. Work is counted and not timed, so every machine agrees."""

import sys
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from types import MethodType
from typing import Any, TypeVar

from jinja2 import Undefined
from jinja2.exceptions import TemplateRuntimeError

MAX_STEPS = 1_000_000
MAX_SIZE = 2_000_000  # the size of one value, in roughly the characters that it would print as
MAX_BYTES = 32_000_000  # the total of all values that are made, whether or not they are kept
MAX_BITS = 4096
MAX_DEPTH = 100
ITEM_SIZE = 8
_CHARACTERS_PER_STEP = 200

Value = TypeVar("Value")


class Refusal(TemplateRuntimeError):
    """A template broke a limit or misused a filter. The text quotes no value, so it is safe to store."""


class Budget:
    """The steps and bytes that one rendering has used. Passing a limit raises Refusal."""

    def __init__(self) -> None:
        self.steps = 0
        self.bytes = 0
        # The size and depth of each collection, by its id. The entry holds the collection too, so that Python
        # cannot reuse the id.
        self._measured: dict[int, tuple[int, int, object]] = {}

    def step(self, count: int) -> None:
        self.steps += count
        if self.steps > MAX_STEPS:
            raise Refusal(f"takes more than {MAX_STEPS:,} steps; look for a loop or a macro without end")

    def allocate(self, count: int) -> None:
        self.bytes += count
        if self.bytes > MAX_BYTES:
            raise Refusal(f"makes more than {MAX_BYTES // 1_000_000} MB of values")

    def read(self, value: object) -> int:
        """Charges the steps for reading the whole value once, and returns its size."""
        size = self.measure(value)[0]
        self.step(size // _CHARACTERS_PER_STEP)
        return size

    def made(self, value: Value) -> Value:
        """Charges the steps and bytes for a newly made value, and returns the value."""
        self.read(value)
        self.allocate(sys.getsizeof(value))
        return value

    def drawn(self, items: Iterator[Value]) -> Iterator[Value]:
        """Yields a lazy filter's items, charging for each. Together they may not exceed MAX_SIZE."""
        size = 0
        for item in items:
            self.step(2)
            size = checked_size(size + ITEM_SIZE + self.read(item))
            yield item

    def measure(self, value: Any) -> tuple[int, int]:
        """Returns a value's size and depth. A part that it holds twice counts twice, as it would print."""
        if isinstance(value, str | bytes):
            return checked_size(len(value)), 0
        if isinstance(value, int):
            return checked_bits(value.bit_length()) // 3, 0
        if isinstance(value, MethodType):
            return self.measure(value.__self__)
        if isinstance(value, Undefined) or not isinstance(value, Collection):
            return ITEM_SIZE, 0
        if id(value) not in self._measured:
            self.step(1 + len(value))
            size, depth = 0, 0
            for item in (*value, *value.values()) if isinstance(value, Mapping) else value:
                its_size, its_depth = self.measure(item)
                size, depth = checked_size(size + ITEM_SIZE + its_size), max(depth, its_depth)
            if depth >= MAX_DEPTH:
                raise Refusal(f"makes a value that is nested more than {MAX_DEPTH} deep")
            self._measured[id(value)] = (size, depth + 1, value)
        return self._measured[id(value)][:2]


def checked_size(size: int) -> int:
    if size > MAX_SIZE:
        raise Refusal(f"makes a value of more than {MAX_SIZE:,} characters")
    return size


def checked_bits(bits: int) -> int:
    if bits > MAX_BITS:
        raise Refusal(f"makes a number of more than {MAX_BITS:,} bits")
    return bits


# The budget of the rendering under way. It is unset while Jinja compiles. Jinja tries filters on constants
# then, and leaves any filter that raises until the template is rendered.
CURRENT: ContextVar[Budget] = ContextVar("budget")


@contextmanager
def spending() -> Iterator[None]:
    """Gives the code inside it a new budget."""
    token = CURRENT.set(Budget())
    try:
        yield
    finally:
        CURRENT.reset(token)
