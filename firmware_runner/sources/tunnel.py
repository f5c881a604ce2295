"""Carries FFmpeg's RTSP conversation to a camera, and does there what FFmpeg cannot.

That is TLS that is checked, every kind of digest log-in, and a long wait that can be cut short.
"""

import os
import re
import selectors
import socket
from collections.abc import Callable
from contextlib import suppress
from threading import Thread
from typing import Self

from kinegrove.firmware_runner.sources.links import Trouble
from kinegrove.firmware_runner.sources.login import Login
from kinegrove.firmware_runner.sources.network import explain_status, no_stream
from kinegrove.firmware_runner.sources.wire import CHUNK, TURN, Wire

LONGEST_MESSAGE = 1 << 18  # Bytes.
PACKET = ord("$")  # RTSP's mark for one, before its channel and two bytes of length.

_END_OF_HEAD = re.compile(rb"\n\r?\n")


class Redirect(Exception):
    def __init__(self, location: str) -> None:
        self.location = location


class Tunnel:
    """While entered, FFmpeg may open `url` once, in place of the camera's `target`. It is never given the password.

    The path of `url` is a secret, so another local user gets nothing. FFmpeg sees any fault as the end of its
    connection, and `fault` then tells which it was. `asked` is the method of the latest request, and `status` that of
    the latest reply. `answered` is called at the camera's first. When all has been passed on, it rests for `leeway`
    seconds.
    """

    def __init__(self, camera: Wire, target: str, login: Login, answered: Callable[[], None]) -> None:
        self._camera, self._target, self._login = camera, target, login
        self._answered: Callable[[], None] | None = answered
        self.fault: Trouble | Redirect | OSError | None = None
        self.asked, self.status, self.leeway = "", 0, 0.0
        self._request, self._sequence = ("", b""), 0
        self.playing = self._left = False
        self._ffmpeg: socket.socket | None = None

    def __enter__(self) -> Self:
        listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"rtsp://127.0.0.1:{listener.getsockname()[1]}/{os.urandom(16).hex()}"
        self.url += "/" * self._target.endswith("/")  # FFmpeg adds one before a track's name only if there is none.
        self._thread = Thread(target=self._run, args=[listener], name="tunnel", daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._left = True
        self._thread.join(5 * TURN)
        if self._ffmpeg:  # After a failure to open, PyAV may not have closed its end yet.
            with suppress(OSError):
                self._ffmpeg.shutdown(socket.SHUT_RDWR)
        self._thread.join()

    def _run(self, listener: socket.socket) -> None:
        with suppress(OSError):
            with listener:
                ffmpeg, requests = self._admit(listener)
            with ffmpeg as self._ffmpeg:
                try:
                    self._carry(ffmpeg, requests)
                except (Trouble, Redirect, OSError) as error:
                    self.fault = error.with_traceback(None)
                # FFmpeg now leaves. Without its TEARDOWN, a camera would go on sending UDP, and keep a viewer's place.
                with suppress(OSError):
                    ffmpeg.shutdown(socket.SHUT_WR)
                while self.playing:
                    self._pass_requests(requests)
                    if not (data := ffmpeg.recv(CHUNK)):
                        return
                    requests += data

    def _admit(self, listener: socket.socket) -> tuple[socket.socket, bytearray]:
        """FFmpeg's connection, and what it has sent."""
        listener.settimeout(TURN)
        while not (self._left or self._camera.expired):
            with suppress(TimeoutError):
                caller, first = listener.accept()[0], b""
                caller.settimeout(10 * TURN)
                with suppress(OSError):
                    caller.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    first = caller.recv(CHUNK)
                if self.url.encode() in first:
                    caller.settimeout(None)
                    return caller, bytearray(first)
                caller.close()
        raise TimeoutError

    def _carry(self, ffmpeg: socket.socket, requests: bytearray) -> None:
        camera, replies = self._camera, bytearray()
        with selectors.DefaultSelector() as selector:
            selector.register(ffmpeg, selectors.EVENT_READ, requests)
            selector.register(camera.socket, selectors.EVENT_READ, replies)
            while not camera.expired:
                self._pass_requests(requests)
                if self.leeway and not selector.select(0):
                    camera.closing.wait(self.leeway)
                for key, _ in selector.select(TURN):
                    with suppress(TimeoutError):  # TLS may have had only a part of a record.
                        if not (data := (camera.socket if key.data is replies else ffmpeg).recv(CHUNK)):
                            return
                        key.data.extend(data)
                while passed := self._next_replies(replies):
                    ffmpeg.sendall(passed)
        raise TimeoutError

    def _pass_requests(self, requests: bytearray) -> None:
        while requests:
            if size := _packets(requests):
                self._camera.socket.sendall(_cut(requests, size))
            elif requests[0] == PACKET or not (message := _message(requests)):
                return
            elif message[0].startswith("RTSP/"):  # An answer to a question of the camera's.
                self._camera.socket.sendall(message[0].encode("latin-1") + message[1])
            else:
                self._request = message[0].replace(self.url, self._target), message[1]
                self._ask()

    def _ask(self) -> None:
        head, body = self._request
        method, _, rest = head.partition("\r\n")[0].partition(" ")
        self.asked = self.asked if method == "TEARDOWN" else method
        self._sequence += 1
        lines = f"CSeq: {self._sequence}\r\n{self._login.header(method, rest.rpartition(' ')[0])}"
        self._camera.socket.sendall(re.sub(r"(?m)^CSeq:.*\n", lambda _: lines, head).encode("latin-1") + body)

    def _next_replies(self, replies: bytearray) -> bytes:
        """Takes from `replies` the next bytes that are for FFmpeg, if there are any yet."""
        while replies:
            if replies[0] == PACKET:
                return _cut(replies, _packets(replies))
            if replies[0] in b"\r\n" or (self.playing and not b"RTSP/".startswith(replies[:5])):
                # FFmpeg copes with what some cameras put between packets.
                following = re.search(rb"\$|R" if self.playing else rb"[^\r\n]", replies[1:CHUNK])
                other = _cut(replies, 1 + following.start() if following else CHUNK)
                if self.playing:
                    return other
            elif not (message := _message(replies)):
                break
            elif head := self._reply(message[0]):
                return head.encode("latin-1") + message[1]
        return b""

    def _reply(self, head: str) -> str | None:
        """`head` as FFmpeg is to see it, if at all."""
        if not (status := re.match(r"\s*RTSP/\S*\s+(\d{3})\b", head)):
            if self.playing or re.match(r"[A-Z_]+ \S+ RTSP/", head):
                return head
            raise no_stream("it does not answer in RTSP")
        if self._answered:
            self._answered()
        self._answered, self.status = None, int(status[1])
        if self.status == 401:
            try:
                self._login.challenged(_values(head, "www-authenticate"))
            except Trouble:
                if not self.playing:
                    raise
                self._login = Login(None)  # The video may go on, but no keep-alive must fail another log-in.
            else:
                self._ask()
            return None
        self._login.accepted()
        if not self.playing and self.status >= 300:
            locations = _values(head, "location")
            raise Redirect(locations[0]) if locations and self.status < 400 else explain_status(self.status)
        self.playing |= self.asked == "PLAY"
        if self.asked == "SETUP" and "source=" not in head:  # Or FFmpeg would send its UDP reports to the tunnel.
            source = f";source={self._camera.socket.getpeername()[0]}"
            head = re.sub(r"(?im)^(transport:.*server_port=[\d-]+)", lambda line: line[1] + source, head)
        asked_as = "".join(_values(self._request[0], "cseq"))
        return re.sub(r"(?im)^cseq:[^\r\n]*", f"CSeq: {asked_as}", head)


def _values(head: str, name: str) -> list[str]:
    return [value.strip() for value in re.findall(rf"(?im)^{name}:(.*)", head)]


def _cut(data: bytearray, size: int) -> bytes:
    front = bytes(data[:size])
    del data[:size]
    return front


def _packets(data: bytearray) -> int:
    """How many bytes at the front of `data` are whole packets."""
    size = 0
    while size + 4 <= len(data) and data[size] == PACKET:
        if (end := size + 4 + (data[size + 2] << 8 | data[size + 3])) > len(data):
            break
        size = end
    return size


def _message(data: bytearray) -> tuple[str, bytes] | None:
    """Takes a head and its body from the front of `data`, once they are whole."""
    if end := _END_OF_HEAD.search(data):
        size = end.end()
        head = data[:size].decode("latin-1")
        length = re.search(r"(?im)^content-length:\s*(\d{1,9})", head)
        if (whole := size + (int(length[1]) if length else 0)) <= len(data):
            return head, _cut(data, whole)[size:]
    if len(data) > LONGEST_MESSAGE:
        raise no_stream("it does not answer in RTSP")
    return None
