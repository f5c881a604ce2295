"""Decodes no more of a live connection than it must."""

from collections.abc import Callable
from dataclasses import dataclass
from time import monotonic

import av
import numpy as np
from av.video.frame import PictureType
from numpy.typing import NDArray

from kinegrove.firmware_runner.sources.links import SILENCE, Arrival, Connection, Packet
from kinegrove.firmware_runner.sources.lookahead import Held, Lookahead
from kinegrove.firmware_runner.video.conversion import Converter
from kinegrove.firmware_runner.video.lowres import Grain, LowresDecoder, fine, is_lowres

KEY_FRAME_WAIT = 20.0  # Seconds. Cameras that save bandwidth send key frames further apart than SILENCE.
THINNEST = 0.3  # Seconds since the latest picture, from which none is left out. A slow camera would seem to be away.

Unchanged = Callable[[NDArray[np.uint8]], bool]


@dataclass(frozen=True, slots=True)
class Candidate:
    """A frame that may yet be passed over. It stays a packet if no other frame depends on it."""

    content: "av.VideoFrame | Packet"
    stamp: float | None
    arrived: float
    number: int


class Decoding:
    """One connection's decoder. `cost` is the seconds that a packet has lately taken.

    While the scene is still, calls are given `unchanged`, which tells whether an image shows it just as it was. Packets
    then wait in a `Lookahead`, or if pictures come out of order, those that no other depends on are left out.
    `passed` counts the packets that were never decoded for either reason.
    """

    def __init__(self, connection: Connection, grey: bool, now: float, grain: Grain = fine) -> None:
        self.connection, self._track, self._grey = connection, connection.track, grey
        self.cost, self.passed = 0.0, 0
        self.needs_key, self.had_key = not connection.intra_only, False
        self.lookahead, self._lowres = Lookahead(), LowresDecoder(self._track, grain)
        self._codec = self._track.codec
        self._spare: av.VideoCodecContext | None = None
        self._converter: Converter | None = None
        self._colours: Converter | None = None
        self._latest: av.VideoFrame | Packet | None = None
        self._in_decoder = 0  # Packets whose pictures it has not given yet.
        self._wanted = 0  # Packets up to this number must be decoded, still or not.
        self._last_picture = now
        self._failing_since: float | None = None

    def interrupt(self) -> int:
        """Packets are being left out, so wait for a key frame. Returns how many pictures were lost with that."""
        if self.needs_key or self.connection.intra_only:
            return 0
        self._codec.flush_buffers()
        self.needs_key, lost, self._in_decoder = True, self._in_decoder + len(self.lookahead.held), 0
        self.lookahead = Lookahead()
        return lost

    def feed(self, arrival: Arrival, number: int, unchanged: Unchanged | None) -> list[Candidate] | None:
        """The first frames that `arrival` completes, or None if it is of no use without a key frame."""
        packet, when = arrival.packet, arrival.when
        if self.connection.intra_only:
            return [] if packet is None else [self._candidate(packet, when, number)]
        if packet is not None and self.needs_key and not packet.is_keyframe:
            self.connection.abandoned |= when - self._last_picture > KEY_FRAME_WAIT
            return None
        self.needs_key, self.had_key = False, True
        self.lookahead.held.append(Held(packet, None if packet is None else self._seconds(packet), when, number))
        if packet is None:
            self.hurry()
        return self.release(unchanged) or []

    def hurry(self) -> bool:
        """No key frame is coming, so all packets that wait are due. Returns whether there are any."""
        if held := self.lookahead.held:
            self._wanted = held[-1].number
        return bool(held)

    def release(self, unchanged: Unchanged | None) -> list[Candidate] | None:
        """The frames that the next waiting packet completes, or None if none is due."""
        lookahead, reorders = self.lookahead, self._codec.reorder_depth > 0
        if not lookahead.held:
            return None
        newest = lookahead.held[-1]
        if unchanged and not (reorders or lookahead.overdue or lookahead.held[0].number <= self._wanted):
            if not newest.is_key:
                return None
            self._wanted = newest.number
            if lookahead.seems_quiet() and (picture := self._peek(newest, unchanged)):
                self.passed += lookahead.pass_over()
                lookahead.take()
                return [self._candidate(picture, newest.arrived, newest.number)]
        packet, _, when, number = lookahead.take()
        timed = self.connection.stamped and not self._track.only_dts
        thinned = bool(unchanged) and reorders and timed and when - self._last_picture < THINNEST
        if reorders:
            self._codec.skip_frame = "NONREF" if thinned else "DEFAULT"
        pictures = self._decode(packet, when)
        self.passed += thinned and not pictures
        self._in_decoder = min(
            max(self._in_decoder + (packet is not None) - len(pictures), 0), self._codec.reorder_depth
        )
        return [self._candidate(picture, when, number) for picture in pictures]

    def image(self, candidate: Candidate) -> tuple[NDArray[np.uint8], av.VideoFrame] | None:
        """With the picture that it was made from. None if it proves to be damaged."""
        picture = candidate.content
        if not isinstance(picture, av.VideoFrame):
            if not (pictures := self._decode(picture, candidate.arrived)):
                return None
            picture = pictures[-1]
        self._converter = self._converter or Converter(self._track, picture, self._grey)
        self._colours = self._colours or Converter(self._track, picture, grey=False)
        self._latest = candidate.content if is_lowres(picture) else picture
        return self._converter.convert(picture), picture

    def in_colour(self) -> NDArray[np.uint8] | None:
        """The latest `image` again, as BGR, and with all its detail."""
        if isinstance(self._latest, av.Packet):
            self._latest = next(iter(_pictures(self._codec, self._latest)), None)
        return self._colours.convert(self._latest) if self._colours and self._latest else None

    @property
    def failing(self) -> bool:
        """Whether the latest packet to be decoded gave no picture."""
        return self._failing_since is not None

    def _peek(self, key: Held, unchanged: Unchanged) -> av.VideoFrame | None:
        """The key frame's picture, if it shows no change. The decoder that made it then takes over."""
        spare = self._spare = self._spare or self._track.another_decoder()
        pictures, last = _pictures(spare, key.packet), self._latest
        if len(pictures) == 1 and self._converter and isinstance(last, av.VideoFrame):
            (picture,) = pictures
            whole = picture.pict_type == PictureType.I and not picture.is_corrupt  # It is not, with intra refresh.
            alike = whole and (picture.width, picture.height) == (last.width, last.height)
            if alike and unchanged(self._converter.convert(picture)):
                self._codec, self._spare = spare, self._codec
                self._last_picture, self._failing_since = key.arrived, None
                self._spare.flush_buffers()
                return picture
        spare.flush_buffers()
        return None

    def _seconds(self, content: "av.VideoFrame | Packet") -> float | None:
        ticks, tick = self._track.stamp(content) if self.connection.stamped else None, self._track.tick
        return None if ticks is None else ticks * tick.numerator / tick.denominator

    def _candidate(self, content: "av.VideoFrame | Packet", when: float, number: int) -> Candidate:
        return Candidate(content, self._seconds(content), when, number)

    def _decode(self, packet: "Packet | None", when: float) -> list[av.VideoFrame]:
        began = monotonic()
        pictures = ([] if packet is None else self._lowres.decode(packet)) or _pictures(self._codec, packet)
        self.cost += (monotonic() - began - self.cost) / 8
        if pictures:
            self._last_picture, self._failing_since = when, None
        elif self._failing_since is None:
            self._failing_since = when
        elif when - self._failing_since > SILENCE:
            self.connection.abandoned = True
        return pictures


def _pictures(codec: av.VideoCodecContext, packet: "Packet | None") -> list[av.VideoFrame]:
    try:
        return codec.decode(packet)
    except av.FFmpegError:
        return []
