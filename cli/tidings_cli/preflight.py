"""The checks that `tidings deploy` makes first, for faults that CloudFormation would find late or never."""

from collections.abc import Sequence
from contextlib import suppress

import boto3
from botocore.exceptions import ClientError

from tidings.domain.problems import Invalid
from tidings.project.config import Config, read_config
from tidings.project.folder import Project
from tidings.topology import topology
from tidings_cdk.context import RESERVE_URGENT, reservation_in
from tidings_cdk.outputs import DUE_SHARDS, WARM_THROUGHPUT, warmth
from tidings_cli import account
from tidings_cli.account import Home
from tidings_cli.terminal import Failure, warn

_KEPT_BY_AWS = 100
_FOR_THE_API = 50  # concurrency left for the API and the tick
OWN_BUS = "give each stage a [deployment] event_bus of its own"
RAISE_QUOTA = "Lambda's `Concurrent executions` in Service Quotas"


def cleared(project: Project, context: Sequence[str]) -> list[str]:
    """Returns the CDK context to deploy with. Raises if the account cannot take the project as it is."""
    settings, home = project.config.deployment, _find_home(project)
    if home and home.shared:
        raise Failure(
            f"'{home.name}' is a construct in the stack '{home.stack}'; deploy that with your own "
            "CDK app, and then run this with --no-stack"
        )
    before = int(home.values.get(DUE_SHARDS, 0)) if home else 0
    if settings.due_shards < before:
        raise Failure(
            f"[deployment] due_shards is {before} in the stack, and may only grow: "
            f"what waits in the rest would be lost. It would be {settings.due_shards}; "
            f"set due_shards = {before}"
        )
    if settings.domain:
        settings.domain.check_region(account.region())
    for stack in on_the_same_bus(project):
        warn(f"{shared_bus(project, stack)}; {OWN_BUS}")
    if home:
        _check_warm_throughput(project.config, home)
    return [*_reservation_context(project.config, home, context), *context]


def on_the_same_bus(project: Project) -> list[str]:
    """Returns the stacks of the project's other stages that are in this account and use the same bus."""
    ours, found = project.config.deployment, list[str]()
    for stage in (None, *project.config.stages):
        with suppress(Invalid, ClientError):  # another stage's faults or permissions do not stop this one
            theirs = read_config(project.folder, stage).deployment
            if (
                theirs.name != ours.name
                and theirs.event_bus == ours.event_bus
                and account.find_stack(theirs.name)
            ):
                found.append(theirs.name)
    return found


def shared_bus(project: Project, stack: str) -> str:
    bus = project.config.deployment.event_bus
    return f"the stack '{stack}' listens on the bus '{bus}' too, so both send what an event asks for"


def room_needed(config: Config) -> int:
    """Returns the unreserved concurrency at which full lanes still leave some for the API."""
    triggers = (function.trigger for function in topology(config).functions if function.trigger)
    return sum(trigger.max_concurrency or 0 for trigger in triggers) + _FOR_THE_API


def _find_home(project: Project) -> Home | None:
    try:
        return account.home_of(project)
    except ClientError as error:
        # Credentials may be allowed to read their own stack, but not to list the others.
        if account.is_denial(error) and account.find_stack(project.config.deployment.name) is None:
            return None
        raise


def _check_warm_throughput(config: Config, home: Home) -> None:
    """Raises if the project asks for less warm throughput than the table has.

    DynamoDB raises the value with use, and refuses a request to lower it.
    """
    warm, outputs = config.deployment.warm_throughput, home.outputs
    if warm is None or outputs is None or warmth(warm) == home.values.get(WARM_THROUGHPUT):
        return
    table = boto3.client("dynamodb").describe_table(TableName=outputs.resources.table)["Table"]
    live = [table.get("WarmThroughput", {})]
    indexes = [index.get("WarmThroughput", {}) for index in table.get("GlobalSecondaryIndexes", [])]
    reads = max(warm.reads, *(each.get("ReadUnitsPerSecond", 0) for each in (*live, *indexes)))
    writes = max(warm.writes, *(each.get("WriteUnitsPerSecond", 0) for each in (*live, *indexes)))
    if (reads, writes) != (warm.reads, warm.writes):
        raise Failure(
            f"the table or an index is already warmer than {warmth(warm)}, which cannot be undone; set "
            f"[deployment] warm_throughput = {{ reads = {reads}, writes = {writes} }}, or false"
        )


def _reservation_context(config: Config, home: Home | None, context: Sequence[str]) -> list[str]:
    """Returns the context that reserves concurrency for urgent functions, if this command must choose it.

    A reservation that the user asked for must fit the quota. If they asked for none, one is made where the
    quota allows, with a warning where it does not.
    """
    settings, urgent = config.deployment, len(topology(config).urgent_functions)
    given = reservation_in(dict(pair.partition("=")[::2] for pair in context).get(RESERVE_URGENT))
    reserve, provisioned = settings.reserve_urgent if given is None else given, settings.provisioned
    if reserve == 0 and not (provisioned.urgent or provisioned.ingest):
        return []
    outputs = home.outputs if home else None
    free = account.unreserved_concurrency() + (outputs.reserved_urgent if outputs else 0)
    chosen = []
    if reserve is None and provisioned.urgent <= account.URGENT_RESERVATION:
        if free >= (needed := account.quota_needed(urgent) + provisioned.ingest):
            reserve, chosen = account.URGENT_RESERVATION, [f"{RESERVE_URGENT}={account.URGENT_RESERVATION}"]
        else:
            warn(
                f"this account has {free} unreserved Lambda concurrency, so none is reserved for urgent "
                f"notifications and other work can delay them; raise the quota to {needed} and deploy again"
            )

    per_function = reserve or provisioned.urgent  # provisioned concurrency is part of a reservation
    if not (taken := urgent * per_function + provisioned.ingest):
        return chosen
    if (shortfall := taken + _KEPT_BY_AWS - free) > 0:
        raise Failure(
            f"this deployment needs {taken + _KEPT_BY_AWS} of Lambda's concurrency ({per_function} for each "
            f"of {urgent} urgent functions, {provisioned.ingest} for ingest, and {_KEPT_BY_AWS} that AWS "
            f"keeps unreserved), and this account has {free} for it; raise {RAISE_QUOTA} by {shortfall} or "
            "more, or lower [deployment] reserve_urgent and provisioned"
        )
    if (shortfall := room_needed(config) - (free - taken)) > 0:
        warn(
            f"only {free - taken} of Lambda's concurrency stays unreserved, so busy lanes can crowd out "
            f"the API; raise {RAISE_QUOTA} by {shortfall}, or lower [deployment] concurrency"
        )
    return chosen
