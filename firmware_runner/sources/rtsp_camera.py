"""RTSP and RTSPS cameras."""

from collections.abc import Iterator
from contextlib import closing
from time import monotonic
from urllib.parse import SplitResult

import av

from kinegrove.firmware_runner.sources import network
from kinegrove.firmware_runner.sources.links import ONE_PACKET, SILENCE, Arrival, LoginRefused, Trouble
from kinegrove.firmware_runner.sources.network import CLOSED, NO_VIDEO, NetworkCamera
from kinegrove.firmware_runner.sources.tunnel import Redirect, Tunnel
from kinegrove.firmware_runner.video.decoder import open_container
from kinegrove.firmware_runner.video.track import video_streams

TRANSPORTS = {
    "tcp": {"protocol_whitelist": "tcp"},
    "udp": {"protocol_whitelist": "tcp,rtp,udp", "buffer_size": str(2 << 20)},  # A key frame comes in one burst.
}
UNSUPPORTED_TRANSPORT = 461
STARTING = "it has answered, but no picture has come yet. A server may take 30 s to start a stream."
ONLY_UDP = (
    "it will not send its video inside the TLS connection, and UDP would not be encrypted. "
    "Turn on RTSP over TCP in the camera, or give its rtsp address."
)
NOTHING_BY_UDP = "its video does not arrive over UDP, nor over TCP. Let UDP from the camera through the firewall."


class _Declined(Trouble):
    """The camera would not set up this transport."""


class _Withheld(Trouble):
    """The camera agreed to play, and then sent nothing."""


class RtspCamera(NetworkCamera):
    """FFmpeg reads it at the near end of a `Tunnel`. The transport that last gave video is tried first, or else TCP."""

    _proven: str | None = None

    def silence(self) -> str:
        return STARTING if self.starting else self.silent

    def read(self) -> Iterator[Arrival]:
        first = self._proven or "tcp"
        try:
            yield from self._read_by(first)
            return
        except (_Declined, _Withheld) as trouble:
            if self.trust or self.closing.is_set() or (self._proven and isinstance(trouble, _Withheld)):
                raise
            cause = trouble.cause
        try:
            yield from self._read_by("udp" if first == "tcp" else "tcp")
        except _Declined:
            raise Trouble(cause) from None
        except _Withheld as trouble:
            raise Trouble(NOTHING_BY_UDP if first == "tcp" else trouble.cause) from None

    def _read_by(self, transport: str) -> Iterator[Arrival]:
        address = self.address
        for _ in range(1 + network.MOST_REDIRECTS):
            self.alive = monotonic()
            try:
                yield from self._session(address, transport)
                return
            except Redirect as redirect:
                address = self.redirected(address, redirect.location)
        raise Trouble(network.ENDLESS_REDIRECTS)

    def _session(self, address: SplitResult, transport: str) -> Iterator[Arrival]:
        port = "" if address.port else f":{network.PORTS[address.scheme]}"
        target = address._replace(netloc=network.place(address) + port).geturl()
        options = {**ONE_PACKET, **TRANSPORTS[transport], "rtsp_transport": transport, "allowed_media_types": "video"}
        latest, trouble = None, Trouble(CLOSED)
        with (
            closing(self.connect(address)) as wire,
            Tunnel(wire, target, self.login(address), lambda: self.expect_start(wire)) as tunnel,
        ):
            try:
                # The tunnel keeps the time. PyAV's time-out would take the GIL at every read of the socket.
                with open_container(tunnel.url, options=options) as container:
                    if not video_streams(container):
                        raise Trouble(NO_VIDEO)
                    for arrival in self.watch(container):
                        latest, self._proven = arrival.when, transport
                        self.expect_picture(wire)
                        tunnel.leeway = self.leeway
                        yield arrival
            except av.FFmpegError as error:
                if tunnel.asked == "DESCRIBE" and tunnel.status == 200 and isinstance(error, av.InvalidDataError):
                    trouble = Trouble(NO_VIDEO)
            except Trouble as error:
                trouble = Trouble(error.cause, curable=error.curable)
        # Taken out, since it would make a cycle with its traceback, which holds the decoder.
        fault, tunnel.fault = tunnel.fault, None
        if isinstance(fault, OSError) and trouble.cause != CLOSED:  # It was this end that hung up.
            fault = None
        try:
            raise fault if isinstance(fault, Redirect | LoginRefused) else self._why(fault or trouble, tunnel, latest)
        finally:
            del fault, trouble

    def _why(self, fault: Trouble | OSError, tunnel: Tunnel, latest: float | None) -> Trouble:
        trouble = self.explain(fault) if isinstance(fault, OSError) else fault
        if latest is not None:
            return Trouble(self.silent) if monotonic() - latest >= SILENCE else trouble
        # Cameras without TCP say so, or give another error, or hang up, or answer as if UDP had been asked for.
        if tunnel.asked == "SETUP":
            only_udp = self.trust and tunnel.status == UNSUPPORTED_TRANSPORT
            return _Declined(ONLY_UDP if only_udp else trouble.cause)
        if tunnel.playing and trouble.cause == self.silent:
            return _Withheld(trouble.cause)
        return trouble
