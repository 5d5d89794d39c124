"""Publishing a catalog, and judging requests by the current one."""

from collections.abc import Callable, Mapping
from typing import TypeVar

from tidings.catalog.catalog import Catalog
from tidings.deployment import Deployment
from tidings.domain.problems import Invalid
from tidings.project.provider_checks import choice_faults
from tidings.store.catalogs import Publication

T = TypeVar("T")


def publish(deployment: Deployment, files: Mapping[str, str]) -> Publication:
    from tidings.catalog.check import check  # with Jinja, which ingest never needs

    catalog = Catalog(files)
    check(catalog, deployment.config.deployed)
    if faults := list(choice_faults(deployment.config, catalog)):
        raise Invalid(*faults, code="invalid_catalog")
    return deployment.catalogs.publish(catalog.version, catalog.files)


def by_current_catalog(deployment: Deployment, judge: Callable[[Catalog], T]) -> T:
    """Nothing is refused on a cached catalog alone, so a new type works the moment it is pushed."""
    cached = deployment.catalog()
    try:
        return judge(cached)
    except Invalid:
        fresh = deployment.catalog(fresh=True)
        if fresh.version == cached.version:
            raise
    return judge(fresh)
