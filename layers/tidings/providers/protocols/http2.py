"""HTTP/2 connections that are lent to one thread at a time.

httpx would share one connection, but it numbers streams and compresses headers without a lock.
"""

import select
import socket
import ssl
from collections import defaultdict, deque
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import Any

import httpx

from tidings.domain.outcomes import Outcome
from tidings.providers.base import KEEP_IDLE
from tidings.providers.http import post

# Without POLLRDHUP a close looks like any incoming data, so a connection with either is dropped.
_CLOSED = getattr(select, "POLLRDHUP", None)


class Http2Connections:
    def __init__(self, spoils: Callable[[httpx.Response], bool]) -> None:
        """`spoils` says whether an answer makes its connection unfit for another request."""
        self._spoils = spoils
        self._idle: defaultdict[str, deque[tuple[httpx.Client, socket.socket]]] = defaultdict(deque)

    def post(self, origin: str, path: str, within: float, **request: Any) -> httpx.Response | Outcome:
        client = self._borrow(origin)
        reply = post(client, origin + path, within, **request)
        if isinstance(reply, Outcome) or self._spoils(reply):
            client.close()
        else:
            self._idle[origin].append((client, reply.extensions["network_stream"].get_extra_info("socket")))
        return reply

    def close(self) -> None:
        for idle in list(self._idle.values()):
            while idle:
                idle.pop()[0].close()

    def _borrow(self, origin: str) -> httpx.Client:
        with suppress(IndexError):
            client, connection = self._idle[origin].pop()
            # httpx does not check for a close, and a request after one would be an unknown outcome.
            if not _hung_up(connection):
                return client
            client.close()
        limits = httpx.Limits(keepalive_expiry=KEEP_IDLE)
        return httpx.Client(
            http1=False, http2=True, verify=self._tls, limits=limits, headers={"User-Agent": "tidings"}
        )

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        return httpx.create_ssl_context()


def _hung_up(connection: socket.socket) -> bool:
    if connection.fileno() < 0:
        return True
    if _CLOSED is None:
        return bool(select.select([connection], [], [], 0)[0])
    watch = select.poll()
    watch.register(connection, _CLOSED)
    return bool(watch.poll(0))
