"""Chooses the task that `eval` scores, from the look of the data. Faults are left for that task's reader to name."""

import os
from collections.abc import Callable, Collection
from pathlib import Path, PureWindowsPath

from edge.errors import InputError
from firmware_runner.video import STILL_SUFFIXES, VIDEO_SUFFIXES
from trainer.coco.file import names_joints
from trainer.folders import walk_files
from trainer.manifest import read_manifest
from trainer.stills.segment.dataset import holds_masks


def suited_task(tasks: Collection[str], data: Path, say: Callable[[str], None]) -> str:
    """The one of a bundle's `tasks` that best suits `data`, or else its first."""
    if data.suffix.lower() == ".json":
        order = ["pose", "detector"]
        if "pose" in tasks and "detector" in tasks and not names_joints(data):
            order.reverse()
            say(f"Scoring the detector, not pose: no category of {data} names joints such as left_shoulder.")
    elif holds_masks(data):
        order = ["segment"]
    elif "image" in tasks and "action" in tasks and _lists_only_stills(data):
        order = ["image"]
    else:
        order = ["action", "image", "segment"]
    return next(task for task in (*order, *tasks) if task in tasks)


def _lists_only_stills(data: Path) -> bool:
    """One video makes it data for actions, as thumbnails often lie beside clips."""
    if os.path.isdir(data):  # noqa: PTH112 (Path.is_dir raises on a name that is too long)
        suffixes = {path.suffix.lower() for path in walk_files(data, [])}
    else:
        try:
            rows = read_manifest(data, ("path", "label"), (), []).rows
        except InputError:
            return False
        suffixes = {PureWindowsPath(row.cells["path"]).suffix.lower() for row in rows}
    return bool(suffixes & (STILL_SUFFIXES - VIDEO_SUFFIXES)) and not suffixes & (VIDEO_SUFFIXES - STILL_SUFFIXES)
