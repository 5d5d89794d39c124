"""Providers' secrets, in Secrets Manager. These commands use AWS credentials, not an API key."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from tidings.domain.problems import likely_fix
from tidings.project.folder import Project, load_project
from tidings.schema.text_files import decode
from tidings_cli import account
from tidings_cli.commands.arguments import FolderOption
from tidings_cli.terminal import AsJson, Failure, say, say_json, say_table

app = typer.Typer(help="Set and list providers' secrets.", no_args_is_help=True, rich_markup_mode=None)


def secrets_needed(project: Project) -> dict[str, str]:
    """What each secret holds, by the name of the provider that needs it."""
    used = (project.config.provider(name) for names in project.config.channels.values() for name in names)
    return {provider.name: provider.secret_holds or "" for provider in used if provider.needs_secret}


@app.command("set")
def set_secret(
    name: Annotated[str, typer.Argument(help="The provider's name in tidings.toml.")],
    file: Annotated[Path | None, typer.Option(help="Read it from this file.")] = None,
    folder: FolderOption = Path(),
) -> None:
    """Store a secret, read from a prompt, standard input or --file. Never from an argument."""
    project = load_project(folder)
    needed = secrets_needed(project)
    if name not in needed:
        raise Failure(f"no provider called '{name}' takes a secret; {likely_fix(name, needed)}")
    if file:
        value = decode(file.read_bytes(), str(file)).strip()
    elif sys.stdin.isatty():
        value = typer.prompt(f"{name}: {needed[name]}", hide_input=True).strip()
    else:
        value = decode(sys.stdin.buffer.read(), "standard input").strip()
    try:
        project.config.provider(name).check_secret(value)
    except ValueError as error:
        raise Failure(f"the secret for {name} {error}") from None
    account.deployed(project)[0].secrets.set(name, value)
    say(f"Stored the secret for {name}. Functions pick it up within 5 minutes.")


@app.command("list")
def list_secrets(folder: FolderOption = Path(), as_json: AsJson = False) -> None:
    """Show which secrets the providers need, and which are set."""
    project = load_project(folder)
    secrets = account.deployed(project)[0].secrets
    rows = [(name, secrets.get(name) is not None, holds) for name, holds in secrets_needed(project).items()]
    if as_json:
        say_json({"items": [{"name": name, "set": is_set, "holds": holds} for name, is_set, holds in rows]})
    else:
        say_table(("Name", "Set", "Holds"), ((name, "yes" if s else "no", holds) for name, s, holds in rows))
