"""`allow_recipients`: the only people whom a deployment may reach."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

ANYONE, _USER = "*", "user:"


def pattern(text: str) -> str:
    """The pattern in its one standard spelling. Raises ValueError if it is none."""
    text = text.strip()
    if text == ANYONE or re.fullmatch(rf"{_USER}[!-~]+", text):
        return text
    if re.fullmatch(r"[^\s@,;<>:]+@[^\s@,;<>:]+", text):
        return text.lower()
    if re.fullmatch(r"\+[1-9][0-9*]*", number := re.sub(r"[\s().-]", "", text)):
        return number
    raise ValueError('must be like "*@shop.example", "+1202555*" or "user:qa-*"')


def admits_address(patterns: Sequence[str], address: str) -> bool:
    """True if a pattern matches this email address or phone number. `+1*` never matches `+1@example.com`."""
    alike = (p for p in patterns if p == ANYONE or (("@" in p) == ("@" in address) and not _is_user(p)))
    return any(_matches(each, address.lower()) for each in alike)


def admits_user(patterns: Sequence[str], user_id: str) -> bool:
    return any(_matches(p.removeprefix(_USER), user_id) for p in patterns if p == ANYONE or _is_user(p))


def _is_user(each: str) -> bool:
    return each.startswith(_USER)


def _matches(each: str, text: str) -> bool:
    """Only * is special: an id may hold [, and an address ?."""
    return fnmatchcase(text, re.sub(r"[\[?]", r"[\g<0>]", each))
