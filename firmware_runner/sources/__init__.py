"""Sources that do not wait for their reader: cameras, and the files and pipes that stand in for them."""

from dataclasses import dataclass

from kinegrove.firmware_runner.video.reading import Frame


@dataclass(frozen=True, slots=True)
class LiveFrame(Frame):
    """`time` rises strictly over the whole run, outages included. `timestamp` is the Unix time of its arrival.

    `after_gap` says that it does not continue the frame before: the camera was away, or a loop began again.
    """

    timestamp: float
    after_gap: bool
