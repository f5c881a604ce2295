"""Chooses the task that `eval` scores, from the look of the data. Faults are left for that task's reader to name."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path, PureWindowsPath

from kinegrove.edge.errors import InputError
from kinegrove.edge.tasks import DETECTOR
from kinegrove.firmware_runner.video.reading import STILL_SUFFIXES, VIDEO_SUFFIXES
from kinegrove.trainer.data.boxes.layouts import holds_boxes
from kinegrove.trainer.data.coco.file import names_joints
from kinegrove.trainer.data.folders import walk_files
from kinegrove.trainer.data.frame_folders import looks_like_clips
from kinegrove.trainer.data.manifest import read_manifest
from kinegrove.trainer.data.paths import is_folder
from kinegrove.trainer.data.ranges.formats import format_of
from kinegrove.trainer.tasks.stills.segment.dataset import holds_masks
from kinegrove.trainer.tasks.trainer import DataKind, trainer_of


def suited_task(tasks: Sequence[str], data: Path, say: Callable[[str], None], fps: float | None = None) -> str:
    """The one of a bundle's `tasks` that best suits `data`, or else its first. Only videos have a use for `fps`."""
    reads = {task: trainer_of(task).reads for task in tasks}
    kind: DataKind
    if fps or format_of(data):
        kind = "videos"
    elif suits_detector(tasks, data):
        return DETECTOR.name
    elif tasks[1:] and looks_like_clips(data):
        kind = "videos"
    elif data.suffix.lower() == ".json":  # It may be large, so it is read only if that decides something.
        kind = "keypoints" if sum("boxes" in own for own in reads.values()) > 1 and names_joints(data) else "boxes"
    else:
        kind = "masks" if holds_masks(data) else "photos" if tasks[1:] and _lists_only_stills(data) else "videos"
    chosen = min(tasks, key=lambda task: reads[task].index(kind) if kind in reads[task] else math.inf)
    if kind == "boxes" == reads[chosen][0] and (passed := [task for task in tasks if reads[task][0] == "keypoints"]):
        say(f"Scoring the {chosen}, not {passed[0]}: no category of {data} names joints such as left_shoulder.")
    return chosen


def suits_detector(tasks: Sequence[str], data: Path) -> bool:
    """Whether `data` is labelled in a form that only a detector reads. That finds the splits by itself."""
    return DETECTOR.name in tasks and not ("segment" in tasks and holds_masks(data)) and holds_boxes(data)


def _lists_only_stills(data: Path) -> bool:
    """One video makes it data for actions, as thumbnails often lie beside clips."""
    if is_folder(data):
        suffixes = {path.suffix.lower() for path in walk_files(data, [])}
    else:
        try:
            rows = read_manifest(data, ("path", "label"), (), []).rows
        except InputError:
            return False
        suffixes = {PureWindowsPath(row.cells["path"]).suffix.lower() for row in rows}
    return bool(suffixes & (STILL_SUFFIXES - VIDEO_SUFFIXES)) and not suffixes & (VIDEO_SUFFIXES - STILL_SUFFIXES)
