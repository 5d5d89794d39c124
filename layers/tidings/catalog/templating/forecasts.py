"""Estimates the cost of operations that can make far more than they are given, or take far longer.

Each operation is judged from its arguments before it runs, since nothing can stop it once it has begun. A
forecast takes the arguments of the filter or method that it is named for, and raises Refusal if the operation
would pass a limit.
"""

import re
from collections.abc import Callable, Mapping, Sized
from typing import Any

from jinja2.sandbox import SandboxedFormatter

from tidings.catalog.templating.budget import CURRENT, ITEM_SIZE, MAX_SIZE, checked_bits, checked_size

Forecast = Callable[..., object]


def _size(value: object) -> int:
    return CURRENT.get().measure(value)[0]


def _count(value: object) -> int:
    return len(value) if isinstance(value, Sized) else 0


def _width(value: object) -> int:
    return abs(value) if isinstance(value, int) else _size(value)


def _text(value: object) -> str:
    return value.decode("latin-1") if isinstance(value, bytes) else str(value)


def _widths(spec: str) -> int:
    return sum(int(digits) if len(digits) < 20 else MAX_SIZE + 1 for digits in re.findall(r"\d+", spec))


def operator(symbol: str, left: Any, right: Any) -> None:
    if symbol == "*":
        for repeated, times in ((left, right), (right, left)):
            if isinstance(repeated, Sized) and isinstance(times, int):
                checked_size(_size(repeated) * times)
    elif symbol == "**" and isinstance(left, int) and isinstance(right, int):
        checked_bits((abs(left).bit_length() - 1) * max(right, 0))
    elif symbol == "%":
        _printf(left, right)


def _printf(text: object, values: object = ()) -> None:
    if not isinstance(text, str | bytes):
        return
    given, text = values if isinstance(values, tuple) else (values,), _text(text)
    CURRENT.get().step(text.count("%") + text.count(")"))
    # A conversion's width follows its % or, if it has a key, a closing bracket.
    by_key = isinstance(values, Mapping)
    specs = re.findall(r"[%)]([-+ #\d.*]*)" if by_key else r"%([-+ #\d.*]*)", text)
    size = sum(map(_widths, specs))
    if any("*" in spec for spec in specs):
        size += sum(map(_width, given))
    if isinstance(values, Mapping):
        size += text.count("%(") * max(map(_size, values.values()), default=0)
    checked_size(size)


class Formatting(SandboxedFormatter):
    """Runs `str.format` as a trial, field by field, because a field's width can be another field."""

    size = 0

    def format_field(self, value: Any, format_spec: str) -> Any:
        CURRENT.get().step(10)
        self.size = checked_size(self.size + _size(value) + _widths(format_spec))
        return super().format_field(value, format_spec)


def _padded(value: object, width: object = 0, *rest: object, **options: object) -> None:
    checked_size(_width(width))


def _replace(value: object, old: object, new: object, count: object = None) -> None:
    times = _text(value).count(_text(old))
    checked_size((min(times, count) if isinstance(count, int) and count >= 0 else times) * _size(new))


def _indent(value: object, width: object = 4, first: object = False, blank: object = False) -> None:
    lines = len(_text(value).splitlines()) + 1
    CURRENT.get().step(lines)
    checked_size(lines * _width(width))


def _wordwrap(
    value: object,
    width: object = 79,
    break_long_words: object = True,
    wrapstring: object = None,
    break_on_hyphens: object = True,
) -> None:
    _word_by_word(value)
    # Any two lines in a row fill more than one width.
    lines = 2 * _size(value) // max(_width(width), 1) + len(_text(value).splitlines())
    checked_size(lines * _size(wrapstring or ""))


def _word_by_word(value: object) -> None:
    CURRENT.get().step(sum(len(word) ** 2 for word in re.findall(r"\S+|\s+", _text(value))) // 100)


def _urlize(value: object, *arguments: object, **options: object) -> None:
    _word_by_word(value)
    checked_size(len(_text(value).split()) * _size((arguments, options)))


def _striptags(value: object) -> None:
    CURRENT.get().step(_text(value).count("<") * _size(value) // 10_000)


def _searched(value: object, sought: object = None, *rest: object, **options: object) -> None:
    CURRENT.get().step(_size(value) * (_size(sought) + _size(options)) // 1000)


def _for_each_item(value: object, *arguments: object, **options: object) -> None:
    checked_size(_count(value) * sum(map(_size, (*arguments, *options.values()))))


def _sort(
    value: object, reverse: object = False, case_sensitive: object = False, attribute: Any = ""
) -> None:
    checked_size(_size(value) * _text(attribute).count(","))


def _sum(value: object, attribute: object = None, start: object = 0) -> None:
    if isinstance(start, Sized):
        CURRENT.get().step(_count(value) * (_size(value) + _size(start)) // 1000)


def _tojson(value: object, indent: object = None) -> None:
    size, depth = CURRENT.get().measure(value)
    checked_size((1 + size // ITEM_SIZE * depth) * _width(indent or 0))


def _translate(value: object, table: Any) -> None:
    replacements = table.values() if isinstance(table, Mapping) else table
    checked_size(_size(value) * max(map(_size, replacements), default=0))


def lipsum(n: int = 5, html: object = True, min: int = 20, max: int = 100) -> None:
    CURRENT.get().step(abs(n) * (1 + abs(min) + abs(max)) * 2)


FILTERS: Mapping[str, Forecast] = {
    "batch": lambda value, linecount, fill_with=None: (
        fill_with is None or checked_size(_width(linecount) * ITEM_SIZE)
    ),
    "center": _padded,
    "format": lambda value, /, *values, **named: _printf(_text(value), named or values),
    "groupby": _for_each_item,
    "indent": _indent,
    "join": _for_each_item,
    "pprint": lambda value: checked_size(
        _size(value) ** 2 // (4 * ITEM_SIZE)
    ),  # a long key indents every line
    "replace": _replace,
    "round": lambda value, precision=0, method=None: checked_bits(_width(precision) * 3),
    "sort": _sort,
    "striptags": _striptags,
    "sum": _sum,
    "tojson": _tojson,
    "trim": _searched,
    "urlize": _urlize,
    "wordwrap": _wordwrap,
}
TESTS: Mapping[str, Forecast] = {  # each test is a `%`, which formats if it is given text
    "divisibleby": lambda value, num: _printf(value, num),
    "even": _printf,
    "odd": _printf,
}
METHODS: Mapping[str, Forecast] = {
    **dict.fromkeys(("center", "ljust", "rjust", "zfill"), _padded),
    **dict.fromkeys(("strip", "lstrip", "rstrip", "rfind", "rindex", "rsplit", "rpartition"), _searched),
    # punycode takes quadratic time
    "encode": lambda value, *rest, **options: CURRENT.get().step(_size(value) ** 2 // 10),
    "expandtabs": lambda value, tabsize=8: checked_size(_text(value).count("\t") * _width(tabsize)),
    "join": lambda value, items: _for_each_item(items, value),
    "replace": _replace,
    "striptags": _striptags,
    "to_bytes": lambda value, length=1, *rest, **options: checked_size(_width(length)),
    "translate": _translate,
}
