"""Spares the decoding of a still scene: packets wait for about a second, in case a key frame shows no change.

If it does, they are passed over. If not, or if none comes, they are decoded late, so the start of an action is never
lost. An event takes about as long to show, and so is hardly later. What comes and goes within that second is missed,
unless it makes a packet larger than usual.
"""

from collections import deque
from typing import NamedTuple

from kinegrove.firmware_runner.sources.links import Packet

LAG = 1.1  # Seconds. Over the usual shortest time between key frames, and well under a gap in the stream.
MOST_HELD = 128
RECENT = 100  # Packets, whose sizes tell what is usual.
LARGER, LARGER_BY = 1.5, 100  # Times the size that nine in ten stay under, and then bytes.


class Held(NamedTuple):
    """`stamp` is in seconds, if the stream has any, and `arrived` is on the monotonic clock."""

    packet: "Packet | None"
    stamp: float | None
    arrived: float
    number: int

    @property
    def size(self) -> int:
        return 0 if self.packet is None else self.packet.size

    @property
    def is_key(self) -> bool:
        return self.packet is not None and self.packet.is_keyframe

    def after(self, earlier: "Held") -> float:
        """In seconds of video."""
        if self.stamp is None or earlier.stamp is None or self.stamp < earlier.stamp:
            return self.arrived - earlier.arrived
        return self.stamp - earlier.stamp


class Lookahead:
    """The packets of one connection that are not yet decoded, oldest first."""

    def __init__(self) -> None:
        self.held: deque[Held] = deque()
        self._taken: Held | None = None
        self._sizes: deque[int] = deque(maxlen=RECENT)

    @property
    def ahead(self) -> float:
        """The seconds of video from the latest packet that was taken to the latest that has come."""
        return self.held[-1].after(self._taken) if self.held and self._taken else 0.0

    @property
    def overdue(self) -> bool:
        return self._taken is None or self.ahead > LAG or len(self.held) > MOST_HELD

    def take(self) -> Held:
        self._taken = taken = self.held.popleft()
        if not taken.is_key:
            self._sizes.append(taken.size)
        return taken

    def seems_quiet(self) -> bool:
        """Whether there are packets before the latest, and none is larger than usual.

        Small packets prove nothing, as noise can take all of a camera's bits. A large one is a reason to look.
        """
        sizes = [each.size for each in self.held if not each.is_key]
        known = sorted(self._sizes)
        return bool(sizes and known) and max(sizes) <= LARGER * known[len(known) * 9 // 10] + LARGER_BY

    def pass_over(self) -> int:
        """Drops all but the latest, and returns how many."""
        return len([self.take() for _ in range(len(self.held) - 1)])
