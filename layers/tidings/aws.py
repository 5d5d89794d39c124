"""The one boto3 session of a process.

A second would load AWS's service files again, and slow a cold start.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import boto3

_LOCK = threading.RLock()


@contextmanager
def session() -> Iterator[boto3.session.Session]:
    """Locks the session while the caller makes clients. Threads may share a client, but not a session."""
    with _LOCK:
        yield _session()


@cache
def _session() -> boto3.session.Session:
    return boto3.Session()
