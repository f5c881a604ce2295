"""What the reading thread connects to, and what it hands on."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from threading import Event
from time import monotonic
from typing import Any, TypeAlias

import av
from av.container import InputContainer

from kinegrove.firmware_runner.video.frame_rate import MORE_LIGHT
from kinegrove.firmware_runner.video.track import Track

Packet: TypeAlias = "av.Packet[Any]"

SILENCE = 4.0  # Seconds without a picture that make an outage.
# What FFmpeg reads to learn about a stream is handed on late and all at once, so it gets to read little.
# PyAV's `genpts` would also hold packets back, to guess their times from later ones.
PROMPT = {"analyzeduration": "100000", "fpsprobesize": "0", "fflags": "-genpts"}
ONE_PACKET = {**PROMPT, "probesize": "32"}  # Enough where the streams are known beforehand.


class Trouble(Exception):
    """Why no frames come, and the fix. If it is not `curable` by waiting, it ends a run that has had no frame."""

    def __init__(self, cause: str, *, curable: bool = True) -> None:
        super().__init__(cause)
        self.cause, self.curable = cause, curable


class LoginRefused(Trouble):
    """Each of its `failures` brings the camera nearer to locking the account."""

    def __init__(self, cause: str, *, curable: bool = True, failures: int = 1) -> None:
        super().__init__(cause, curable=curable)
        self.failures = failures


class Connection:
    """One unbroken stretch of a stream. `stamped` says whether its timestamps are real."""

    def __init__(self, container: InputContainer, name: str) -> None:
        self.track = Track(container, name)
        self.stamped = not self.track.raw
        self.intra_only = self.track.codec.codec.intra_only
        self.interval = 1 / 25  # Between frames, until their arrival shows better.
        self.abandoned = False  # Set by the decoding side, to ask for a new connection.


@dataclass(frozen=True, slots=True)
class Arrival:
    """`packet` is None at the orderly end of a connection. `when` is on the monotonic clock."""

    connection: Connection
    packet: "Packet | None"
    when: float


class Link:
    """A kind of source. Only the reading thread calls `read`, once for each connection."""

    silent = f"no picture has come for {SILENCE:g} s. Check the camera."
    rate_fix = MORE_LIGHT  # What to do if frames come too seldom.
    finite = False  # Whether the source ends with its first connection.
    seamless = False  # Whether the end of a connection is no outage, and the next follows at once.

    def __init__(self, name: str) -> None:
        self.name = name
        self.closing = Event()
        self.alive = math.inf  # When the thread last showed that it has not hung.
        self.dialling = False  # Whether the thread waits for a name or a connection, and so need not be waited for.
        self.starting = 0.0  # The seconds that a first picture may take, while one is on its way.
        self.interval = 0.0  # The seconds from one picture to the next, if they are asked for one by one.
        self.leeway = 0.0  # The seconds for which video may now wait unread. Whoever takes the frames sets it.

    def silence(self) -> str:
        """What to say now, if pictures are overdue."""
        return self.silent

    def read(self) -> Iterator[Arrival]:
        """Connect, and yield what comes. Raises `Trouble`, or `InputError` for what waiting cannot cure."""
        raise NotImplementedError

    def watch(self, container: InputContainer) -> Iterator[Arrival]:
        """A camera's video, until it closes the stream or is given up."""
        connection = Connection(container, self.name)
        latest = monotonic()
        # Every stream is read, so that the time is still checked while only sound comes.
        for packet in container.demux():
            now = monotonic()
            if self.closing.is_set():
                return
            if connection.abandoned or now - latest > SILENCE:
                raise Trouble(self.silent)
            if packet.size and packet.stream.index == connection.track.index:
                latest = now
                yield Arrival(connection, self.own(packet), now)

    def own(self, packet: Packet) -> Packet:
        """`packet`, in a form that may outlive its container."""
        return packet
