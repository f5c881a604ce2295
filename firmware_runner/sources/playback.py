"""A file as a stand-in camera."""

from collections.abc import Iterator
from pathlib import Path
from time import monotonic

import av

from kinegrove.firmware_runner.sources.links import Arrival, Connection, Link, Trouble
from kinegrove.firmware_runner.video.bunches import spread
from kinegrove.firmware_runner.video.clock import Clock
from kinegrove.firmware_runner.video.decoder import Decoder, open_container, read_packets

LONGEST_WAIT = 2.0  # Seconds. A longer hole in a file's timestamps is not sat through.


class Playback(Link):
    """Hands on each packet when it is due, the first at once. `fps` is the rate of a raw stream."""

    def __init__(self, path: str, loop: bool, fps: float | None = None) -> None:
        super().__init__(path)
        self._fps = fps
        self.finite, self.seamless = not loop, loop
        self._due: float | None = None

    def read(self) -> Iterator[Arrival]:
        due, self._due = self._due, None
        if due is None:
            with Decoder(self.name, self._fps) as decoder:  # It has the words for all that can be wrong with a file.
                decoder.require_rate()
        try:
            container = open_container(f"file:{Path(self.name).absolute()}")
        except av.FFmpegError as error:
            raise Trouble(f"{error.strerror}. Put the file back.") from None
        with container:
            connection = Connection(container, self.name)
            track = connection.track
            if self._fps is not None:
                track.count_at(self._fps)
            if track.counted:
                connection.interval = float(track.tick)
            elif 1 <= track.claimed_rate <= 1000:
                connection.interval = 1 / track.claimed_rate
            clock = Clock(track.tick, track.claimed_rate, None)
            due, played, step = due or monotonic(), 0.0, 0.0
            for bunch in spread(track.stamped(read_packets(container, track.index)), track):
                times = [clock.time(stamp) for _, stamp in bunch]
                if not track.counted and any(stamp != packet.dts for packet, stamp in bunch):
                    # Its pictures keep their bunched timestamps, so they are timed by their arrival instead.
                    connection.stamped, connection.interval = False, times[-1] - times[-2]
                for (packet, _), time in zip(bunch, times, strict=True):
                    step, played = min(time - played, LONGEST_WAIT), time
                    due += step
                    if self.closing.wait(due - monotonic()):
                        return
                    yield Arrival(connection, packet, due)
        yield Arrival(connection, None, due)
        self._due = due + (step or connection.interval)
