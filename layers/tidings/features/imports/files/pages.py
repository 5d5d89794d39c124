"""Records laid out so that any run of them is one ranged read, with no index to look in first.

Every page of a part has the same number of records, and is padded with line feeds to the same length.
"""

from collections.abc import Callable, Sequence
from functools import partial

from tidings.domain.audiences import PartLayout

_FEWEST_ROWS = 50


def paged(records: Sequence[bytes]) -> tuple[PartLayout, bytes]:
    sizes, rows = [len(record) + 1 for record in records], _FEWEST_ROWS
    while True:
        starts = range(0, len(records), rows)
        longest = max((sum(sizes[at : at + rows]) for at in starts), default=0)
        # A few huge records would have every page padded to their size. Longer pages even that out.
        if longest * len(starts) <= 2 * sum(sizes):
            break
        rows *= 2
    pages = (b"\n".join(records[at : at + rows]).ljust(longest, b"\n") for at in starts)
    return PartLayout(len(records), rows, longest), b"".join(pages)


def records_across(
    read: Callable[[int, int, int], bytes], parts: Sequence[PartLayout], start: int, stop: int
) -> list[bytes]:
    """The records in the slice `start:stop` of all parts. `read` takes a part's number and a byte range."""
    records, before = list[bytes](), 0
    for number, part in enumerate(parts):
        first, last = max(start - before, 0), min(stop - before, part.rows)
        if first < last:
            records += records_in(partial(read, number), part, first, last)
        before += part.rows
    return records


def records_in(read: Callable[[int, int], bytes], part: PartLayout, start: int, stop: int) -> list[bytes]:
    first, last = start // part.page_rows, (stop - 1) // part.page_rows
    data = read(first * part.page_bytes, (last + 1) * part.page_bytes)
    before = first * part.page_rows
    return [line for line in data.split(b"\n") if line][start - before : stop - before]
