"""The sandbox's HTTP server, on loopback only."""

from collections.abc import Callable, Mapping
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import TCPServer
from typing import Any

from tidings.domain.problems import Problem, TooLarge
from tidings.store.objects import UPLOADS
from tidings_cli.sandbox.controls import PREFIX, problem_reply
from tidings_cli.sandbox.functions import Reply

_GATEWAY_LIMIT = 10 * 1024 * 1024

App = Callable[[str, str, Mapping[str, str], bytes], Reply]


class Server(ThreadingHTTPServer):
    """Binds its port when it is made, so a taken port is known at once. It answers once `app` is set."""

    request_queue_size = 256
    app: App

    def __init__(self, port: int) -> None:
        super().__init__(("127.0.0.1", port), _Handler)

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.server_address[1]}"

    def server_bind(self) -> None:
        TCPServer.server_bind(self)  # HTTPServer's own method also asks DNS for the host's name


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Server

    def _answer(self) -> None:
        try:
            headers = {name.lower(): ",".join(self.headers.get_all(name, [])) for name in self.headers}
            reply = self.server.app(self.command, self.path, headers, self._body())
        except Problem as problem:
            reply, self.close_connection = problem_reply(problem), True
        try:
            self.send_response(reply.status)
            for name, value in reply.headers.items():
                self.send_header(name, value)
            self.send_header("Content-Length", str(len(reply.body)))
            self.end_headers()
            self.wfile.write(b"" if self.command == "HEAD" else reply.body)
        except ConnectionError:  # the caller did not wait
            self.close_connection = True

    def __getattr__(self, name: str) -> Callable[[], None]:
        """Passes on every HTTP method, so that the API answers 405 where the base class would say 501."""
        if name.startswith("do_"):
            return self._answer
        raise AttributeError(name)

    def _body(self) -> bytes:
        try:
            if "chunked" not in self.headers.get("Transfer-Encoding", ""):
                return self._read(int(self.headers.get("Content-Length", 0)), 0)
            body = bytearray()
            while size := int(self.rfile.readline().partition(b";")[0], 16):
                body += self._read(size, len(body))
                self.rfile.readline()
            self.rfile.readline()
            return bytes(body)
        except ValueError:
            raise Problem("invalid_request", "the length of the body is unreadable") from None

    def _read(self, size: int, so_far: int) -> bytes:
        if size < 0:
            raise ValueError(size)
        if so_far + size > _GATEWAY_LIMIT and not self.path.startswith(f"{PREFIX}{UPLOADS}"):
            raise TooLarge("body_too_large", "the body is over the gateway's limit of 10 MB")
        return self.rfile.read(size)

    def log_message(self, format: str, *args: Any) -> None:
        pass
