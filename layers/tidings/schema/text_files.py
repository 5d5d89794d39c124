"""Text and TOML files, as editors really save them."""

import codecs
import re
import tomllib

from tidings.domain.json_values import Json, depth
from tidings.domain.problems import Fault, Invalid

_BY_MARK = (
    ((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE), "utf-32"),
    ((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE), "utf-16"),
)
_LOOK_ALIKES = {
    "^```": "a Markdown fence; remove it",
    "[\u201c\u201d\u2018\u2019]": "curly quotes; type straight ones",
    "[\u00a0\u200b\u202f]": "a non-breaking or zero-width space; type a plain one",
    r"\\": "a backslash; double it, or put the text in 'single quotes'",
}
_MAX_DEPTH = 100
# tomllib takes time and memory by the square of a dotted key's length, so a long one is found first.
_KEY_PART = r"""[ \t]*+(?:[A-Za-z0-9_-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+"""
_DEEP_KEY = rf"(?m)(?:^|[\[{{,])(?:{_KEY_PART}\.){{{_MAX_DEPTH}}}"


def decode(data: bytes, file: str) -> str:
    """Decode a project's file as UTF-8, or as what its byte-order mark names.

    Nothing is guessed, since a wrong guess would reach users as garbled text. chardet is not used, since
    every function reads tidings.toml through this as it starts.
    """
    encoding = next((name for marks, name in _BY_MARK if data.startswith(marks)), "utf-8")
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        detail = f"line {line} is not {encoding.upper()} (byte 0x{data[error.start]:02X}); save it as UTF-8"
        raise Invalid(Fault((), detail, file)) from None
    if "\0" in text:
        raise Invalid(Fault((), "holds NUL bytes, as UTF-16 does; save it as UTF-8", file))
    return normalized(text)


def normalized(text: str) -> str:
    # The look-behind has a run of carriage returns read once, not once for each of them.
    return re.sub(r"(?<!\r)\r++\n|\r", "\n", text.lstrip("\ufeff")).rstrip("\x1a")


def parse_toml(text: str, file: str) -> dict[str, Json]:
    too_deep = Invalid(Fault((), f"is nested too deeply; the limit is {_MAX_DEPTH} levels", file))
    if text.count(".") >= _MAX_DEPTH and re.search(_DEEP_KEY, text):
        raise too_deep
    try:
        table = tomllib.loads(text)
    except RecursionError:
        raise too_deep from None
    except ValueError as error:
        raise Invalid(Fault((), f"is not TOML: {error}{_hint(text, str(error))}", file)) from None
    if depth(table) > _MAX_DEPTH:
        raise too_deep
    return table


def _hint(text: str, message: str) -> str:
    number = re.search(r"at line (\d+)", message)
    line = text.split("\n")[int(number[1]) - 1] if number else ""
    found = next((hint for pattern, hint in _LOOK_ALIKES.items() if re.search(pattern, line)), None)
    if found:
        return f"; the line has {found}"
    return "; text needs quotes, and true and false are lower case" if "Invalid value" in message else ""
