"""Where text may be cut without breaking what a reader sees as one character."""

import unicodedata
from collections.abc import Iterator

_JOINER = "\u200d"


def graphemes(text: str) -> Iterator[str]:
    """Splits text into what a reader sees as characters: letters with their marks, joined emoji and flags.

    The rules are close to those of UAX #29, but need none of its tables.
    """
    cluster = ""
    for char in text:
        if cluster and not _continues(cluster, char):
            yield cluster
            cluster = ""
        cluster += char
    if cluster:
        yield cluster


def _continues(cluster: str, char: str) -> bool:
    return (
        unicodedata.category(char).startswith("M")
        or _JOINER in (char, cluster[-1])
        or "\U0001f3fb" <= char <= "\U0001f3ff"  # skin tones
        or "\U000e0020" <= char <= "\U000e007f"  # the tags of regional flags
        or (len(cluster) == 1 and all("\U0001f1e6" <= half <= "\U0001f1ff" for half in cluster + char))
    )
