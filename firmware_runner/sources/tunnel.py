"""Carries FFmpeg's connections to a camera through Python's TLS.

FFmpeg's own cannot trust a certificate that has expired, as those of cameras often have. In PyAV's wheels it also seeks
authorities only where Red Hat keeps them. And it follows a redirect out of TLS, with the password.
"""

import asyncio
import re
import socket
from contextlib import suppress
from threading import Thread
from typing import Self

from kinegrove.firmware_runner.sources.certificates import Trust
from kinegrove.firmware_runner.sources.links import Trouble

CHUNK = 1 << 16  # Bytes. Also the most that the head of a reply may have.


class Redirect(Exception):
    def __init__(self, location: str) -> None:
        self.location = location


class Tunnel:
    """While entered, each plain connection to `port` on loopback gets one of its own to `camera`, a host and port.

    It adds no password, so it gives another local user nothing. FFmpeg sees a redirect or a failure to connect as
    the end of its connection, and `fault` then tells which it was.
    """

    def __init__(self, camera: tuple[str, int], trust: Trust) -> None:
        self._camera, self._trust = camera, trust
        self.fault: Trouble | Redirect | OSError | None = None

    def __enter__(self) -> Self:
        listener = socket.create_server(("127.0.0.1", 0))
        self.port: int = listener.getsockname()[1]
        self._loop, self._left = asyncio.new_event_loop(), asyncio.Event()
        self._thread = Thread(target=self._run, args=[listener], name="tunnel", daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._loop.call_soon_threadsafe(self._left.set)
        self._thread.join()

    def _run(self, listener: socket.socket) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._serve(listener))

    async def _serve(self, listener: socket.socket) -> None:
        server = await asyncio.start_server(self._carry, sock=listener)
        await self._left.wait()
        server.close()

    async def _carry(self, from_ffmpeg: asyncio.StreamReader, to_ffmpeg: asyncio.StreamWriter) -> None:
        try:
            from_camera, to_camera = await self._trust.connect(*self._camera)
            requests = asyncio.create_task(_copy(from_ffmpeg, to_camera))
            requests.add_done_callback(lambda _: to_camera.transport.abort())
            try:
                with suppress(OSError, EOFError, asyncio.LimitOverrunError):
                    await _copy_replies(from_camera, to_ffmpeg)
            finally:
                requests.cancel()
        except asyncio.CancelledError:  # Python 3.11's server would print a trace.
            pass
        except (Trouble, Redirect, OSError) as error:
            self.fault = error.with_traceback(None)
        finally:
            to_ffmpeg.close()


async def _copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with suppress(OSError):
        while data := await reader.read(CHUNK):
            writer.write(data)
            await writer.drain()


async def _copy_replies(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    """Keeps any redirect from FFmpeg. None is followed after HTTP's one reply, or once RTSP's video has begun."""
    while (head := await reader.readexactly(1)) != b"$":  # RTSP's mark for a packet.
        while not head.endswith((b"\n\n", b"\n\r\n")):
            head += await reader.readuntil(b"\n")
            if len(head) > CHUNK:
                return
        location = re.search(rb"(?im)^location:(.*)", head)
        if location and re.match(rb"\s*\S+\s+3\d\d", head):
            raise Redirect(location[1].strip().decode(errors="replace"))
        writer.write(head)
        if not re.match(rb"\s*.*RTSP/", head):
            break
        if length := re.search(rb"(?im)^content-length:\s*(\d{1,6})", head):
            writer.write(await reader.readexactly(int(length[1])))
        await writer.drain()
    else:
        writer.write(head)
    await _copy(reader, writer)
