"""What the recordings of a data set lack: a frame rate, or frames."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from kinegrove.edge.errors import InputError
from kinegrove.firmware_runner.video.losses import Loss, Losses, describe_losses, spans
from kinegrove.firmware_runner.video.reading import lacks_rate
from kinegrove.trainer.jobs.workers import Workers
from kinegrove.trainer.problems import abridged
from kinegrove.trainer.tasks.action.dataset import Clip

SLACK = 0.5  # Seconds by which ranges may overlap, or reach past their video, through rounding.
GRAZE = 0.1  # Seconds by which a range may reach into a hole.


def with_fps(clips: Sequence[Clip], fps: float | None) -> list[Clip]:
    """The clips, with `fps` as the rate of each raw stream that states none. The others keep their own times."""
    if fps is None or not clips:
        return list(clips)
    raw = set(filter(lacks_rate, {clip.path for clip in clips}))
    if not raw:
        raise InputError("--fps is for raw streams that state no rate, and the data has none. Leave it out.")
    return [replace(clip, fps=fps) if clip.path in raw else clip for clip in clips]


def empty_range(clip: Clip) -> InputError:
    return InputError(f"{clip}: the video has no frame in this range. Give times in seconds from its start.")


def missing_frames(clip: Clip, losses: Losses) -> str | None:
    """Why a labelled range is refused, if it is. A whole file or a gap claims no more than is there."""
    if clip.optional or (clip.start, clip.end) == (0, math.inf):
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
