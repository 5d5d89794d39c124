"""The secrets that a project's providers, webhooks and receipts take."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from tidings.project.config import RECEIPTS_SECRET, Config
from tidings.providers.protocols import standard_webhooks

_SIGNING = "a signing secret, whsec_ and base64"


@dataclass(frozen=True)
class Secret:
    holds: str
    check: Callable[[str], object]  # raises ValueError
    required: bool = True
    ours: bool = False  # we make it up, and give it to the other side


def secrets_of(config: Config, providers: Iterable[str] | None = None) -> dict[str, Secret]:
    names = config.used_providers if providers is None else providers
    made = [config.provider(name) for name in names if name in config.providers]
    return {
        RECEIPTS_SECRET: Secret(_SIGNING, standard_webhooks.check_secret, required=False, ours=True),
        **{p.name: Secret(p.secret_holds or "", p.check_secret) for p in made if p.needs_secret},
        **dict.fromkeys(
            config.outbound.webhooks, Secret(_SIGNING, standard_webhooks.check_secret, ours=True)
        ),
    }
