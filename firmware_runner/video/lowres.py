"""Decodes JPEGs at a quarter of their size while nobody needs more, which spares all but the entropy decoding."""

from collections.abc import Callable
from typing import Any

import av

from kinegrove.edge.imaging.coarse import SCALE
from kinegrove.firmware_runner.video.track import Track

FFMPEG_LOWRES = "2"  # As `SCALE`. At half of the size, FFmpeg is slower than in full.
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
            exact = (SCALE * picture.width, SCALE * picture.height) == (full.width, full.height)
            if exact and not picture.interlaced_frame:
                picture.opaque = MARK
                return [picture]
            self._wait = PATIENCE
        return []


def is_lowres(picture: av.VideoFrame) -> bool:
    return picture.opaque is MARK
