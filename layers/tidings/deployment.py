"""One deployment as a running function sees it: its stores, providers and settings."""

import os
import threading
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import boto3
from botocore.config import Config as ClientConfig

from tidings.catalog.catalog import Catalog
from tidings.domain.users import Target
from tidings.project.config import Config, read_config
from tidings.project.retry_policy import load_retry_policy
from tidings.providers.base import Provider
from tidings.store import table
from tidings.store.catalogs import Catalogs
from tidings.store.keys import Keys
from tidings.store.notifications import Notifications
from tidings.store.queues import Queues
from tidings.store.secrets import Secrets

# Where the stack puts tidings.toml among a function's code. The environment holds only 4 KB.
BUNDLED_PROJECT = "tidings_project"

_CLIENTS = ClientConfig(
    connect_timeout=1,
    read_timeout=3,
    retries={"mode": "standard", "total_max_attempts": 3},
    max_pool_connections=50,
)


@dataclass(frozen=True)
class Resources:
    """The names of what the stack made. Functions get them from `TIDINGS_<FIELD>`."""

    stack: str
    table: str
    queue_prefix: str  # a queue's URL is this and its name in the topology
    root_key: str

    def as_environment(self) -> dict[str, str]:
        return {f"TIDINGS_{name.upper()}": value for name, value in asdict(self).items()}

    @classmethod
    def from_environment(cls, environment: Mapping[str, str]) -> "Resources":
        return cls(**{name: environment[f"TIDINGS_{name.upper()}"] for name in cls.__dataclass_fields__})


class Deployment:
    """Lives as long as the process, so that clients and caches outlast an invocation."""

    def __init__(self, resources: Resources, config: Config, folder: Path) -> None:
        session = boto3.Session()
        table.connect(resources.table, session.region_name)
        self.config = config
        self.retry_policy = load_retry_policy(config, folder)
        self.notifications = Notifications()
        self.keys = Keys()
        self.catalogs = Catalogs(Catalog)
        self.queues = Queues(session.client("sqs", config=_CLIENTS), resources.queue_prefix)
        secrets_client = session.client("secretsmanager", config=_CLIENTS)
        self.secrets = Secrets(secrets_client, resources.stack, resources.root_key)
        self.make_provider: Callable[[str], Provider[Any, Any]] = config.provider
        self._providers: dict[str, Provider[Any, Any]] = {}
        self._lock = threading.Lock()

    def provider_for(self, channel: str, target: Target) -> Provider[Any, Any] | None:
        """The first provider in the channel's list that can reach this target."""
        with self._lock:
            for name in self.config.channels.get(channel, ()):
                if name not in self._providers:
                    self._providers[name] = self.make_provider(name)
                if self._providers[name].serves(target):
                    return self._providers[name]
        return None

    def catalog(self, *, fresh: bool = False) -> Catalog:
        """The current catalog, at most seconds old. Empty until one is published."""
        current = self.catalogs.current(fresh=fresh)
        return self.pinned_catalog(current.version) if current else Catalog({})

    def pinned_catalog(self, version: str) -> Catalog:
        if (catalog := self.catalogs.version(version)) is None:
            raise LookupError(f"catalog {version} is missing from the table")
        return catalog


_current: Deployment | None = None


def current() -> Deployment:
    global _current
    if _current is None:
        folder = Path(os.environ["LAMBDA_TASK_ROOT"], BUNDLED_PROJECT)
        _current = Deployment(Resources.from_environment(os.environ), read_config(folder), folder)
    return _current


def install(deployment: Deployment | None) -> None:
    """For hosts other than Lambda, such as the sandbox."""
    global _current
    _current = deployment
