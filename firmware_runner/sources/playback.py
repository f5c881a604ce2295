"""A file as a stand-in camera."""

from collections.abc import Iterator
from pathlib import Path
from time import monotonic

import av

from firmware_runner.clock import Clock
from firmware_runner.decoder import Decoder, open_container, read_packets
from firmware_runner.sources.links import Arrival, Connection, Link, Trouble

LONGEST_WAIT = 2.0  # Seconds. A longer hole in a file's timestamps is not sat through.


class Playback(Link):
    """Hands on each packet when it is due."""

    def __init__(self, path: str, loop: bool) -> None:
        super().__init__(path)
        self.finite, self.seamless = not loop, loop
        self._due: float | None = None

    def read(self) -> Iterator[Arrival]:
        due, self._due = self._due, None
        if due is None:
            with Decoder(self.name):  # It has the words for all that can be wrong with a file.
                pass
        try:
            container = open_container(f"file:{Path(self.name).absolute()}")
        except av.FFmpegError as error:
            raise Trouble(f"{error.strerror}. Put the file back.") from None
        with container:
            connection = Connection(container, self.name)
            track = connection.track
            if 1 <= track.claimed_rate <= 1000:
                connection.interval = 1 / track.claimed_rate
            clock = Clock(track.tick, track.claimed_rate, None)
            due, played, step = due or monotonic(), 0.0, 0.0
            for packet in read_packets(container, track.index):
                time = clock.time(packet.dts)
                step, played = min(time - played, LONGEST_WAIT), time
                due += step
                if self.closing.wait(due - monotonic()):
                    return
                yield Arrival(connection, packet, due)
        yield Arrival(connection, None, due)
        self._due = due + (step or connection.interval)
