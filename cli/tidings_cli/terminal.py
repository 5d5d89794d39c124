"""Printing: tables for people, JSON for scripts. Users' text is never read as markup or control codes."""

import json
import re
import sys
from collections.abc import Iterable, Sequence
from importlib.util import find_spec
from typing import Annotated

import typer
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn
from rich.table import Table
from rich.text import Text

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")]

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")


class Failure(Exception):
    """Ends the command. Each argument is one line for the user."""


def require(extra: str, *modules: str) -> None:
    if any(find_spec(module) is None for module in modules):
        raise Failure(
            f"this needs the '{extra}' extra; in the Tidings checkout, run: pip install '.[{extra}]'"
        )


def say(text: str = "") -> None:
    print(_escape_controls(text), flush=True)


def warn(text: str) -> None:
    print(f"warning: {_escape_controls(text)}", file=sys.stderr, flush=True)


def complain(text: str) -> None:
    print("error: " + _escape_controls(" ".join(text.splitlines())), file=sys.stderr, flush=True)


def say_json(value: object) -> None:
    print(json.dumps(value, indent=2))


def say_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(box=None, pad_edge=False)
    for column in columns:
        table.add_column(column, overflow="fold")
    for row in rows:
        table.add_row(*(Text(_escape_controls("" if cell is None else str(cell))) for cell in row))
    # In a pipe nothing is folded, so that an id can be found with grep.
    Console(width=None if sys.stdout.isatty() else 1000).print(table)


def progress_bar() -> Progress:
    console = Console(stderr=True)
    return Progress(
        TextColumn("{task.description}"),
        BarColumn(),
        TaskProgressColumn(),
        TimeRemainingColumn(),
        console=console,
        transient=True,
        disable=not console.is_terminal,
        speed_estimate_period=600,  # an import may report only once a minute
    )


def _escape_controls(text: str) -> str:
    return _CONTROL.sub(lambda match: f"\\x{ord(match[0]):02x}", text)
