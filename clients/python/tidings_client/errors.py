"""The error that a call raises."""

from collections.abc import Sequence

from tidings_client.results import FieldError


class TidingsError(Exception):
    """Branch on `code`: the problem's, `unreachable`, or `unexpected_answer` if it was not from Tidings."""

    def __init__(
        self,
        detail: str,
        code: str,
        status: int | None = None,
        errors: Sequence[FieldError] = (),
        retry_after: float | None = None,
    ) -> None:
        super().__init__(detail, code)  # what unpickling passes back, as in a task queue
        self.detail = detail
        self.code = code
        self.status = status
        self.errors = list(errors)
        self.retry_after = retry_after
        self.idempotency_key: str | None = None  # repeat the call with this, and nothing is sent twice

    def __str__(self) -> str:
        return f"{self.detail} ({self.status or 'no answer'} {self.code})"
