"""The sandbox's stand-in for an API Gateway WebSocket API, on loopback only."""

import base64
import logging
import socket
import struct
import threading
import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from websockets.exceptions import ConnectionClosed
from websockets.http11 import Request, Response
from websockets.sync.server import ServerConnection, serve

_GATEWAY_LIMIT = 128 * 1024
_TIMEOUT_SECONDS = 2

_log = logging.getLogger(__name__)
# The library's own log lines quote the request's URL, which holds a token.
_silent_logger = logging.Logger("websockets", logging.CRITICAL)


@dataclass(frozen=True)
class _Client:
    connection: ServerConnection
    handshake_done: threading.Event = field(default_factory=threading.Event)


class Sockets:
    """A WebSocket server that calls `invoke` as clients connect and disconnect.

    Each call is made on the connection's own thread, and none after `close` has returned.
    """

    def __init__(self, invoke: Callable[[dict[str, Any]], dict[str, Any]]) -> None:
        self._invoke = invoke
        self._clients: dict[str, _Client] = {}
        self._closed = False
        self._server = serve(
            self._listen,
            "127.0.0.1",
            0,
            process_response=self._admit,
            compression=None,
            ping_interval=None,
            open_timeout=_TIMEOUT_SECONDS,
            close_timeout=_TIMEOUT_SECONDS,
            max_size=_GATEWAY_LIMIT,
            logger=_silent_logger,
        )
        self.url = f"ws://127.0.0.1:{self._server.socket.getsockname()[1]}"
        self._thread = threading.Thread(target=self._server.serve_forever, daemon=True)
        self._thread.start()

    def post(self, connection_id: str, data: bytes) -> bool:
        """Sends data.

        Returns False if the connection is gone or, as on AWS, its $connect has not returned.
        """
        if connection := self._open_connection(connection_id):
            try:
                connection.send(data.decode(errors="replace"))
            except ConnectionClosed:
                return False
        return connection is not None

    def disconnect(self, connection_id: str) -> None:
        if connection := self._open_connection(connection_id):
            connection.close()

    def close(self) -> None:
        self._closed = True
        for client in list(self._clients.values()):
            _abort(client.connection)
        self._server.shutdown()
        self._thread.join()

    def _open_connection(self, connection_id: str) -> ServerConnection | None:
        client = self._clients.get(connection_id)
        if client and client.handshake_done.wait(_TIMEOUT_SECONDS):
            return client.connection
        self._clients.pop(connection_id, None)
        return None

    def _admit(self, connection: ServerConnection, request: Request, response: Response) -> Response | None:
        if response.status_code != 101:
            return None
        query = dict(parse_qsl(urlsplit(request.path).query, keep_blank_values=True))
        given = {"queryStringParameters": query} if query else {}
        status = self._route("connect", connection, headers=dict(request.headers.raw_items()), **given)
        if not 200 <= status < 300:
            return connection.respond(status, "")
        # A tab that has stopped reading must not hold up the function that posts to it.
        timeout = struct.pack("ll", _TIMEOUT_SECONDS, 0)
        connection.socket.setsockopt(socket.SOL_SOCKET, socket.SO_SNDTIMEO, timeout)
        self._clients[_id_of(connection)] = _Client(connection)
        return None

    def _listen(self, connection: ServerConnection) -> None:
        if client := self._clients.get(_id_of(connection)):
            client.handshake_done.set()
            with suppress(ConnectionClosed):
                for _ in connection:
                    pass
        self._clients.pop(_id_of(connection), None)
        self._route("disconnect", connection, headers={})

    def _route(self, name: str, connection: ServerConnection, **fields: dict[str, str]) -> int:
        if self._closed:
            return 503
        context = {
            "routeKey": f"${name}",
            "eventType": name.upper(),
            "connectionId": _id_of(connection),
            "requestId": str(uuid.uuid4()),
            "stage": "live",
            "identity": {"sourceIp": "127.0.0.1"},
        }
        try:
            reply = self._invoke({"requestContext": context, "isBase64Encoded": False, **fields})
            return int(reply["statusCode"])
        except Exception:
            _log.exception("the function for $%s failed", name)
            return 502


def _id_of(connection: ServerConnection) -> str:
    """Returns an id shaped like API Gateway's, whose closing = has to survive being put in a URL."""
    return base64.urlsafe_b64encode(connection.id.bytes[:11]).decode()


def _abort(connection: ServerConnection) -> None:
    """Closes a connection without the closing handshake, which would wait for the client."""
    with suppress(OSError):
        connection.socket.shutdown(socket.SHUT_RDWR)
