"""What the recordings of a data set hold, and the frames that they lack."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

from kinegrove.edge.errors import InputError
from kinegrove.firmware_runner.video.losses import Loss, Losses, describe_losses, spans
from kinegrove.trainer.data.frame_folders import recording_digest
from kinegrove.trainer.jobs.workers import Workers
from kinegrove.trainer.problems import abridged
from kinegrove.trainer.tasks.action.dataset import Clip

SLACK = 0.5  # Seconds by which ranges may overlap, or reach past their video, through rounding.
GRAZE = 0.1  # Seconds by which a range may reach into a hole.


def digests(clips: Sequence[Clip]) -> list[str]:
    """Of each clip's whole recording."""
    digest = cache(recording_digest)
    return [digest(clip.path, clip.fps) for clip in clips]


def empty_range(clip: Clip) -> InputError:
    return InputError(f"{clip}: the video has no frame in this range. Give times in seconds from its start.")


def missing_frames(clip: Clip, losses: Losses) -> str | None:
    """Why a labelled range is refused, if it is. A whole file or a gap claims no more than is there."""
    if clip.optional or clip.is_whole:
        return None
    found = losses.within(clip.start, clip.end)
    end = losses.ends if clip.end == math.inf else clip.end
    slack = min(SLACK, (end - clip.start) / 2)
    if holes := [x for x in found if x.kind == "hole" and min(x.end, end) - max(x.start, clip.start) > GRAZE]:
        return f"{clip}: the video has no frames {spans(holes)}. Label what is there, or copy the video again."
    if (cut := [x for x in found if x.kind == "cut"]) and end - losses.ends > GRAZE:
        return describe_losses(f"{clip}: the video", cut)
    if end - losses.ends > slack:
        return f"{clip}: the video ends at {losses.ends:.1f} s. Give times in seconds from its start."
    if losses.begins - clip.start > slack:
        return f"{clip}: the picture begins at {losses.begins:.1f} s. Give times as a player shows them."
    return None


def name_losses(found: Iterable[tuple[Path, Loss]], workers: Workers) -> None:
    """Says a line for each recording."""
    recordings = defaultdict(list)
    for path, loss in found:
        recordings[path].append(loss)
    if lines := [f"Warning: {describe_losses(path, losses)}" for path, losses in recordings.items()]:
        workers.say(abridged(lines, "more recordings that lack frames"))
