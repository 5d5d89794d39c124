"""A deployment of the simulation's project, made once, and the world that each seed runs in."""

import json
import random
import sys
import traceback
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from unittest.mock import patch

import boto3
import botocore.session
from botocore.client import BaseClient
from botocore.exceptions import ReadTimeoutError

from tests.simulation import table
from tests.simulation.aws import THROTTLES, Aws
from tests.simulation.faults import Faults
from tests.simulation.lambdas import Lambdas
from tests.simulation.providers import Vendors
from tests.simulation.queues import Queues
from tests.simulation.scheduler import Scheduler
from tests.simulation.seams import under_control
from tests.support.receipts import SECRET
from tidings import clock, deployment
from tidings.catalog.catalog import Catalog
from tidings.deployment import Deployment, Resources
from tidings.domain.access import Scope
from tidings.features.operations import api_keys
from tidings.log import logger
from tidings.pipeline import catalogs
from tidings.project.config import RECEIPTS_SECRET
from tidings.project.folder import Project, load_project
from tidings.store import table as store
from tidings.topology import Topology, topology
from tidings_cli.sandbox import cloud
from tidings_cli.sandbox.isolation import isolate_from_aws

# Hourly digests fall due while the faults last.
START = clock.to_millis(datetime(2027, 3, 1, 9, 54, tzinfo=UTC))
_OPENING = START - 600_000
# What the product raises by design when AWS fails it.
_GIVING_UP = ("OutOfTime", "Unavailable")
_OVERTAKEN = ("already_expired", "unknown_user")


@dataclass
class Site:
    project: Project
    topology: Topology
    resources: Resources
    key: str = ""
    items: dict = field(default_factory=dict)  # what the table holds when a seed starts


@contextmanager
def site():
    isolate_from_aws()
    project, clients, create = (
        load_project(Path(__file__).with_name("project")),
        {},
        botocore.session.Session.create_client,
    )
    compiled = cache(lambda files: Catalog(dict(files)))

    def one_client(session, service_name, *more, **named):
        clients[service_name] = clients.get(service_name) or create(session, service_name, *more, **named)
        return clients[service_name]

    with ExitStack() as undo:
        undo.enter_context(cloud.in_process_aws())
        scheduler = Scheduler(_OPENING)
        with under_control(scheduler, "site"):
            resources = undo.enter_context(cloud.provisioned(topology(project.config), tidy_up=False))
            resources = replace(resources, url="https://shop.example", bucket=resources.stack)
            boto3.client("s3").create_bucket(Bucket=resources.bucket)
            first = Deployment(resources, project.config, project.folder)
            first.secrets.set(RECEIPTS_SECRET, SECRET)
            catalogs.publish(first, project.catalog.files)
            _, key = api_keys.issue(first, "admin", [Scope.ADMIN])
        # A new instance starts with empty caches, but need not make clients and compile templates again.
        for change in (
            (botocore.session.Session, "create_client", one_client),
            (store, "connect", lambda *_: None),
            (deployment, "Catalog", lambda files: compiled(tuple(files.items()))),
        ):
            undo.enter_context(patch.object(*change))
        yield Site(project, topology(project.config), resources, key, table.stored(resources.table))


class World:
    def __init__(self, site, seed, faulty_seconds, start=START):
        self.site = site
        self.seed = seed
        self.errors = []  # that no fault explains
        self.on_arrival = lambda call: None
        self.scheduler = Scheduler(start)
        chance = random.Random(f"{seed} faults")
        self.faults = Faults(self.scheduler, chance, faulty_seconds)
        parts, stack = (self.scheduler, self.faults, chance), site.resources.stack
        self._shards = chance.choice((1, 1, 2))
        self.table = table.Table(site.resources.table, site.items, *parts)
        self.lambdas = Lambdas(site.topology, *parts, self._new_instance, self._note_error)
        self.queues = Queues(site.topology, stack, *parts, self.lambdas.invoke)
        self.aws = Aws(*parts, self.table, self.queues)
        self.vendors = Vendors(site.project.config, *parts, lambda call: self.on_arrival(call))

    @classmethod
    def before_opening(cls, site):
        return cls(site, "opening", 0, _OPENING)

    def run(self, work):
        through_moto = BaseClient._make_api_call

        def call(client, operation, params):
            return self.aws.call(client, operation, params, through_moto)

        with (
            under_control(self.scheduler, self.seed),
            patch.object(BaseClient, "_make_api_call", call),
            patch.multiple(logger, info=self._log, warning=self._log, error=self._log, create=True),
        ):
            self.scheduler.spawn(work)
            self.scheduler.run()

    def request(self, method, path, body=None, headers=None, *, spared=False):
        text = body if isinstance(body, str) else "" if body is None else json.dumps(body)
        headers = {"Authorization": f"Bearer {self.site.key}", **(headers or {})}
        return self.lambdas.request(method, path, headers, text, spared)

    def _new_instance(self):
        project = self.site.project
        instance = Deployment(self.site.resources, project.config, project.folder, self._shards)
        instance.make_provider = self.vendors.providers.__getitem__
        instance.metrics.write = lambda line: None
        return instance

    def _log(self, message, extra=None):
        fields = {name: value for name, value in (extra or {}).items() if value and name != "stack"}
        self.scheduler.note(f"logs {message}: {' '.join(map(str, fields.values()))}")
        if "error" in fields and (error := sys.exception()):
            self._note_error(message, error)

    def _note_error(self, message, error):
        cause = getattr(error, "cause", None) or error
        code = (getattr(cause, "response", None) or {}).get("Error", {}).get("Code")
        injected = isinstance(cause, ReadTimeoutError) or code in (*THROTTLES.values(), "ThrottlingException")
        # A bundle is refused if its members expire or its user is erased just then. The next run ends them.
        overtaken = message == "task put off" and getattr(error, "code", "") in _OVERTAKEN
        if not (injected or overtaken) and type(error).__name__ not in _GIVING_UP:
            self.errors.append(f"{message}: {''.join(traceback.format_exception(error))}")
