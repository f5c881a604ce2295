"""A small HTTP server on which no client can cost more than one thread for a few seconds."""

import errno
import ipaddress
import json
import re
import secrets
import socket
import socketserver
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from time import monotonic
from typing import Any

from kinegrove.edge.errors import InputError
from kinegrove.firmware_runner.sinks.addresses import Address

MOST_CONNECTIONS = 16
CONNECTION_SECONDS = 5.0  # For a whole request and its reply, since a time-out on silence lets a client trickle.
POLL_SECONDS = 0.25
MOST_BODY_BYTES = 1 << 17
KEY_LETTERS, KEY_LENGTH = "abcdefghjkmnpqrstuvwxyz23456789", 12  # 59 bits that can be typed on a phone.
HEADERS = {
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    "Content-Security-Policy": "default-src 'none'; connect-src 'self'; img-src data:; script-src 'self'; "
    "style-src 'self'",
}

Route = Callable[[], tuple[str, bytes]]  # Gives a content type and a body.
Change = Callable[[Any], tuple[str, bytes]]  # The same for the JSON of a POST, or raises `InputError`.


class WebServer(socketserver.ThreadingTCPServer):
    """Serves `routes` at once. If `private` and on loopback, it answers only to local names.

    Otherwise any web page could read it, by pointing a name of its own at this machine.

    `changes` are never taken from another origin's page. Off loopback, they also need `key`, as a bearer token.
    """

    allow_reuse_address = sys.platform != "win32"  # There it would share a port that is taken.
    daemon_threads = True
    request_queue_size = 2 * MOST_CONNECTIONS

    def __init__(
        self,
        address: Address,
        flag: str,
        routes: dict[str, Route],
        *,
        private: bool = False,
        changes: dict[str, Change] | None = None,
    ) -> None:
        self.routes, self.changes, self._host = routes, changes or {}, address.host.lower()
        self._deadlines: dict[socket.socket, float] = {}
        try:
            places = socket.getaddrinfo(address.host, address.port, type=socket.SOCK_STREAM)
            self.address_family, *_, place = min(places, key=lambda found: found[0] != socket.AF_INET)
            super().__init__(place, _Handler)  # type: ignore[arg-type]
        except OSError as error:
            fix = "another port" if error.errno in (errno.EADDRINUSE, errno.EACCES) else "an address of this machine"
            raise InputError(f"{flag} {address}: cannot listen there ({error.strerror}). Choose {fix}.") from None
        self._local_only = private and _is_loopback(str(place[0]))
        self.key = "" if self._local_only else "".join(secrets.choice(KEY_LETTERS) for _ in range(KEY_LENGTH))
        threading.Thread(target=self.serve_forever, args=[POLL_SECONDS], name=flag, daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self._hang_up(float("inf"))
        self.server_close()

    def answers_to(self, host_header: str) -> bool:
        host = host_header.lower()
        host = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
        return not self._local_only or host in ("localhost", self._host) or _is_loopback(host)

    def verify_request(self, request: Any, client_address: Any) -> bool:
        if len(self._deadlines) >= MOST_CONNECTIONS:
            return False
        self._deadlines[request] = monotonic() + CONNECTION_SECONDS
        return True

    def shutdown_request(self, request: Any) -> None:
        self._deadlines.pop(request, None)
        super().shutdown_request(request)

    def service_actions(self) -> None:
        self._hang_up(monotonic())

    def _hang_up(self, now: float) -> None:
        for connection, deadline in self._deadlines.copy().items():
            if deadline <= now:
                with suppress(OSError):
                    connection.shutdown(socket.SHUT_RDWR)


class _Handler(BaseHTTPRequestHandler):
    server: WebServer

    def handle(self) -> None:
        with suppress(OSError):  # The client has left, or was hung up on.
            super().handle()

    def do_GET(self) -> None:
        route = self.server.routes.get(self.path.partition("?")[0])
        if not self.server.answers_to(self.headers.get("Host", "")):
            self.send_error(HTTPStatus.FORBIDDEN, explain="Open this page as localhost, or give the runner a HOST:PORT")
        elif route is None:
            self.send_error(HTTPStatus.NOT_FOUND)
        else:
            self._reply(HTTPStatus.OK, *route())

    def do_POST(self) -> None:
        length, host, key = self.headers.get("Content-Length", ""), self.headers.get("Host", ""), self.server.key
        if not re.fullmatch(r"[0-9]{1,18}", length):
            return self._refuse(HTTPStatus.LENGTH_REQUIRED, "A change must state its length.")
        if int(length) > MOST_BODY_BYTES:
            return self._refuse(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"A change is {MOST_BODY_BYTES:,} bytes at most.")
        body = self.rfile.read(int(length))  # Before the other refusals, which closing on an unread body would lose.
        if self.path not in self.server.changes:
            return self._refuse(HTTPStatus.NOT_FOUND, "There is nothing to change here.")
        if not self.server.answers_to(host) or self.headers.get("Origin") not in (f"http://{host}", f"https://{host}"):
            return self._refuse(HTTPStatus.FORBIDDEN, "Only the runner's own page can make a change.")
        if key and not secrets.compare_digest(self.headers.get("Authorization", "").encode(), f"Bearer {key}".encode()):
            return self._refuse(HTTPStatus.UNAUTHORIZED, "A change needs the key that this run printed at its start.")
        # A browser asks leave before it sends this type to another origin, and nothing here answers that question.
        if self.headers.get_content_type() != "application/json":
            return self._refuse(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, "A change must be sent as application/json.")
        try:
            change = json.loads(body)
        except (ValueError, RecursionError):
            return self._refuse(HTTPStatus.BAD_REQUEST, "The change is not JSON.")
        try:
            self._reply(HTTPStatus.OK, *self.server.changes[self.path](change))
        except InputError as error:
            self._refuse(HTTPStatus.BAD_REQUEST, str(error))

    def _refuse(self, status: HTTPStatus, why: str) -> None:
        self._reply(status, "text/plain; charset=utf-8", why.encode(errors="backslashreplace"))

    def _reply(self, status: HTTPStatus, kind: str, body: bytes) -> None:
        self.send_response(status)
        for name, value in (HEADERS | {"Content-Type": kind, "Content-Length": str(len(body))}).items():
            self.send_header(name, value)
        if status == HTTPStatus.UNAUTHORIZED:
            self.send_header("WWW-Authenticate", "Bearer")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """Requests would fill the log."""


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
