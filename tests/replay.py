"""Files as a camera that needs no waiting for."""

import time
from itertools import count

from kinegrove.firmware_runner.sources.links import Arrival, Connection, Link
from kinegrove.firmware_runner.video.decoder import open_container, read_packets


class Replay(Link):
    """Sends files as connections: at once, but as if at `rate` frames a second. `edit` may replace a packet."""

    seamless = True

    def __init__(self, *paths, rate=10, edit=lambda packet: packet):
        super().__init__("camera")
        self._paths, self._edit, self._rate, self._times = list(paths), edit, rate, None

    def read(self):
        self._times = self._times or count(time.monotonic() + 60, 1 / self._rate)  # Kernels are compiled by now.
        with open_container(f"file:{self._paths.pop(0)}") as container:
            connection, self.finite = Connection(container, self.name), not self._paths
            for packet in read_packets(container, 0):
                yield Arrival(connection, self._edit(packet), next(self._times))
        yield Arrival(connection, None, next(self._times))
