"""Which snippets of a stream stand for a labelled range.

People mark a fall from its first movement to its last, while a stream gives a snippet every few frames, and none fits
that range exactly. So an action is learned from every snippet that it mostly fills, with what came before and after.
"""

import math

from kinegrove.edge.action.settings import FeatureSettings
from kinegrove.edge.action.vfast import RADIUS
from kinegrove.edge.results import BACKGROUND
from kinegrove.trainer.tasks.action.dataset import Clip

LEAST_SHARE = 0.5  # Of the snippet or the range, whichever is shorter.


def context(clip: Clip, features: FeatureSettings) -> tuple[float, float]:
    """The seconds of the recording to read. Background gets no more than its own, as an action may lie next to it."""
    extra = 0 if clip.label == BACKGROUND else features.snippet / features.rate
    return max(clip.start - extra, 0), clip.end + extra


def teaches(clip: Clip, features: FeatureSettings, time: float) -> bool:
    """Whether the snippet that is due at `time` does."""
    if clip.label == BACKGROUND or (clip.start, clip.end) == (0, math.inf):
        return True
    length, end = features.snippet / features.rate, time - RADIUS / features.rate
    begins = max(end - length, 0)
    shared = min(end, clip.end) - max(begins, clip.start)
    return shared >= LEAST_SHARE * min(end - begins, clip.end - clip.start)
