"""What a fixed camera sees when nothing is there: a running mean and deviation for each pixel of a small picture.

A pixel has changed if  |Y - gain * mean Y| + COLOUR * (the same for both colours) > floor + SPREAD * deviation.
The gain is the median ratio of the frame to the mean, so it follows exposure and daylight. The deviation grows
wherever things keep changing, as leaves and clocks do.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.imaging.pyramid import NEUTRAL, Pyramid
from kinegrove.edge.kernels.kernel import F32_1D, F32_2D, F64_1D, I32_1D, U8_1D, U8_2D, Kernel, at, helper
from kinegrove.edge.tracking.shift import orientation_correlation, shifted

MOST_PIXELS = 60_000
MIDDLES = np.array([0, NEUTRAL, NEUTRAL], np.float32)[:, None, None]
DEVIATION = 3  # The plane after the three means.
COLOUR, SPREAD = 1.0, 2.5
FLOOR, LEAST_FLOOR = 0.12, 4.0  # Of the mean luma, and in grey levels.
MEAN_SECONDS, DEVIATION_SECONDS = 4.0, 8.0
RATIOS, RATIO_UNIT = 512, 64
SAMPLES = 1500  # Pixels that the gain and the extent of a change are judged by.
MOST_CHANGED, MOST_EDGES_CHANGED = 0.55, 0.5  # Shares beyond which the scene is another. A knock changes only edges.
COVER = 0.12  # Of a box's sides, added on each side for what sticks out of it.
RESCALE = 1.25  # The mean is scaled once the gain is this far from 1.
# The findings of `compare`.
GAIN, BRIGHTNESS, THRESHOLD, CHANGED, EDGES_CHANGED, FINDINGS = range(6)


@helper
def _difference(planes: U8_2D, start: int, model: F32_2D, gain: Any, i: int) -> Any:
    luma = np.float32(planes[0, at(start + i)]) - min(gain * model[0, at(i)], np.float32(255))
    blue = np.float32(planes[1, at(start + i)]) - np.float32(NEUTRAL) - gain * model[1, at(i)]
    red = np.float32(planes[2, at(start + i)]) - np.float32(NEUTRAL) - gain * model[2, at(i)]
    return abs(luma) + np.float32(COLOUR) * (abs(blue) + abs(red))


@Kernel
def compare(
    planes: U8_2D, start: int, model: F32_2D, covered: U8_2D, ratios: I32_1D, changed: U8_1D, findings: F32_1D
) -> None:
    """Mark the `changed` pixels of the level at `start`. The `findings` are of those that are not `covered`."""
    count, width = len(changed), covered.shape[1]
    step, free, total = max(count // SAMPLES, 1) | 1, 0, 0
    for i in range(RATIOS):
        ratios[i] = 0
    for sample in range(count // step):
        i = sample * step
        total += planes[0, start + i]
        if not covered[i // width, i % width]:
            ratio = RATIO_UNIT * (planes[0, start + i] + 1.0) / (model[0, i] + 1.0)
            ratios[min(int(ratio + 0.5), RATIOS - 1)] += 1
            free += 1
    median, below = 0, 0
    while 2 * (below + ratios[median]) < free:
        below, median = below + ratios[median], median + 1
    gain = np.float32(max(median, 1) / RATIO_UNIT if free else 1.0)
    brightness = total / (count // step)
    floor = np.float32(max(FLOOR * brightness, LEAST_FLOOR))
    for i in range(count):
        changed[at(i)] = (
            _difference(planes, start, model, gain, i) > floor + np.float32(SPREAD) * model[DEVIATION, at(i)]
        )
    moved, edges, edges_moved = 0, 0, 0
    for sample in range((count - width) // step):
        i = sample * step
        if not covered[i // width, i % width]:
            moved += changed[i]
            for other in (i + 1, i + width):
                slope = gain * (model[0, other] - model[0, i])
                if abs(slope) > 1.5 * floor:
                    left = (np.float32(planes[0, start + other]) - np.float32(planes[0, start + i])) / slope
                    edges, edges_moved = edges + 1, edges_moved + (changed[i] | changed[other]) * (left < 0.4)
    findings[GAIN], findings[BRIGHTNESS], findings[THRESHOLD] = gain, brightness, floor
    findings[CHANGED], findings[EDGES_CHANGED] = moved / (free + 1), edges_moved / (edges + 0.01 * free + 1)


@Kernel
def learn(
    planes: U8_2D, start: int, covered: U8_1D, unseen: U8_1D, findings: F32_1D, rates: F32_1D, model: F32_2D
) -> None:
    """Move the mean and the deviation by their `rates` where nothing is `covered`. What was `unseen` is copied."""
    gain, floor, zero, one = findings[GAIN], findings[THRESHOLD], np.float32(0), np.float32(1)
    slow, slower, inverse = rates[0], rates[1], one / gain
    for i in range(len(covered)):
        deviation = model[DEVIATION, at(i)]
        seen = min(_difference(planes, start, model, gain, i), floor + floor + np.float32(SPREAD) * deviation)
        model[DEVIATION, at(i)] = deviation + (zero if covered[at(i)] | unseen[at(i)] else slower) * (seen - deviation)
    for plane in range(3):
        pixels, mean, middle = planes[plane, start:], model[plane], np.float32(NEUTRAL if plane else 0)
        for i in range(len(covered)):
            rate = (one if unseen[at(i)] else slow) * np.float32(covered[at(i)] == 0)
            mean[at(i)] += rate * ((np.float32(pixels[at(i)]) - middle) * inverse - mean[at(i)])
    for i in range(len(covered)):
        unseen[at(i)] &= covered[at(i)]


@Kernel
def mark_boxes(boxes: F64_1D, scale: int, mask: U8_2D) -> None:
    """Set the pixels, each `scale` wide, that the `boxes` touch once they are grown by `COVER`. They lie end to end."""
    for first in range(0, len(boxes), 4):
        left, top, right, bottom = boxes[first], boxes[first + 1], boxes[first + 2], boxes[first + 3]
        across, down = COVER * (right - left), COVER / 2 * (bottom - top)
        start, end = _span((left - across) / scale, (right + across) / scale, mask.shape[1])
        for y in range(*_span((top - down) / scale, (bottom + down) / scale, len(mask))):
            for x in range(start, end):
                mask[at(y), at(x)] = 1


@helper
def _span(low: float, high: float, length: int) -> tuple[int, int]:
    return int(min(low, length)) if low > 0 else 0, min(int(min(high, length)) + 1, length) if high > -1 else 0


class Background:
    """For frames of `size` (height, width). A pixel of its own stands for `scale` of theirs each way.

    `changed`, `covered` and `unseen` are masks. The caller covers what it follows, which is then not learned, and
    marks as unseen what was covered from the start.
    """

    def __init__(self, size: tuple[int, int]) -> None:
        self.level = 0
        while (size[0] >> self.level) * (size[1] >> self.level) > MOST_PIXELS and min(size) >> self.level > 1:
            self.level += 1
        self.scale, shape = 1 << self.level, (size[0] >> self.level, size[1] >> self.level)
        self.changed, self.covered, self.unseen = (np.zeros(shape, np.uint8) for _ in range(3))
        self.model, self.findings = np.zeros((4, self.changed.size), np.float32), np.ones(FINDINGS, np.float32)
        self._ratios, self._age = np.zeros(RATIOS, np.int32), -1.0

    def view(self, pyramid: Pyramid) -> tuple[NDArray[np.uint8], int]:
        """The planes, and where this level starts in them."""
        return pyramid.planes, int(pyramid.levels[self.level, 0])

    def compare(self, pyramid: Pyramid) -> tuple[complex, bool]:
        """Find what has changed. Returns how far the whole picture has moved, as x + iy in the frame's pixels, and
        whether the model has started again from this frame, as it does if no move explains a change to most of it.
        """
        shift = 0j
        if not (known := self._age >= 0 and self._matches(pyramid)):
            picture, model = pyramid.level(self.level) - MIDDLES, self.model.reshape(4, *self.changed.shape)
            if self._age >= 0 and (shift := orientation_correlation(model[0], picture[0])):
                model[:] = shifted(model, shift, np.vstack([picture / self.findings[GAIN], model[DEVIATION:]]))
                self.unseen[:], self.covered[:] = (
                    shifted(each, shift, 0 * each) for each in (self.unseen, self.covered)
                )
                known = self._matches(pyramid)
            if not known:
                model[:3], model[DEVIATION], self.unseen[:], self._age = picture, 0, 0, 0.0
                self._matches(pyramid)
        if not 1 / RESCALE < self.findings[GAIN] < RESCALE:
            self.model[:3] *= self.findings[GAIN]
            self.findings[GAIN] = 1
        return shift * self.scale, not known

    def _matches(self, pyramid: Pyramid) -> bool:
        compare(*self.view(pyramid), self.model, self.covered, self._ratios, self.changed.ravel(), self.findings)
        return bool(self.findings[CHANGED] <= MOST_CHANGED and self.findings[EDGES_CHANGED] <= MOST_EDGES_CHANGED)

    def learn(self, pyramid: Pyramid, seconds: float) -> None:
        """From the frame last compared, which stands for so many `seconds`. A young model learns faster."""
        self._age += seconds
        rates = [seconds / (min(each, self._age + 1) + seconds) for each in (MEAN_SECONDS, DEVIATION_SECONDS)]
        masks = self.covered.ravel(), self.unseen.ravel()
        learn(*self.view(pyramid), *masks, self.findings, np.array(rates, np.float32), self.model)
