"""Turns decoded pictures into upright arrays with square pixels."""

from typing import Any

import numpy as np
from av import VideoFrame
from av.video.plane import VideoPlane
from av.video.reformatter import ColorRange, VideoReformatter
from numpy.typing import NDArray

from kinegrove.edge.imaging.coarse import Coarse
from kinegrove.edge.kernels.kernel import U8_2D, U16, Kernel, Pixels, at, helper, weighed
from kinegrove.firmware_runner.video.lowres import is_lowres
from kinegrove.firmware_runner.video.track import Track

# Formats with 8-bit planes and half-width chroma, and the shift from a luma row to its chroma row.
CHROMA_ROW_SHIFT = {"yuv420p": 1, "yuvj420p": 1, "yuv422p": 0, "yuvj422p": 0}
# BT.601 luma = Y + a Cb + b Cr. This is (a, b) for FFmpeg's colour spaces: BT.709, untagged and BT.601 twice.
CHROMA_WEIGHTS = {1: (0.1016, 0.1961), 2: (0.0, 0.0), 5: (0.0, 0.0), 6: (0.0, 0.0)}


@helper
def _split(value: int) -> tuple[Any, Any]:
    return np.uint16(value >> 5), np.uint16(value & 31)


@helper
def _grey(luma: Any, gain: Any, high: Any, low: Any, black: Any) -> Any:
    """(gain luma + 32 (high - black) + low) / 4096, clipped."""
    rest = np.uint16(np.add(np.multiply(np.uint16(luma), gain[1]), low) >> 5)
    total = np.add(np.add(np.multiply(np.uint16(luma), gain[0]), high), rest)
    return min(np.uint16(np.subtract(max(total, black), black) >> 7), np.uint16(255))


@Kernel
def grey_of_yuv(
    luma: Pixels, cb: Pixels, cr: Pixels, shift: int, gain: U16, a: U16, b: U16, offset: int, out: U8_2D
) -> None:
    """out = (gain Y + a Cb + b Cr + offset) / 4096, clipped. `out` has an even width; planes may be wider.

    Each factor is split into 32s and a remainder, so that all sums fit 16-bit lanes. For that, `gain + a + b` must
    not pass 8192, and `offset` must be negative.
    """
    gains, (a_high, a_low), (b_high, b_low) = _split(gain), _split(a), _split(b)
    black, rest = np.uint16(-(offset >> 5)), np.uint16(offset & 31)
    for y in range(out.shape[0]):
        row, blues, reds, grey = luma[y], cb[y >> shift], cr[y >> shift], out[y]
        for x in range(out.shape[1] // 2):
            blue, red, left, right = np.uint16(blues[x]), np.uint16(reds[x]), row[at(2 * x)], row[at(2 * x + 1)]
            high, low = weighed(blue, a_high, red, b_high), np.add(weighed(blue, a_low, red, b_low), rest)
            grey[at(2 * x)] = _grey(left, gains, high, low, black)
            grey[at(2 * x + 1)] = _grey(right, gains, high, low, black)


@Kernel
def stretch_luma(luma: Pixels, out: U8_2D) -> None:
    """`grey_of_yuv` from 16 to 235, where colour does not count."""
    for y in range(out.shape[0]):
        row, grey = luma[y], out[y]
        for x in range(len(grey)):
            level = np.uint8(min(max(row[x], np.uint8(16)), np.uint8(235)) - np.uint8(16))
            halves = np.uint16(np.multiply(np.uint32(np.uint16(level << 5)), np.uint32(4769 - 4096)) >> 16)
            grey[x] = level + np.uint8(np.uint16(halves + 1) >> 1)


@Kernel
def grey_of_bgr(bgr: Pixels, out: U8_2D) -> None:
    """BT.601 grey (H, W) of interleaved rows (H, 3 W)."""
    for y in range(out.shape[0]):
        row, grey = bgr[y], out[y]
        for x in range(out.shape[1]):
            total = 1868 * row[at(3 * x)] + 9617 * row[at(3 * x + 1)] + 4899 * row[at(3 * x + 2)]
            grey[at(x)] = (total + 8192) >> 14


class Converter:
    """Makes uint8 images, BGR (H, W, 3) or full-range BT.601 grey (H, W), of one track's pictures."""

    def __init__(self, track: Track, first: VideoFrame, grey: bool) -> None:
        self._track, self._grey = track, grey
        self._reformatter = VideoReformatter()
        self._transpose, self._row_step, self._column_step = _orientation(first)
        # A container's aspect ratio overrules the codec's. Only the codec's can change midway.
        self._stated_aspect = track.aspect if track.aspect != track.codec.sample_aspect_ratio else None
        self._size = (0, 0)
        self._width = 0

    @property
    def matrix(self) -> tuple[int, ...]:
        """The display matrix that turns stored pictures as this does."""
        down, across = self._row_step << 16, self._column_step << 16
        a, b, c, d = (0, down, across, 0) if self._transpose else (across, 0, 0, down)
        return a, b, 0, c, d, 0, 0, 0, 1 << 30

    def width(self, picture: VideoFrame) -> int:
        """In square pixels, before it is turned."""
        if (size := (picture.width, picture.height)) != self._size:
            aspect = self._stated_aspect or self._track.codec.sample_aspect_ratio or 1
            self._size, self._width = size, max(1, round(picture.width * aspect))
        return self._width

    def upright(self, picture: VideoFrame) -> tuple[int, int]:
        """The width and height of its image."""
        return (picture.height, self.width(picture)) if self._transpose else (self.width(picture), picture.height)

    def is_plain(self, picture: VideoFrame) -> bool:
        """Whether it is the usual 4:2:0 in BT.601, and its image has the same pixels in the same places."""
        turned = (self._transpose, self._row_step, self._column_step) != (False, 1, 1)
        moved = turned or picture.interlaced_frame or self.width(picture) != picture.width
        usual = picture.format.name == "yuv420p" and picture.color_range != ColorRange.JPEG
        return usual and CHROMA_WEIGHTS.get(picture.colorspace) == (0.0, 0.0) and not moved

    def convert(self, picture: VideoFrame) -> NDArray[np.uint8]:
        self._track.check_size(max(picture.width, self.width(picture)), picture.height)
        image = self._to_grey(picture) if self._grey else self._to_bgr(picture)
        if picture.interlaced_frame:
            # The two fields are different moments, and would comb whatever moves. One of them is doubled.
            image[1::2] = image[:-1:2]
        if self._transpose:
            image = image.swapaxes(0, 1)
        image = np.ascontiguousarray(image[:: self._row_step, :: self._column_step])
        return image.view(Coarse) if is_lowres(picture) else image

    def _to_bgr(self, picture: VideoFrame) -> NDArray[Any]:
        bgr = self._reformatter.reformat(picture, width=self._width, format="bgr24", threads=1)
        # A picture that was BGR already is the decoder's own buffer, which later pictures may be built on.
        return bgr.to_ndarray().copy() if picture.format.name == "bgr24" else np.ascontiguousarray(bgr.to_ndarray())

    def _to_grey(self, picture: VideoFrame) -> NDArray[np.uint8]:
        height, width, name = picture.height, self._width, picture.format.name
        out = np.empty((height, width), np.uint8)
        shift, weights = CHROMA_ROW_SHIFT.get(name), CHROMA_WEIGHTS.get(picture.colorspace)
        planes = picture.planes
        if shift is None or weights is None or width != picture.width or width % 2 or planes[0].line_size < 0:
            grey_of_bgr(self._to_bgr(picture).reshape(height, -1), out)
            return out
        full_range = picture.color_range == ColorRange.JPEG or name.startswith("yuvj")
        black, gain, chroma_gain = (0, 4096, 4096) if full_range else (16, 4769, 4663)  # 255/219 and 255/224
        a, b = round(weights[0] * chroma_gain), round(weights[1] * chroma_gain)
        luma = _pixels(planes[0])
        if a or b:
            offset = 2048 - black * gain - 128 * (a + b)
            grey_of_yuv(luma, _pixels(planes[1]), _pixels(planes[2]), shift, gain, a, b, offset, out)
        elif full_range:
            out[...] = luma[:, :width]
        else:
            stretch_luma(luma, out)
        return out


def _pixels(plane: VideoPlane) -> NDArray[np.uint8]:
    return np.ndarray((plane.height, plane.line_size), np.uint8, memoryview(plane))


def _orientation(picture: VideoFrame) -> tuple[bool, int, int]:
    """Whether to transpose, then the steps (1 or -1) along rows and columns, to the nearest quarter turn."""
    try:
        matrix = picture.side_data.get("DISPLAYMATRIX")
    except ValueError:  # PyAV refuses all of a picture's side data if one kind is newer than it is.
        matrix = None
        turn = np.radians(picture.rotation)
        a, b, c, d = np.cos(turn), -np.sin(turn), np.sin(turn), np.cos(turn)
    else:
        # The stored point (x, y) is shown at (a x + c y, b x + d y).
        a, b, _, c, d = (1, 0, 0, 0, 1) if matrix is None else np.frombuffer(bytes(matrix), np.int32)[:5]
    transpose = bool(abs(b) > abs(a))
    down, across = (b, c) if transpose else (d, a)
    return transpose, -1 if down < 0 else 1, -1 if across < 0 else 1
