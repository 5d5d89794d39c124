"""Finding an import of users by its id."""

from tidings.domain.problems import NotFound
from tidings.domain.user_imports import UserImport
from tidings.store import user_imports


def existing_import(import_id: str) -> UserImport:
    if (job := user_imports.get(import_id)) is None:
        raise NotFound("unknown_import", "there is no such import; one is kept for 60 days")
    return job
