"""An import of users in the table: its item, its shares, and the leases that all imports compete for."""

import json
from collections.abc import Callable
from dataclasses import asdict
from datetime import datetime

from tidings import clock
from tidings.domain.audiences import Audience
from tidings.domain.json_values import compact
from tidings.domain.user_imports import Share, Stage, UserImport
from tidings.store import audiences
from tidings.store.documents import DocumentItem, Documents
from tidings.store.objects import SCRATCH
from tidings.store.table import Item

_PREFIX, _SHARE = "IMPORT#", "SHARE#"
_DOCUMENTS = Documents[Audience](
    audiences.to_json, lambda fields: audiences.from_json(fields, UserImport), audiences.set_expiry
)
_LEASES = Documents[datetime](clock.to_millis, clock.from_millis)


def get(import_id: str) -> UserImport | None:
    found = _DOCUMENTS.read(_PREFIX + import_id).value
    return found if isinstance(found, UserImport) else None


def change(import_id: str, change: audiences.Change) -> Audience | None:
    return _DOCUMENTS.change(_PREFIX + import_id, change).value


def part_key(job: Audience, number: int) -> str:
    return f"{SCRATCH}{job.id}/part-{number}"


def shares(job: UserImport) -> list[Share]:
    found = [Share()] * job.shares
    for row in DocumentItem.query(_PREFIX + job.id, Item.sk.startswith(_SHARE), consistent_read=True):
        fields = json.loads(row.body)
        found[int(row.sk.removeprefix(_SHARE))] = Share(**{**fields, "stage": Stage(fields["stage"])})
    return found


def save_share(job: UserImport, number: int, share: Share) -> None:
    """The write needs no condition, because only the task that runs a share saves it."""
    item = DocumentItem(_PREFIX + job.id, f"{_SHARE}{number}", stamp="-", body=compact(asdict(share)))
    audiences.set_expiry(item, job)
    item.save()


def change_lease(number: int, change: Callable[[datetime | None], datetime]) -> None:
    """Change the time until which share `number` is reserved for one import."""
    _LEASES.change(f"{_PREFIX}TURNS", change, str(number))
