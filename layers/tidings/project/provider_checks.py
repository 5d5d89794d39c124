"""Whether the providers that routes and types choose are deployed, and have India's registration ids."""

from collections.abc import Iterator

from tidings.catalog.catalog import Catalog, NotificationType, type_file
from tidings.channels import CHANNELS
from tidings.channels.sms import SmsTemplate
from tidings.domain.problems import Fault, likely_fix
from tidings.project.config import CONFIG_FILE, Config
from tidings.project.sms import SMS

INDIA, ENTITY, TEMPLATE = "IN", "india_entity_id", "india_template_id"


def choice_faults(config: Config, catalog: Catalog) -> Iterator[Fault]:
    for kind in map(catalog.type, catalog.type_names):
        yield from _providers(config, kind)
        yield from _senders(config, kind)
        yield from _registration(config, kind)


def choice_warnings(config: Config, catalog: Catalog) -> Iterator[str]:
    """Without the ids a text can still reach India, by an international route, so these are no faults."""
    registered = any(
        t.india_template_id for name in catalog.type_names for _, t in _texts(catalog.type(name))
    )
    if registered or INDIA in (*config.sms.routes, *(config.sms.allow_countries or ())):
        for name in _to_india(config, None):
            if config.providers[name]["kind"] == "aws_sms" and ENTITY not in config.providers[name]:
                yield f"{CONFIG_FILE}: providers.{name} sends to India, and has no {ENTITY}"


def _providers(config: Config, kind: NotificationType) -> Iterator[Fault]:
    for channel, names in kind.table.providers.items():
        if channel not in kind.channels:
            details = [f"{channel} is not in its channels"]
        elif CHANNELS[channel].routed_by_target or channel not in config.channels:
            details = [f"a type cannot choose its {channel} providers"]
        else:
            details = [why for name in names if (why := config.unusable(channel, name))]
        yield from (Fault(("providers", channel), detail, type_file(kind.name)) for detail in details)


def _senders(config: Config, kind: NotificationType) -> Iterator[Fault]:
    for language, template in _texts(kind):
        for name in template.sender if isinstance(template.sender, dict) else ():
            if name not in config.providers:
                detail = f"there is no [providers.{name}]; {likely_fix(name, config.channels.get(SMS, ()))}"
                yield Fault(("content", language, SMS, "from", name), detail, type_file(kind.name))


def _registration(config: Config, kind: NotificationType) -> Iterator[Fault]:
    through = _to_india(config, kind) if SMS in kind.channels else []
    if needing := next((name for name in through if ENTITY in config.providers[name]), None):
        for language in (language for language, template in _texts(kind) if not template.india_template_id):
            detail = f"is required, since {needing} has an {ENTITY}; each language is registered apart"
            yield Fault(("content", language, SMS, TEMPLATE), detail, type_file(kind.name))


def _to_india(config: Config, kind: NotificationType | None) -> list[str]:
    if config.sms.allow_countries is not None and INDIA not in config.sms.allow_countries:
        return []
    return config.providers_to(SMS, INDIA, kind.table.providers.get(SMS, ()) if kind else ())


def _texts(kind: NotificationType) -> list[tuple[str, SmsTemplate]]:
    return [(key[0], each) for key, each in kind.templates.items() if isinstance(each, SmsTemplate)]
