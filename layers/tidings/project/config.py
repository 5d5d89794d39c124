"""`tidings.toml`: channels, providers and the deployment. It takes effect on deploy."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from tidings.catalog.tables import ChannelName
from tidings.channels import CHANNELS
from tidings.domain.json_values import Json
from tidings.domain.problems import Fault, Invalid, likely_fix
from tidings.providers import KINDS, provider_class
from tidings.providers.base import Provider
from tidings.schema.faults import parsed
from tidings.schema.fields import Table
from tidings.schema.text_files import decode, parse_toml

CONFIG_FILE = "tidings.toml"


def _shaped(pattern: str, description: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(f"must be {description}")
        return text

    return AfterValidator(check)


ProviderName = Annotated[str, _shaped(r"[A-Za-z][\w-]{0,39}", "up to 40 letters, digits, _ and -")]
StackName = Annotated[str, _shaped(r"[A-Za-z][A-Za-z0-9-]{0,31}", "up to 32 letters, digits and -")]
ModuleFile = Annotated[str, _shaped(r"\w+\.py", "the name of a .py file beside tidings.toml")]


class Concurrency(Table):
    """The most batches that each lane of this priority works on at once."""

    normal: int = Field(20, ge=2, le=1000)
    bulk: int = Field(10, ge=2, le=1000)


class DeploymentTable(Table):
    name: StackName = "tidings"
    log_retention_days: Literal[1, 3, 5, 7, 14, 30, 60, 90, 180, 365] = 30
    concurrency: Concurrency = Concurrency.model_construct()
    retry_policy: ModuleFile | None = None


class Config(Table):
    reserved = ("inbound", "outbound", "stages", "allow_recipients")

    channels: dict[ChannelName, Annotated[list[str], Field(min_length=1)]] = Field(min_length=1)
    providers: dict[ProviderName, dict[str, Json]] = {}
    deployment: DeploymentTable = DeploymentTable.model_construct()

    def provider(self, name: str) -> Provider[Any, Any]:
        """A new instance. Only now is the vendor's module imported and its table checked."""
        at, table = ("providers", name), self.providers[name]
        kind = table.get("kind")
        if not isinstance(kind, str) or kind not in KINDS:
            problem = "is required" if kind is None else "unknown kind"
            raise Invalid(Fault((*at, "kind"), f"{problem}; {likely_fix(str(kind), KINDS)}", CONFIG_FILE))
        made = provider_class(kind)
        return made(name, parsed(made.settings_table, table, at, CONFIG_FILE))


def read_config(folder: Path) -> Config:
    text = decode((folder / CONFIG_FILE).read_bytes(), CONFIG_FILE)
    return parsed(Config, parse_toml(text, CONFIG_FILE), file=CONFIG_FILE)


def config_faults(config: Config) -> Iterator[Fault]:
    serves = {}
    for name in config.providers:
        try:
            serves[name] = config.provider(name).channel
        except Invalid as invalid:
            yield from invalid.faults
    for channel, names in config.channels.items():
        at = ("channels", channel)
        for name in names:
            if name not in config.providers:
                fix = likely_fix(name, config.providers)
                yield Fault(at, f"there is no [providers.{name}]; {fix}", CONFIG_FILE)
            elif serves.get(name, channel) != channel:
                yield Fault(at, f"{name} sends {serves[name]}, not {channel}", CONFIG_FILE)


def config_warnings(config: Config) -> Iterator[str]:
    for name in config.providers:
        if not any(name in names for names in config.channels.values()):
            yield f"{CONFIG_FILE}: providers.{name} is in no list under [channels], so it sends nothing"
    for channel, names in config.channels.items():
        if len(names) > 1 and not CHANNELS[channel].routed_by_target:
            yield f"{CONFIG_FILE}: channels.{channel}: only {names[0]} is used; there is no failover"
