"""Imports of users, with their devices, preferences and suppressions."""

import hashlib
from contextlib import suppress
from datetime import datetime
from typing import Literal

from pydantic import Field

from tidings.domain.access import Scope
from tidings.domain.audiences import AudienceStatus
from tidings.domain.json_values import JsonObject
from tidings.domain.problems import Fault, Invalid, Problem
from tidings.features.imports import audiences
from tidings.features.imports import users as user_imports
from tidings.features.imports.files.encodings import Unreadable
from tidings.features.imports.files.lines import File
from tidings.features.imports.files.user_rows import is_json_lines
from tidings.features.imports.lookup import existing_import
from tidings.schema.bodies import Body, parse_json
from tidings.schema.faults import parsed
from tidings_functions.api.audiences import MAX_INLINE, RowError, refuse_form, row_errors
from tidings_functions.http.models import IdempotencyKey, InPath, View
from tidings_functions.http.routing import CALL, RAW, Routes, idempotency_key

routes = Routes()

_LONGEST_ASKING = 1000


class UploadBody(Body):
    upload: Literal[True]


class ImportCreated(View):
    import_id: str
    upload_url: str | None = Field(description="PUT the file here within an hour, without the API key")


class ImportCounts(View):
    users: int = Field(description="Those who are now here, whether or not they were before")
    devices: int = Field(description="Theirs in the file")
    suppressions: int
    kept: int = Field(description="Users with a stored value or opt-out that was kept over the file's")
    erased: int = Field(description="Users left out because they were erased")


class ImportView(View):
    import_id: str
    status: AudienceStatus
    percent: int
    size: int = Field(description="The users, and the lines without one, once the file is read")
    duplicates: int = Field(description="Further lines of the same user; they are applied too")
    invalid: int
    errors: list[RowError] = Field(description="The first 100")
    reason: str | None = Field(description="Why it failed")
    counts: ImportCounts = Field(description="Of what has been written so far")
    created_at: datetime
    kept_until: datetime


@routes.on("POST /v1/imports", [Scope.USERS], status=202, raw_limit=MAX_INLINE)
def create_import(key: IdempotencyKey = None) -> ImportCreated:
    """Import users

    The body is a JSON Lines or CSV file of up to 4 MB. For a bigger file, send `{"upload": true}` and PUT
    the file to the `uploadUrl` of the answer.
    """
    call = CALL.get()
    asked, file = _asked(RAW.get().body)
    job, is_repeat = user_imports.create(call.deployment, call.key.sender, idempotency_key(key), asked, file)
    call.replayed(is_repeat)
    url = audiences.upload_url(call.deployment, job) if file is None else None
    return ImportCreated(import_id=job.id, upload_url=url)


@routes.on("GET /v1/imports/<id>", [Scope.USERS, Scope.READ])
def get_import(id: InPath) -> ImportView:
    """How an import of users stands"""
    job = existing_import(id)
    if job.status is AudienceStatus.UPLOADING:  # whoever asks has probably just uploaded the file
        user_imports.wake(CALL.get().deployment, job)
    percent, counts = user_imports.progress(job)
    return ImportView(
        import_id=job.id,
        status=job.status,
        percent=percent,
        size=job.size,
        duplicates=job.duplicates,
        invalid=job.invalid,
        errors=row_errors(job),
        reason=job.reason,
        counts=ImportCounts(**counts),
        created_at=job.created_at,
        kept_until=job.kept_until,
    )


def _asked(body: bytes) -> tuple[JsonObject, bytes | None]:
    """Told by the content, since curl calls whatever it sends a form."""
    value = None
    if len(body) <= _LONGEST_ASKING:
        with suppress(Problem):
            value = parse_json(body, "the body")
    if isinstance(value, dict) and ("upload" in value or not value):
        return parsed(UploadBody, value).model_dump(), None
    refuse_form(body, "invalid_file")
    try:
        is_json_lines(File.of(body))
    except Unreadable as error:
        raise Invalid(Fault((), str(error)), code="invalid_file") from None
    return {"file": hashlib.sha256(body).hexdigest()}, body
