"""A whole picture as planes of cells: the detector's channels at three blurs, and position."""

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.imaging.channels import UNIT, ChannelReader, Grid
from kinegrove.edge.imaging.pyramid import Pyramid
from kinegrove.edge.kernels.kernel import I32_1D, U8_1D, U8_2D, U16_1D, Kernel, at, helper

CELLS = 4240  # In a picture of any size: 80 x 53 at 3:2.
LEAST_SIDE = 8  # Cells.
RIM = 2  # Cells read round the picture, since the outer two rings of a grid hold no true gradient.
MARGIN = 6  # Cells that repeat the border on each side of a plane, and so the farthest that a test may look.
STRIDE = 2  # Cells from one place to the next.
MOST_PLACES = CELLS // STRIDE**2 * 9 // 8  # Rounding adds at most half a row of the narrowest picture.

CHANNELS = 11  # The detector's ten, and the strength of the gradient, which those normalise away.
BLURS = 3  # None, 3 x 3, and 7 x 7 on top of that.
HEIGHT, OFF_CENTRE = CHANNELS * BLURS, CHANNELS * BLURS + 1
PLANES = OFF_CENTRE + 1


@helper
def _repeat_border(plane: U8_1D, rows: int, columns: int) -> None:
    width = columns + 2 * MARGIN
    for y in range(MARGIN, MARGIN + rows):
        row = plane[y * width :]
        first, last = row[MARGIN], row[at(MARGIN + columns - 1)]
        for x in range(MARGIN):
            row[at(x)], row[at(MARGIN + columns + x)] = first, last
    top, bottom = plane[MARGIN * width :], plane[(MARGIN + rows - 1) * width :]
    for y in range(MARGIN):
        above, below = plane[y * width :], plane[(MARGIN + rows + y) * width :]
        for x in range(width):
            above[at(x)] = top[at(x)]
        for x in range(width):
            below[at(x)] = bottom[at(x)]


@helper
def _blur(plane: U8_1D, rows: int, columns: int, radius: int, tall: U16_1D, out: U8_1D) -> None:
    """Box means, rounded. Both passes run on from one row into the next, which spoils only the margin."""
    width, side = columns + 2 * MARGIN, 2 * radius + 1
    count, source, target = rows * width, plane[(MARGIN - radius) * width :], out[MARGIN * width + radius :]
    for i in range(count):
        total = np.uint16(0)
        for k in range(side):
            total = np.uint16(total + source[at(i + k * width)])
        tall[at(i)] = total
    for i in range(count - 2 * radius):
        total = np.uint16(side * side // 2)
        for k in range(side):
            total = np.uint16(total + tall[at(i + k)])
        target[at(i)] = total // np.uint16(side * side)
    _repeat_border(out, rows, columns)


@Kernel
def fill_planes(channels: U8_1D, gradients: U16_1D, rows: int, columns: int, planes: U8_2D) -> None:
    """The planes with no blur, from a `ChannelReader`'s cells and sums for a grid with a margin of `RIM`."""
    read, width = columns + 2 * RIM, columns + 2 * MARGIN
    cells = (rows + 2 * RIM) * read
    for channel in range(CHANNELS):
        plane = planes[channel]
        for y in range(rows):
            start, target = (y + RIM) * read + RIM, plane[(y + MARGIN) * width + MARGIN :]
            if channel < CHANNELS - 1:
                source = channels[channel * cells + start :]
                for x in range(columns):
                    target[at(x)] = source[at(x)]
            else:
                sums = gradients[start:]
                for x in range(columns):
                    total = np.float32(0)
                    for k in range(6):
                        total += np.float32(sums[at(x + k * cells)])
                    target[at(x)] = np.int32(min(np.sqrt(np.float32(4) * total), np.float32(255)))
        _repeat_border(plane, rows, columns)


@Kernel
def blur_planes(rows: int, columns: int, tall: U16_1D, planes: U8_2D) -> None:
    for channel in range(CHANNELS):
        _blur(planes[channel], rows, columns, 1, tall, planes[CHANNELS + channel])
        _blur(planes[CHANNELS + channel], rows, columns, 3, tall, planes[2 * CHANNELS + channel])


def places_across(size: tuple[int, ...]) -> tuple[int, int]:
    """The rows and columns of places in a picture of `size`. Cells are square, unless the picture is very narrow."""
    count, least = CELLS // STRIDE**2, LEAST_SIDE // STRIDE
    rows = min(max(round((count * size[0] / size[1]) ** 0.5), least), count // least)
    return rows, round(count / rows)


class Planes:
    """Holds the planes of one picture of `size` (height, width) at a time.

    `data` is (PLANES, cells). The picture is tiled by `shape` (rows, columns) squares of `STRIDE` cells a side, and
    `places` has the index of the cell in the middle of each: cells are shifted by half of one to make that so.
    """

    def __init__(self, size: tuple[int, ...]) -> None:
        self.shape = places_across(size)
        self._cells = rows, columns = STRIDE * self.shape[0], STRIDE * self.shape[1]
        self._read = ChannelReader(Grid(rows + 2 * RIM, columns + 2 * RIM, RIM))
        left, top = UNIT * size[1] // (2 * columns), UNIT * size[0] // (2 * rows)
        self._box = np.array([[left, top, left + UNIT * size[1], top + UNIT * size[0]]], np.int32)
        y, x = np.ogrid[-MARGIN : rows + MARGIN, -MARGIN : columns + MARGIN]
        self._width = x.size
        self._tall = np.zeros(rows * x.size, np.uint16)
        planes = np.zeros((PLANES, y.size, x.size), np.uint8)
        planes[HEIGHT] = (255 * (y + 1) // rows).clip(0, 255)
        planes[OFF_CENTRE] = (255 * abs(2 * x + 2 - columns) // columns).clip(0, 255)
        self.data = planes.reshape(PLANES, -1)
        index = (y + MARGIN) * x.size + x + MARGIN
        self.places: I32_1D = index[MARGIN:-MARGIN:STRIDE, MARGIN:-MARGIN:STRIDE].astype(np.int32).ravel()

    def taps(self, probes: NDArray[np.int8]) -> NDArray[np.int32]:
        """Probes (n, 2, 4) of plane, dx, dy and weight, as `Forest.steps` takes them."""
        offsets = probes[..., :3] @ np.array([self.data.shape[1], 1, self._width])
        return np.stack([offsets, probes[..., 3]], axis=-1).reshape(-1, 4).astype(np.int32)

    def colours(self) -> NDArray[np.uint8]:
        """(3, places): brightness and the two colour differences."""
        return self.data[:3].take(self.places, axis=1)

    def load(self, pyramid: Pyramid) -> "Planes":
        channels, sums = self._read.with_sums(pyramid, self._box)
        fill_planes(channels[0], sums, *self._cells, self.data)
        blur_planes(*self._cells, self._tall, self.data)
        return self

    def restore(self, sharp: NDArray[np.uint8]) -> "Planes":
        """Stands in for `load`, given the first `CHANNELS` rows of `data` as that left them."""
        self.data[:CHANNELS] = sharp
        blur_planes(*self._cells, self._tall, self.data)
        return self
