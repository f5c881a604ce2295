"""Decodes JPEGs at a quarter of their size while nobody needs more, which spares all but the entropy decoding.

The picture is then enlarged again, so that regions, boxes and sinks never learn of it.
"""

from collections.abc import Callable
from typing import Any

import av
import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.kernels.kernel import U32_2D, Kernel, Pixels
from kinegrove.edge.runner import Enlarged
from kinegrove.firmware_runner.video.track import Track

SCALE, FFMPEG_LOWRES = 4, "2"  # At half of the size, FFmpeg is slower than in full.
PATIENCE = 25  # Frames for which detail is decoded after it was last wanted, as each switch alters edges a little.
MARK = "lowres"

Grain = Callable[[], int]  # How many pixels each way could now be merged into one, with no loss to the reader.


def fine() -> int:
    return 1


class LowresDecoder:
    """Stands beside the decoder of one `track`."""

    def __init__(self, track: Track, grain: Grain) -> None:
        self._track, self._grain = track, grain
        self._wait = 1  # The first picture tells which way is up, and only the track's own decoder knows.
        self._codec: av.VideoCodecContext | None = None
        self._works, self._begun = track.codec.name == "mjpeg" and track.aspect in (None, 0, 1), False

    def decode(self, packet: "av.Packet[Any]") -> list[av.VideoFrame]:
        """Empty if the packet is to be decoded in full."""
        if not self._works:
            return []
        if self._grain() < SCALE:
            self._wait = PATIENCE * self._begun
        elif self._wait:
            self._wait -= 1
        else:
            self._begun, self._codec = True, self._codec or self._track.another_decoder(lowres=FFMPEG_LOWRES)
            try:
                (picture,) = self._codec.decode(packet)
            except (av.FFmpegError, ValueError):
                return []
            full = self._track.codec
            if (SCALE * picture.width, SCALE * picture.height) == (
                full.width,
                full.height,
            ) and not picture.interlaced_frame:
                picture.opaque = MARK
                return [picture]
            self._wait = PATIENCE
        return []


def is_lowres(picture: av.VideoFrame) -> bool:
    return picture.opaque is MARK


@Kernel
def enlarge(grey: Pixels, fours: U32_2D) -> None:
    """Each pixel becomes `SCALE` x `SCALE`. One number holds the four of a row."""
    for y in range(len(fours)):
        row, target = grey[y // SCALE], fours[y]
        for x in range(len(target)):
            target[x] = np.multiply(np.uint32(row[x]), np.uint32(0x01010101))


def enlarged(grey: NDArray[np.uint8]) -> Enlarged:
    fours = np.empty((SCALE * len(grey), grey.shape[1]), np.uint32)
    enlarge(grey, fours)
    return fours.view(np.uint8, Enlarged)
