"""Checking a deployment for what usually goes wrong at first."""

import shlex
from collections import Counter
from dataclasses import asdict
from itertools import chain
from pathlib import Path

import typer

from tidings_cli import account
from tidings_cli.checks import senders
from tidings_cli.checks.findings import Status
from tidings_cli.checks.stack import STACK, StackChecks
from tidings_cli.commands.arguments import Folder, StageOption, checked_project
from tidings_cli.terminal import AsJson, say, say_json


def doctor(folder: Folder = Path(), as_json: AsJson = False, stage: StageOption = None) -> None:
    """Check the deployment with your AWS credentials, and say how to fix what is wrong. Changes nothing."""
    project = checked_project(folder, stage)
    account.require_session()
    stack_checks = StackChecks(project, shlex.quote(str(folder)), f" --stage {stage}" if stage else "")
    found = []
    for check in chain(stack_checks, senders.checks(project)):
        for finding in check.run():
            found.append((check, finding))
            if not as_json:
                subject = f" ({check.subject})" if check.subject else ""
                say(f"{finding.status:<10} {check.name}{subject}: {finding.detail}")
                if finding.fix:
                    say(f"{'':<10} fix: {finding.fix}")

    counts = Counter(finding.status for _, finding in found)
    # If the stack could not be read, almost nothing was checked, and that must not look like a pass.
    stack_unchecked = any(
        check.name == STACK and finding.status is Status.UNCHECKED for check, finding in found
    )
    failed = stack_unchecked or bool(counts[Status.BROKEN])
    if as_json:
        items = [{"check": check.name, "subject": check.subject, **asdict(each)} for check, each in found]
        say_json({"ok": not failed, "items": items})
    else:
        say("\n" + ", ".join(f"{status}: {counts[status]}" for status in Status))
    raise typer.Exit(int(failed))
