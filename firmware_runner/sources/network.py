"""RTSP and HTTP cameras."""

import errno
import socket
from collections.abc import Iterator
from time import monotonic

import av

from kinegrove.firmware_runner.sources.links import ONE_PACKET, PROMPT, SILENCE, Arrival, Link, LoginRefused, Trouble
from kinegrove.firmware_runner.video.address import PASSWORD_VARIABLE, full_address, shown_address
from kinegrove.firmware_runner.video.decoder import open_container
from kinegrove.firmware_runner.video.track import video_streams

CLOSED = "it closed the stream. Check that the camera is on, and has room for another viewer."
FIND_STREAM = "Give the address of the camera's MJPEG or RTSP stream, which its manual lists."
REFUSED = (
    "it refused the user name or password. "
    f"Put USER@ before the host and the password in {PASSWORD_VARIABLE}, and start again."
)
# FFmpeg is allowed no TLS, so that no redirect leads to a certificate that is not checked.
RTSP = {**ONE_PACKET, "protocol_whitelist": "tcp", "rtsp_transport": "tcp", "allowed_media_types": "video"}
# Cameras stand on the local network, where a proxy must not get their password.
HTTP = {**PROMPT, "protocol_whitelist": "http,tcp", "http_proxy": ""}
ENDLESS = 2**31 - 1  # Some cameras state a length for a stream, and then it is at least this.
_REFUSALS = av.HTTPUnauthorizedError, av.HTTPForbiddenError
# An error with no number is one for each of a host's addresses.
_UNREACHABLE = errno.EIO, errno.EHOSTUNREACH, errno.ENETUNREACH, errno.ETIMEDOUT, None


class NetworkCamera(Link):
    """Reads an rtsp or http address."""

    silent = f"no picture has come for {SILENCE:g} s. Check the camera's power, network and video settings."

    def __init__(self, source: str) -> None:
        super().__init__(shown_address(source))
        self._url = full_address(source)

    def read(self) -> Iterator[Arrival]:
        return self._stream(self._url, {})

    def _stream(self, url: str, options: dict[str, str]) -> Iterator[Arrival]:
        began, opened, rtsp = monotonic(), False, url.startswith("rtsp")
        try:
            with open_container(url, options=RTSP if rtsp else HTTP | options, timeout=SILENCE) as container:
                opened = True
                if not rtsp and container.format.name != "mpjpeg" and 0 < (container.size or 0) < ENDLESS:
                    raise Trouble(f"this is one picture or file, not a stream. {FIND_STREAM}", curable=False)
                if not video_streams(container):
                    raise Trouble("it sends no video. Check the path, and the camera's video settings.")
                for arrival in self.watch(container):
                    began = arrival.when
                    yield arrival
        except av.FFmpegError as error:
            # The error holds the address, so it goes no further. A time-out comes as whatever it interrupted.
            late = monotonic() - began >= SILENCE and not isinstance(error, _REFUSALS)
            raise Trouble(self.silent) if late else Trouble(CLOSED) if opened else explain(error, rtsp) from None
        raise Trouble(self.silent if monotonic() - began >= SILENCE else CLOSED)


def explain(error: av.FFmpegError | OSError, rtsp: bool) -> Trouble:
    """What kept a stream from opening."""
    if isinstance(error, av.EOFError | ConnectionResetError | BrokenPipeError):
        return Trouble(CLOSED)
    if isinstance(error, _REFUSALS):
        return LoginRefused(REFUSED, curable=False)
    if isinstance(error, av.HTTPNotFoundError):
        return Trouble("it has no stream at that path (404). Check the path, and that the stream has started.")
    if isinstance(error, av.InvalidDataError) and not rtsp:
        return Trouble(f"this is a page, not a video. {FIND_STREAM}", curable=False)
    if isinstance(error, av.ArgumentError):
        return Trouble("it leads to another kind of address. If the camera wants TLS, give its rtsps or https address.")
    if isinstance(error, ConnectionRefusedError):
        return Trouble("it refused the connection. Check the port, and that streaming is turned on in the camera.")
    if isinstance(error, socket.gaierror) or error.errno in _UNREACHABLE:
        return Trouble("it cannot be reached. Check the host's name, the scheme, and the camera's network.")
    return Trouble(f"it gives no stream ({error.strerror}). Check the scheme, port and path.")
