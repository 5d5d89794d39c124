"""Listing, replaying and dismissing dead letters."""

import uuid
from typing import Annotated

import typer

from tidings_cli import remote
from tidings_cli.terminal import AsJson, Failure, say, say_json, say_table

app = typer.Typer(help="List, replay and dismiss dead letters.", rich_markup_mode=None)

Channel = Annotated[str | None, typer.Option(help="Only this channel.")]
TypeName = Annotated[str | None, typer.Option("--type", help="Only this type.")]
NotificationId = Annotated[str | None, typer.Argument(metavar="[ID]", help="Only this notification.")]
CampaignId = Annotated[
    str | None, typer.Option("--campaign", help="Only this campaign, with its rejected ones.")
]
Every = Annotated[bool, typer.Option("--all", help="Every dead letter.")]


@app.callback(invoke_without_command=True)
def by_default(
    context: typer.Context, channel: Channel = None, type_name: TypeName = None, as_json: AsJson = False
) -> None:
    if context.invoked_subcommand is None:
        list_dead_letters(channel, type_name, as_json)
    elif channel or type_name or as_json:  # ignoring a filter would replay more than was asked
        raise Failure(f"put the options after `{context.invoked_subcommand}`")


@app.command("list")
def list_dead_letters(channel: Channel = None, type_name: TypeName = None, as_json: AsJson = False) -> None:
    """List the dead letters, oldest first."""
    items = list(remote.every_item("/v1/dead-letters", {"channel": channel, "type": type_name}))
    if as_json:
        return say_json({"items": items})
    if not items:
        return say("There are no dead letters.")
    fields = ("failedAt", "notificationId", "channel", "type", "reason", "detail")
    rows = ([*(item[field] for field in fields), "yes" if item["replayable"] else "no"] for item in items)
    return say_table(("Failed", "Id", "Channel", "Type", "Reason", "Detail", "Replayable"), rows)


@app.command()
def replay(
    notification_id: NotificationId = None,
    channel: Channel = None,
    type_name: TypeName = None,
    as_json: AsJson = False,
    campaign_id: CampaignId = None,
) -> None:
    """Send dead letters again: all, or those that match."""
    _start_action("replay", notification_id, channel, type_name, as_json, campaign_id)


@app.command()
def dismiss(
    notification_id: NotificationId = None,
    channel: Channel = None,
    type_name: TypeName = None,
    every: Every = False,
    as_json: AsJson = False,
) -> None:
    """Take dead letters off the list, unsent. This cannot be undone."""
    if not (notification_id or channel or type_name or every):
        raise Failure("say which: give an id, --channel, --type or --all")
    _start_action("dismiss", notification_id, channel, type_name, as_json)


def _start_action(
    action: str,
    notification_id: str | None,
    channel: str | None,
    type_name: str | None,
    as_json: bool,
    campaign_id: str | None = None,
) -> None:
    body = {
        "notificationId": notification_id,
        "channel": channel,
        "type": type_name,
        "campaignId": campaign_id,
    }
    answer = remote.call("POST", f"/v1/dead-letters/{action}", body, key=str(uuid.uuid4()))
    if as_json:
        say_json(answer)
    else:
        say("Started. `tidings dead-letters` shows what is left.")
