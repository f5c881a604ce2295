"""The live source: chooses among the frames that have arrived, and keeps track of outages."""

import math
from collections import deque
from time import monotonic
from time import time as wall_clock

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.errors import InputError
from kinegrove.firmware_runner.messages import say
from kinegrove.firmware_runner.sources import LiveFrame
from kinegrove.firmware_runner.sources.backlog import Backlog, Item
from kinegrove.firmware_runner.sources.decoding import Candidate, Decoding, Unchanged
from kinegrove.firmware_runner.sources.links import SILENCE, Arrival, Link, LoginRefused, Trouble
from kinegrove.firmware_runner.sources.live_clock import LiveClock
from kinegrove.firmware_runner.sources.lookahead import LAG
from kinegrove.firmware_runner.sources.reader import LOGIN_PLAN, Reader
from kinegrove.firmware_runner.video.replay.reel import Reel

CATCH_UP = 3 * LAG  # Seconds after packets were last held back, in which frames may be late. It runs down evenly.
LEEWAY = 0.1  # Seconds, for packets that will be held back anyway. Reading several at once costs far less.
BEHIND = 0.5  # Seconds. A backlog that is this old, and would take this long to decode, is given up.


class Feed:
    """A live source. It reads ahead by itself, and drops what its reader is too slow for. Its state changes only in
    `take`. If it `persists`, no trouble is an error, even before the first frame. A `reel` is given
    every packet.

    A reader of grey frames can spare it work: with a coarse `grain`, and while the scene is still, with `unchanged`.
    `Decoding` explains both.
    """

    def __init__(
        self, link: Link, grey: bool, patience: float, persists: bool = False, reel: Reel | None = None
    ) -> None:
        self.connected, self.trouble = False, ""  # Whether frames are coming, and if not, the latest cause and its fix.
        self.ended = False  # No frame is left, and none will come. Never so for a camera.
        self.stuck = False  # Reading has hung, in a way that only a restart of the process can cure.
        self.dropped = self.skipped = self.reconnects = 0  # Frames are dropped when late, and skipped for `not_before`.
        self.grain = 1
        self.unchanged: Unchanged | None = None
        self._link, self._grey, self._usual_patience, self._persists = link, grey, patience, persists
        self._held_at = -math.inf  # When a packet was last held back.
        self._latest = 0.0  # The time of the latest frame to be timed.
        self._backlog, self._reel = Backlog(), reel
        self._reader = Reader(link, self._backlog)
        self._clock = LiveClock()
        self._decoding: Decoding | None = None
        self._ready: deque[Candidate] = deque()
        self._failure: Exception | None = None
        self._said: set[str] = set()  # In this outage.
        self._heard = 0.0  # When the latest sign of a working camera arrived.
        self._read = self._timed = 0  # The numbers of the latest packets to be taken from the backlog, and timed.
        self._had_frame = self._after_gap = False
        self._broken = True  # Whether the next frame to be timed does not continue the last.

    def open(self) -> None:
        self._heard = monotonic()
        self._reader.start()

    def close(self) -> None:
        self._reader.stop()
        self._ready.clear()
        self._decoding, self.connected = None, False

    def take(self, timeout: float, not_before: float = 0.0, until: float = math.inf) -> LiveFrame | None:
        """The oldest frame from `not_before` on that has waited at most `patience` seconds, or else the newest, or None
        after `timeout` seconds. A fault that waiting cannot cure raises `InputError`, in `open` or the first takes.
        None also comes once video is `held` up to the time `until`.
        """
        if self._failure:
            raise self._failure
        deadline, self._link.leeway = monotonic() + timeout, LEEWAY if self._unchanged and self.held else 0.0
        # What was there at the call is dealt with even after the deadline. Later packets are not, since a slow
        # decoder would never see the end of them.
        waiting = self._backlog.newest
        newest = None
        while not self.ended:
            if not self._ready:
                if self._release():
                    continue
                if (self.held or -math.inf) >= until:
                    break
                if monotonic() > deadline and self._read > max(waiting, newest or 0):
                    break
                entry = self._backlog.get(min(deadline - monotonic(), SILENCE / 4))
                if self._hurries(entry):
                    self._held_at = monotonic()
                    if entry:
                        self._backlog.put_back(*entry)
                elif entry:
                    self._receive(*entry)
                else:
                    self._check_silence(monotonic())
                    if monotonic() >= deadline:
                        break
                continue
            candidate = self._ready.popleft()
            time = self._time(candidate) if self._clock.started else None
            if time is not None and time < not_before:
                self.skipped += 1
                continue
            newest = newest or self._backlog.newest
            if monotonic() - candidate.arrived > self._patience and (self._ready or candidate.number < newest):
                self.dropped += 1
            elif frame := self._frame(candidate, time, not_before):
                return frame
        self.stuck = self._reader.hung()
        return None

    @property
    def held(self) -> float | None:
        """About the time up to which video has come and waits undecoded, if any does."""
        ahead = self._decoding.lookahead.ahead if self._decoding and self.connected else 0.0
        return self._latest + ahead if ahead else None

    @property
    def allowance(self) -> float:
        """The seconds by which the next frame may rightly be late, as a stream is starting or a camera is slow."""
        return max(self._link.starting, self._link.interval)

    @property
    def rate_fix(self) -> str:
        """What to do if frames come too seldom."""
        return self._link.rate_fix

    def in_colour(self) -> NDArray[np.uint8] | None:
        """The latest frame as BGR, even if frames are grey. None once its connection has been left."""
        return self._decoding.in_colour() if self._decoding else None

    def rest(self, timeout: float) -> None:
        """In place of `take`: stays connected for `timeout` seconds, and throws away all that comes, undecoded."""
        if self._decoding:
            self.skipped += len(self._ready) + self._decoding.interrupt()
        self._ready.clear()
        self._decoding, deadline = None, monotonic() + timeout
        while not self.ended and (left := deadline - monotonic()) > 0 and (entry := self._backlog.get(left)):
            number, item = entry
            if isinstance(item, Arrival):
                self.skipped, self._read = self.skipped + number - self._read, number
                self._recover(item.when)
            else:
                self._receive(number, item)
        self._check_silence(monotonic())
        self.stuck = self._reader.hung()

    @property
    def _patience(self) -> float:
        return self._usual_patience + max(self._held_at + CATCH_UP - monotonic(), 0)

    @property
    def _unchanged(self) -> Unchanged | None:
        return self.unchanged if self._grey else None

    def _grain(self) -> int:
        return self.grain if self._grey and not self._reel else 1

    def _release(self) -> bool:
        """Whether a packet that was held back was now due."""
        if not (decoding := self._decoding) or (candidates := decoding.release(self._unchanged)) is None:
            return False
        self._ready.extend(candidates)
        self._count_passed(decoding)
        return True

    def _hurries(self, entry: tuple[int, Item] | None) -> bool:
        """Whether packets are held back for a stream that has stalled or is over. They come before the outage."""
        if not self._decoding:
            return False
        if entry is None:
            broken = monotonic() - self._held_at > LAG
        else:
            broken = not isinstance(entry[1], Arrival) or entry[1].connection is not self._decoding.connection
        return broken and self._decoding.hurry()

    def _count_passed(self, decoding: Decoding) -> None:
        self.skipped, decoding.passed = self.skipped + decoding.passed, 0

    def _frame(self, candidate: Candidate, time: float | None, not_before: float) -> LiveFrame | None:
        assert self._decoding
        try:
            decoded = self._decoding.image(candidate)
        except InputError as error:
            self._report(Trouble(str(error).removeprefix(f"{self._link.name}: "), curable=False))
            return None
        if decoded is None:
            return None
        time = self._time(candidate) if time is None else time
        self._recover(candidate.arrived)
        if time < not_before:
            self.skipped += 1
            return None
        image, picture = decoded
        if self._reel:
            self._reel.show(picture, time)
        after_gap, self._after_gap = self._after_gap, False
        return LiveFrame(image, time, wall_clock() - (monotonic() - candidate.arrived), after_gap)

    def _time(self, candidate: Candidate) -> float:
        assert self._decoding
        frames, self._timed = max(candidate.number - self._timed, 1), candidate.number
        if self._broken:
            self._broken, self._after_gap = False, self._clock.started
            time = self._clock.resume(candidate.stamp, candidate.arrived, self._decoding.connection.interval)
        else:
            time = self._clock.advance(candidate.stamp, candidate.arrived, frames)
        if self._reel:
            self._reel.timed(candidate.content, time)
        self._latest = time
        return time

    def _receive(self, number: int, item: Item) -> None:
        if isinstance(item, Arrival):
            self._decode(number, item)
        elif isinstance(item, Trouble):
            self._report(item)
        elif item is not None:
            self._failure = item
            raise item
        elif self._had_frame:
            self.ended, self.connected = True, False
        else:
            self._report(Trouble("it ended before its first frame. Check that it gives video.", curable=False))

    def _decode(self, number: int, arrival: Arrival) -> None:
        packet, decoding = arrival.packet, self._decoding
        if decoding is None or decoding.connection is not arrival.connection:
            decoding = self._decoding = Decoding(arrival.connection, self._grey, arrival.when, self._grain)
            self._broken = True
            if self._reel:
                self._reel.begin(arrival.connection.track, arrival.connection.stamped)
        missed, self._read = number - self._read - (packet is not None), number
        if missed:
            self.dropped += missed + decoding.interrupt()
            if self._reel:
                self._reel.miss()
        if self._reel and packet is not None:
            self._reel.add(packet, after_loss=missed > 0)
        if packet is not None and not decoding.connection.intra_only and self._hopeless(decoding, arrival, number):
            self.dropped += 1 + decoding.interrupt()
        elif (candidates := decoding.feed(arrival, number, self._unchanged)) is not None:
            self._ready.extend(candidates)
        elif decoding.had_key:  # What comes before a connection's first key frame was never a frame to have.
            self.dropped += 1
        self._count_passed(decoding)
        if self._unchanged and decoding.lookahead.held:
            self._held_at = monotonic()
        if self._reel and (decoding.needs_key or (self._unchanged and not decoding.connection.intra_only)):
            self._reel.miss()
        # Packets that are passed over undecoded count as pictures, as long as those that are decoded give some.
        if not decoding.failing and (self._ready or self.connected):
            self._heard = arrival.when
        self._check_silence(arrival.when)

    def _hopeless(self, decoding: Decoding, arrival: Arrival, number: int) -> bool:
        """Whether to leave out a packet that later ones depend on, and with it all up to a key frame."""
        now = monotonic()
        if now - arrival.when <= self._patience:
            return False
        if now - arrival.when > BEHIND and (self._backlog.newest - number) * decoding.cost > BEHIND:
            return True
        return self._backlog.key_frame_by(now - max(self._patience, BEHIND / 2))

    def _check_silence(self, now: float) -> None:
        if now - self._heard > SILENCE + self._link.interval and not self._said:
            self._report(Trouble(self._link.silence()))

    def _report(self, trouble: Trouble) -> None:
        message = f"{self._link.name}: {trouble.cause}"
        if not (trouble.curable or self._had_frame or self._persists):
            self._failure = InputError(message)
            raise self._failure from None
        # One outage goes through several causes. After the first, only those that need a person are news.
        if trouble.cause not in self._said and not (self._said and self._had_frame and trouble.curable):
            self._said.add(trouble.cause)
            say(f"{message} {LOGIN_PLAN if isinstance(trouble, LoginRefused) else 'Waiting for it.'}")
        self.connected, self.trouble, self._broken = False, trouble.cause, True

    def _recover(self, arrived: float) -> None:
        if self._said:
            say(f"{self._link.name}: pictures are coming{' again' if self._had_frame else ''}.")
            self._said.clear()
            self.reconnects += self._had_frame
        self.connected = self._had_frame = True
        self.stuck, self.trouble, self._heard = False, "", arrived
