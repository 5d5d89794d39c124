"""`tidings cost`: a month's AWS bill, worked out with no account."""

from pathlib import Path
from typing import Annotated

import typer

from tidings.project.config import CONFIG_FILE
from tidings.project.folder import load_project
from tidings_cli.commands.arguments import STARTER, StageOption
from tidings_cli.costs import assumptions
from tidings_cli.costs.bill import Bill, bill
from tidings_cli.costs.usage import FULL_BATCH
from tidings_cli.terminal import AsJson, say, say_json, say_table

_NOTES = (
    "Providers' own charges, such as SES's or Twilio's, are not included.",
    "Each notification is one email to a stored user, in a record under 1 KB, with SES's two receipts.",
    "Calls and sizes were counted on an emulator. Lambda's durations and idle polling are assumed.",
    "Prices are us-east-1's in US dollars, with no free tier. Storage and logs are at their full retention.",
)


def cost(
    per_day: Annotated[
        int, typer.Option("--per-day", min=0, max=10**12, metavar="N", help="Notifications a day.")
    ],
    folder: Annotated[
        Path | None, typer.Argument(metavar="[DIR]", help="The project's folder. Without one, the starter.")
    ] = None,
    by_campaign: Annotated[
        bool, typer.Option("--campaigns", help="They come from campaigns, not from single requests.")
    ] = False,
    as_json: AsJson = False,
    stage: StageOption = None,
) -> None:
    """Estimate the monthly AWS bill, by service."""
    folder = folder or (Path() if stage or Path(CONFIG_FILE).exists() else STARTER)
    config, a_month = load_project(folder, stage).config, per_day * assumptions.DAYS
    full, unbatched = (bill(config, a_month, by_campaign=by_campaign, batch=size) for size in (FULL_BATCH, 1))
    if as_json:
        return say_json(
            {
                "perDay": per_day,
                "perMonth": a_month,
                "project": None if folder == STARTER else str(folder),
                "currency": "USD",
                "services": {name: _amounts(full, name) for name in full.by_service},
                "total": round(full.total, 2),
                "totalInBatchesOfOne": round(unbatched.total, 2),
                "notes": _NOTES,
            }
        )
    whose = "the starter project" if folder == STARTER else f"the stack {config.deployment.name}"
    source = "campaigns" if by_campaign else "single requests"
    say(f"A month of {whose}: {a_month:,} notifications from {source}, in full batches\n")
    rows = {name: _amounts(full, name).values() for name in full.by_service}
    sums = [*(sum(part.values()) for part in full.parts.values()), full.total]
    say_table(
        ["Service", *map(str.capitalize, full.parts), "Total"],
        ([name, *(f"${each:,.2f}" for each in row)] for name, row in [*rows.items(), ("Total", sums)]),
    )
    say(f"\nA quiet lane's batches are not full. With one message in each, it is ${unbatched.total:,.2f}.")
    return say("\n".join(_NOTES))


def _amounts(month: Bill, service: str) -> dict[str, float]:
    parts = {name: part.get(service, 0.0) for name, part in month.parts.items()}
    return {name: round(each, 2) for name, each in {**parts, "total": sum(parts.values())}.items()}
