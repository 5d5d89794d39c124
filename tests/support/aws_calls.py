"""Seeing the calls that handlers make to AWS, and making them fail as AWS can."""

import threading
from dataclasses import dataclass

from botocore.client import BaseClient
from botocore.exceptions import ClientError


class Crash(SystemExit):
    """The process dies: no `except Exception` sees it."""


@dataclass
class _Fault:
    operation: str
    skip: int
    times: float
    after: bool
    crash: bool
    matching: str
    fired: int = 0


class AwsCalls:
    def __init__(self, monkeypatch):
        self.calls = []
        self._faults = []
        self._lock = threading.Lock()
        self.alter = lambda operation, params, real: real(params)
        original = BaseClient._make_api_call

        def call(client, operation, params):
            self.calls.append((operation, params))
            fault = self._due(operation, params)
            if fault is None or fault.after:
                reply = self.alter(operation, params, lambda given: original(client, operation, given))
            if fault is None:
                return reply
            if fault.crash:
                raise Crash
            raise ClientError({"Error": {"Code": "InternalServerError", "Message": "injected"}}, operation)

        monkeypatch.setattr(BaseClient, "_make_api_call", call)

    def fail(self, operation, *, skip=0, times=1, after=False, crash=False, matching=""):
        """With `after`, the call takes effect and the failure comes afterwards."""
        self._faults.append(_Fault(operation, skip, times, after, crash, matching))
        return self._faults[-1]

    def heal(self):
        self._faults.clear()

    def named(self, *operations):
        return [params for operation, params in self.calls if operation in operations]

    def _due(self, operation, params):
        with self._lock:
            for fault in self._faults:
                if fault.operation == operation and fault.matching in str(params):
                    fault.skip -= 1
                    if fault.skip < 0 and fault.fired < fault.times:
                        fault.fired += 1
                        return fault
        return None
