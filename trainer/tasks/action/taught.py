"""Which snippets of a stream stand for a labelled range.

People mark a fall from its first movement to its last, while a stream gives a snippet every few frames, and none fits
that range exactly. So an action is learned from every snippet that it mostly fills, with what came before and after.
"""

from kinegrove.edge.action.settings import FeatureSettings
from kinegrove.edge.action.vfast import RADIUS
from kinegrove.edge.results import BACKGROUND
from kinegrove.trainer.tasks.action.dataset import Clip

LEAST_SHARE = 0.5  # Of the snippet or the range, whichever is shorter.
SLACK = 0.01  # Seconds.


def _is_action(clip: Clip, features: FeatureSettings) -> bool:
    """Whether it is a range that is read with its context. The paper trims its clips, as format 1 did."""
    return clip.label != BACKGROUND and not clip.is_whole and features.actor_size > 0


def context(clip: Clip, features: FeatureSettings) -> tuple[float, float]:
    """The seconds of the recording to read. Background gets no more than its own, as an action may lie next to it."""
    extra = features.snippet_seconds * _is_action(clip, features)
    return max(clip.start - extra, 0), clip.end + extra


def teaches(clip: Clip, features: FeatureSettings, time: float) -> bool:
    """Whether the snippet that is due at `time` stands for the clip."""
    if not _is_action(clip, features):
        return clip.start - SLACK <= time <= clip.end + SLACK
    end = time - RADIUS / features.rate
    begins = max(end - features.snippet_seconds, 0)
    shared = min(end, clip.end) - max(begins, clip.start)
    return shared > 0 and shared >= LEAST_SHARE * min(end - begins, clip.end - clip.start)
