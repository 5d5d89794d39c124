"""`tidings.toml`: channels, providers and the deployment. It takes effect on deploy."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, PrivateAttr

from tidings.catalog.tables import ChannelName
from tidings.channels import CHANNELS
from tidings.domain import allow_list
from tidings.domain.json_values import Json
from tidings.domain.problems import Fault, Invalid, likely_fix
from tidings.project.deployment_table import Concurrency as Concurrency
from tidings.project.deployment_table import DeploymentTable as DeploymentTable
from tidings.project.deployment_table import ModuleFile as ModuleFile
from tidings.project.deployment_table import Origin as Origin
from tidings.project.deployment_table import StackName as StackName
from tidings.project.events import InboundRule, Outbound
from tidings.project.sms import ELSEWHERE, SMS, SmsTable
from tidings.project.stages import StageName, placed, staged
from tidings.providers import CAPTURE, KINDS, provider_class
from tidings.providers.base import Provider
from tidings.schema.faults import parsed
from tidings.schema.fields import Table, shaped
from tidings.schema.text_files import decode, parse_toml

CONFIG_FILE = "tidings.toml"
RECEIPTS_SECRET = "receipts"  # signs POST /v1/provider-events
_IN_APP = tuple(name for name, channel in CHANNELS.items() if channel.is_in_app)


ProviderName = Annotated[str, shaped(r"[A-Za-z][\w-]{0,39}", "up to 40 letters, digits, _ and -")]


def _without_in_app(channels: object) -> object:
    """Drops an entry such as `inbox = []`, which adds nothing: every deployment has that channel."""
    if not isinstance(channels, dict):
        return channels
    return {name: providers for name, providers in channels.items() if name not in _IN_APP or providers != []}


class Config(Table):
    allow_recipients: list[Annotated[str, AfterValidator(allow_list.pattern)]] | None = None
    channels: Annotated[
        dict[ChannelName, Annotated[list[str], Field(min_length=1)]], BeforeValidator(_without_in_app)
    ] = {}
    providers: dict[ProviderName, dict[str, Json]] = {}
    sms: SmsTable = SmsTable.model_construct()
    inbound: list[InboundRule] = []
    outbound: Outbound = Outbound.model_construct()
    deployment: DeploymentTable = DeploymentTable.model_construct()
    stages: dict[StageName, dict[str, Any]] = {}
    _stage: str | None = PrivateAttr(None)

    @property
    def stage(self) -> str | None:
        """The stage that it was read for."""
        return self._stage

    @property
    def deployed(self) -> list[str]:
        """The channels that have lanes."""
        return list(dict.fromkeys([*self.channels, *_IN_APP]))

    @property
    def used_providers(self) -> list[str]:
        return list(dict.fromkeys(name for names in self.channels.values() for name in names))

    def providers_to(self, channel: str, country: str | None, own: Sequence[str] = ()) -> list[str]:
        """In order of preference. `own` are those that a type asks for."""
        deployed = self.channels.get(channel, [])
        if CHANNELS[channel].routed_by_country:
            return self.sms.providers(deployed, country, own)
        return [name for name in own if name in deployed] or deployed

    def unusable(self, channel: str, name: str) -> str | None:
        """Why a route or a type cannot name this provider. One that a stage leaves out is passed over."""
        deployed = self.channels.get(channel, [])
        if name not in self.providers:
            return f"there is no [providers.{name}]; {likely_fix(name, deployed)}"
        replaced = channel in self.stages.get(self.stage or "", {}).get("channels", {})
        if name not in deployed and not replaced:
            return f"{name} is not deployed for {channel}; add it to {channel} under [channels]"
        return None

    def captures(self, name: str) -> bool:
        return self.providers.get(name, {}).get("kind") == CAPTURE

    def provider(self, name: str) -> Provider[Any, Any]:
        """A new instance. Only now is the vendor's module imported and its table checked."""
        made = self.provider_type(name)
        return made(name, parsed(made.settings_table, self.providers[name], ("providers", name), CONFIG_FILE))

    def provider_type(self, name: str) -> type[Provider[Any, Any]]:
        at, kind = ("providers", name), self.providers[name].get("kind")
        if not isinstance(kind, str) or kind not in KINDS:
            problem = "is required" if kind is None else "unknown kind"
            raise Invalid(Fault((*at, "kind"), f"{problem}; {likely_fix(str(kind), KINDS)}", CONFIG_FILE))
        return provider_class(kind)


def read_config(folder: Path, stage: str | None = None) -> Config:
    text = decode((folder / CONFIG_FILE).read_bytes(), CONFIG_FILE)
    written = parse_toml(text, CONFIG_FILE)
    base = parsed(Config, written, file=CONFIG_FILE)
    if stage is None:
        return base
    if (overrides := base.stages.get(stage)) is None:
        detail = f"there is no [stages.{stage}]; {likely_fix(stage, base.stages)}"
        raise Invalid(Fault((), detail, CONFIG_FILE))
    with placed(stage, overrides, CONFIG_FILE):
        if "stages" in overrides:
            raise Invalid(Fault(("stages",), "a stage has no stages of its own", CONFIG_FILE))
        config = parsed(Config, staged(written, stage, overrides, base.deployment.name), file=CONFIG_FILE)
    config._stage = stage
    return config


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
            elif serves.get(name, channel) != channel and not config.captures(name):
                yield Fault(at, f"{name} sends {serves[name]}, not {channel}", CONFIG_FILE)
    yield from (Fault(at, detail, CONFIG_FILE) for at, detail in config.sms.unknown_countries())
    for country, names in config.sms.routes.items():
        for why in filter(None, (config.unusable(SMS, name) for name in names)):
            yield Fault((SMS, "routes", country), why, CONFIG_FILE)
    overrides = config.stages.get(config.stage or "", {}).get("deployment", {})
    if config.stage and (domain := config.deployment.domain) and "name" not in overrides.get("domain", {}):
        # Its links would lead to another deployment.
        detail = f"would be {domain.name} too; give the stage a name of its own, or set domain = false"
        yield Fault(("deployment", "domain"), detail, CONFIG_FILE)
    for position, rule in enumerate(config.inbound):
        if rule.name in (earlier.name for earlier in config.inbound[:position]):
            detail = "another rule has this name, and the two would share their idempotency keys"
            yield Fault(("inbound", position, "name"), detail, CONFIG_FILE)
    for name in config.outbound.webhooks.keys() & {*config.providers, RECEIPTS_SECRET}:
        detail = f"the secret '{name}' is taken; rename the webhook"
        yield Fault(("outbound", "webhooks", name), detail, CONFIG_FILE)


def config_warnings(config: Config) -> Iterator[str]:
    for name in config.providers:
        if name not in config.used_providers and not config.stages:  # another stage may use it
            yield f"{CONFIG_FILE}: providers.{name} is in no list under [channels], so it sends nothing"
    allowed = config.sms.allow_countries
    for country in config.sms.routes.keys() - {*allowed, ELSEWHERE} if allowed is not None else ():
        yield f"{CONFIG_FILE}: sms.routes.{country} is never used, since it is not in allow_countries"
    for name, webhook in config.outbound.webhooks.items():
        if not (config.outbound.events if webhook.events is None else webhook.events):
            yield f"{CONFIG_FILE}: outbound.webhooks.{name} is told nothing; list the events that it wants"
