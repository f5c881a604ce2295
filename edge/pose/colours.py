"""Colour models of one person's face and shirt and of the background, fitted to the window that shows them."""

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.kernels.kernel import I32_1D, I32_2D, U8_1D, U8_2D, U16_1D, Kernel, at, helper

HUES, SHADES = 16, 8  # Bins along each of two chromaticities, and along brightness.
BINS = SHADES * HUES * HUES
FACE, SHIRT, BACKGROUND, PERSON = 1, 2, 4, 8  # Bits that say what a cell is a sample of.
SAMPLED = -1.0, 1.4  # The top and bottom of all that is sampled, in body coordinates.
DARK = 24  # Grey levels added to the brightness that divides a colour difference, as dark colours are noise.


def sample_regions(x: NDArray[np.float64], y: NDArray[np.float64]) -> NDArray[np.uint8]:
    """The bits of the cells at these body coordinates."""
    aside = np.abs(x)
    face, shirt = (aside < 0.11) & (y > -0.3) & (y < -0.05), (aside < 0.2) & (y > 0.15) & (y < 0.6)
    background = (aside < 1.4) & (y > SAMPLED[0]) & (y < SAMPLED[1]) & ((aside > 0.8) | ((aside > 0.35) & (y < -0.1)))
    person = (aside < 0.6) & (y > -0.4) & (y < 1)
    return np.asarray(FACE * face + SHIRT * shirt + BACKGROUND * background + PERSON * person, np.uint8).ravel()


@helper
def _mean(values: I32_1D, regions: U8_1D, region: int, centre: int, spread: bool) -> int:
    """The mean over a region of `values`, or of their distances from `centre`."""
    total, count = np.int32(0), np.int32(0)
    for i in range(len(regions)):
        value = np.int32(values[at(i)] - centre)
        value = max(value, np.int32(-value)) if spread else value
        total = np.int32(total + (value if regions[at(i)] & region else np.int32(0)))
        count = np.int32(count + (np.int32(1) if regions[at(i)] & region else np.int32(0)))
    return int(total) // max(int(count), 1)


@helper
def _add_axis(values: I32_1D, regions: U8_1D, steps: int, least: int, bins: U16_1D, palette: U8_1D) -> None:
    """Append a digit to each cell's bin, and a bit to its palette colour. Both adapt to the person's colours."""
    middle = _mean(values, regions, PERSON, 0, False)
    gain = np.int32((steps << 12) // (7 * max(_mean(values, regions, PERSON, middle, True), least)))
    for i in range(len(regions)):
        value = np.int32(values[at(i)] - middle)
        digit = min(max(np.int32((np.int32(value * gain) >> 12) + steps // 2), np.int32(0)), np.int32(steps - 1))
        bins[at(i)] = bins[at(i)] * steps + digit
        palette[at(i)] = 2 * palette[at(i)] + (value > 0)


@helper
def _spread(counts: I32_1D, step: int, out: I32_1D) -> None:
    """Blur by [1 2 1] along the axis with this `step`. What runs off one row's end joins the next row."""
    for i in range(len(counts)):
        out[at(i)] = 2 * counts[at(i)]
    for i in range(len(counts) - step):
        out[at(i)] += counts[at(i + step)]
    for i in range(len(counts) - step):
        out[at(i + step)] += counts[at(i)]


@Kernel
def match_colours(
    planes: U8_2D, regions: U8_1D, values: I32_1D, bins: U16_1D, counts: I32_2D, shares: U8_2D, out: U8_2D
) -> None:
    """From luma and two colour differences, `out` gets four planes.

    Three are the probabilities, in 255ths, that a cell's colour comes from the face, the shirt or the background.
    The last is its colour in a palette of 8.
    """
    luma, palette = planes[0], out[3]
    for i in range(len(regions)):
        values[at(i)] = np.int32(np.sqrt(np.float32(luma[at(i)])) * np.float32(16))
        bins[at(i)] = palette[at(i)] = 0
    _add_axis(values, regions, SHADES, 8, bins, palette)
    for axis in range(1, 3):
        own = planes[axis]
        for i in range(len(regions)):
            colour, light = np.float32(own[at(i)]) - np.float32(128), np.float32(luma[at(i)]) + np.float32(DARK)
            values[at(i)] = np.int32(np.float32(256) * colour / light)
        _add_axis(values, regions, HUES, 6, bins, palette)
    spare = counts[3]
    for model in range(3):
        for i in range(BINS):
            counts[model, i] = 0
    face, shirt, background = counts[0], counts[1], counts[2]
    faces = shirts = backgrounds = 0
    for i in range(len(regions)):
        region, own_bin = regions[at(i)], bins[at(i)]
        if region & BACKGROUND:
            background[own_bin] += 1
            backgrounds += 1
        elif region & SHIRT:
            shirt[own_bin] += 1
            shirts += 1
        elif region & FACE:
            face[own_bin] += 1
            faces += 1
    for model in range(3):
        _spread(counts[model], 1, spare)
        _spread(spare, HUES, counts[model])
        _spread(counts[model], HUES * HUES, spare)
        for i in range(BINS):
            counts[model, i] = spare[i]
    one = np.float32(1)
    a, b, c = one / np.float32(faces + 1), one / np.float32(shirts + 1), one / np.float32(backgrounds + 1)
    for i in range(BINS):
        first, second, third = a * np.float32(face[i]), b * np.float32(shirt[i]), c * np.float32(background[i])
        gain = np.float32(255) / (first + second + third + np.float32(0.125))
        shares[0, i], shares[1, i] = np.int32(gain * first), np.int32(gain * second)
        shares[2, i] = np.int32(gain * third)
    for model in range(3):
        table, target = shares[model], out[model]
        for i in range(len(regions)):
            target[at(i)] = table[bins[at(i)]]
