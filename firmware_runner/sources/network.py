"""RTSP and HTTP cameras."""

import errno
from collections.abc import Iterator
from time import monotonic

import av

from firmware_runner.address import PASSWORD_VARIABLE, full_address, shown_address
from firmware_runner.decoder import open_container
from firmware_runner.sources.links import ONE_PACKET, PROMPT, SILENCE, Arrival, Link, Trouble
from firmware_runner.track import video_streams

CLOSED = "it closed the stream. Check that the camera is on, and has room for another viewer."
FIND_STREAM = "Give the address of the camera's MJPEG or RTSP stream, which its manual lists."
# Cameras sign their own certificates, and stand on the local network, where a proxy must not get their password.
DIRECT = {"tls_verify": "0", "http_proxy": ""}
RTSP = {
    **ONE_PACKET,
    **DIRECT,
    "protocol_whitelist": "tcp,tls",
    "rtsp_transport": "tcp",
    "allowed_media_types": "video",
}
HTTP = {**PROMPT, **DIRECT, "protocol_whitelist": "http,https,tcp,tls"}
ENDLESS = 2**31 - 1  # Some cameras state a length for a stream, and then it is at least this.


class NetworkCamera(Link):
    silent = f"no picture has come for {SILENCE:g} s. Check the camera's power, network and video settings."

    def __init__(self, source: str) -> None:
        super().__init__(shown_address(source))
        self._url = full_address(source)
        self._rtsp = self._url.startswith("rtsp")

    def read(self) -> Iterator[Arrival]:
        began, opened = monotonic(), False
        try:
            with open_container(self._url, options=RTSP if self._rtsp else HTTP, timeout=SILENCE) as container:
                opened = True
                if not self._rtsp and container.format.name != "mpjpeg" and 0 < (container.size or 0) < ENDLESS:
                    raise Trouble(f"this is one picture or file, not a stream. {FIND_STREAM}", curable=False)
                if not video_streams(container):
                    raise Trouble("it sends no video. Check the path, and the camera's video settings.")
                for arrival in self.watch(container):
                    began = arrival.when
                    yield arrival
        except av.FFmpegError as error:
            # The error holds the address, so it goes no further. A time-out comes as whatever it interrupted.
            raise Trouble(self.silent) if monotonic() - began >= SILENCE else self._explain(error, opened) from None
        raise Trouble(self.silent if monotonic() - began >= SILENCE else CLOSED)

    def _explain(self, error: av.FFmpegError, opened: bool) -> Trouble:
        if opened or isinstance(error, av.EOFError | ConnectionResetError | BrokenPipeError):
            return Trouble(CLOSED)
        if isinstance(error, av.HTTPUnauthorizedError | av.HTTPForbiddenError):
            return Trouble(
                "it refused the user name or password. "
                f"Put USER@ before the host, and the password in {PASSWORD_VARIABLE}.",
                curable=False,
            )
        if isinstance(error, av.HTTPNotFoundError):
            return Trouble("it has no stream at that path (404). Check the path, and that the stream has started.")
        if isinstance(error, av.InvalidDataError) and not self._rtsp:
            return Trouble(f"this is a page, not a video. {FIND_STREAM}", curable=False)
        if isinstance(error, ConnectionRefusedError):
            return Trouble("it refused the connection. Check the port, and that streaming is turned on in the camera.")
        if error.errno in (errno.EIO, errno.EHOSTUNREACH, errno.ENETUNREACH, errno.ETIMEDOUT):
            return Trouble("it cannot be reached. Check the host's name, the scheme, and the camera's network.")
        return Trouble(f"it gives no stream ({error.strerror}). Check the scheme, port and path.")
