"""Matching a name that a person typed, such as a column's heading, to one of ours."""

import unicodedata


def fold(name: str) -> str:
    """Only letters and digits count, in any case: `Coupon Code` and `coupon_code` are one name."""
    plain = unicodedata.normalize("NFKC", name).casefold()
    return "".join(char for char in plain if unicodedata.category(char)[0] in "LMN")
