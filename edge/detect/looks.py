"""Chooses where a stream is searched: round each track, and wherever something new has come into the scene."""

import math
from collections.abc import Sequence

from kinegrove.edge.tracking.heights import Heights
from kinegrove.edge.tracking.track import Track

Look = tuple[float, float, float, float, float, float]  # In pixels. `edge.detect.regions` explains it.

FOUND_GROWTH, MISSED_GROWTH = 1.16, 1.35  # How much taller or shorter than a track its next detection may be.
LEAST_AREA = 0.06  # Of the square of the least height: the changed pixels of the smallest object worth a search.
PROPOSALS = 3.0  # For each square of a look whose side is its least height.
PART, GROUP = 2.0, 3.0  # A changed region may be this many times shorter than its object, or taller.


def round_track(track: Track, time: float) -> Look:
    place, spread = track.expected(time)
    left, top, right, bottom = track.box_at(place)
    reach, height = min(1.5 * spread, 1) * track.side, bottom - top
    growth = (
        FOUND_GROWTH
        if track.seen == track.motion.time and track.shown and track.detection.margin > 0
        else MISSED_GROWTH
    )
    return left - reach, top - reach, right + reach, bottom + reach, height / growth, height * growth


def round_blob(blob: Sequence[int], heights: Sequence[Heights], least: float) -> Look | None:
    """None if it is too small to matter. Once `heights` are known, only those and its own are searched."""
    left, top, right, bottom, area = blob
    tall = bottom - top
    low, high = max(tall / GROUP, least), max(PART * tall, 1.3 * least)
    usual = [each.at(row) for each in heights for row in (top + min(tall, low), bottom)]
    if known := [each for each in usual if each] if all(usual) else []:
        shortest = min(height * math.exp(-2 * spread) for height, spread in known)
        tallest = max(height * math.exp(2 * spread) for height, spread in known)
        if area < LEAST_AREA * min(shortest, max(tall, least)) ** 2:
            return None
        low, high = min(shortest, tall / 1.3), max(min(tallest, 1.5 * high), 1.2 * tall)
    if area < LEAST_AREA / 2 * low**2:
        return None
    reach = 0.1 * tall
    return left - reach, top - reach, right + reach, bottom + reach, low, high


def proposals_for(look: Look, least: float) -> int:
    left, top, right, bottom, low, _ = look
    return max(round(PROPOSALS * (right - left) * (bottom - top) / max(low, least) ** 2), 3)
