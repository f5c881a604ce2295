"""The bounded queue between the reading thread and whoever takes frames."""

from collections import deque
from threading import Condition
from time import monotonic
from typing import TypeAlias

from kinegrove.firmware_runner.sources.links import Arrival

MAX_COUNT, MAX_BYTES = 128, 16 << 20
HOLD = 0.5  # Seconds for which a full queue keeps its oldest packet, and so holds up a writer that outruns the clock.

Item: TypeAlias = Arrival | Exception | None  # None ends the source.


class Backlog:
    """Packets are numbered from 1 as they are put, so a hole in the numbers shows that some were thrown out."""

    def __init__(self) -> None:
        self.newest = 0
        self._items: deque[tuple[int, Item]] = deque()
        self._bytes = 0
        self._changed = Condition()

    def put(self, item: Item) -> None:
        size = _size(item)
        with self._changed:
            while self._items and (len(self._items) >= MAX_COUNT or self._bytes + size > MAX_BYTES):
                oldest = self._items[0][1]
                if isinstance(oldest, Arrival) and (wait := oldest.when + HOLD - monotonic()) > 0:
                    self._changed.wait(wait)
                else:
                    self._pop()
            self.newest += size > 0
            self._bytes += size
            self._items.append((self.newest, item))
            self._changed.notify_all()

    def get(self, timeout: float) -> tuple[int, Item] | None:
        """The oldest item, with the number of the latest packet up to it."""
        with self._changed:
            if not self._changed.wait_for(lambda: self._items, timeout):
                return None
            self._changed.notify_all()
            return self._pop()

    def put_back(self, number: int, item: Item) -> None:
        """Undoes the latest `get`."""
        with self._changed:
            self._items.appendleft((number, item))
            self._bytes += _size(item)

    def key_frame_by(self, when: float) -> bool:
        """Whether a key frame that arrived by `when` is waiting."""
        with self._changed:
            arrivals = (item for _, item in self._items if isinstance(item, Arrival) and item.when <= when)
            return any(each.packet is not None and each.packet.is_keyframe for each in arrivals)

    def clear(self) -> None:
        with self._changed:
            self._items.clear()
            self._bytes = 0
            self._changed.notify_all()

    def _pop(self) -> tuple[int, Item]:
        number, item = self._items.popleft()
        self._bytes -= _size(item)
        return number, item


def _size(item: Item) -> int:
    return item.packet.size if isinstance(item, Arrival) and item.packet is not None else 0
