"""Catches the slips in output paths that would destroy a file, before anything is opened."""

import os
import re
from codecs import BOM_UTF8
from collections.abc import Sequence
from pathlib import Path

from edge.errors import InputError
from firmware_runner.video import STILL_SUFFIXES, VIDEO_SUFFIXES

NAMED = {
    **dict.fromkeys(STILL_SUFFIXES, "photo"),
    **dict.fromkeys(VIDEO_SUFFIXES, "video"),
    ".kgb": "bundle",
    ".csv": "spreadsheet",
    ".toml": "settings file",
    ".onnx": "graph",
}


def _identity(path: Path) -> object:
    """What two names of one file share. None for devices and pipes, which may be named twice."""
    try:
        status = path.stat()
    except OSError:
        return os.path.realpath(path)
    return (status.st_dev, status.st_ino) if path.is_file() else None


def _check_creatable(path: Path) -> None:
    """So that one bad path is found before another output has been emptied."""
    nearest = next(each for each in (path, *path.absolute().parents) if os.path.exists(each))  # noqa: PTH110
    usable = os.access(nearest, os.W_OK) and nearest.is_dir() != (nearest == path)
    if not usable:
        raise InputError(f"{path} cannot be written. Choose another output path.")


def _holds_labels(path: Path) -> bool:
    """COCO labels are one JSON object. Results are a list, or lines that start with their type or image."""
    if path.suffix.lower() != ".json" or not path.is_file():
        return False
    with path.open("rb") as file:
        start = file.read(4096).removeprefix(BOM_UTF8).lstrip()
    results = rb'{"type": "[a-z]+", "(time|final)"|{"path": ".*", "label": ".*", "scores": {'
    return start.startswith(b"{") and not re.match(results, start)


def check_outputs(
    inputs: Sequence[Path], outputs: Sequence[Path | None], video: Path | None = None, bundle: Path | None = None
) -> None:
    """`outputs` get JSON, and `video` an MP4. None stands for an output that is not asked for."""
    taken = {_identity(path) for path in inputs}
    for path in filter(None, [*outputs, video, bundle]):
        if (identity := _identity(path)) and identity in taken:
            raise InputError(f"{path} is named twice, and would be overwritten. Give each output its own path.")
        taken.add(identity)
        _check_creatable(path)
        suffix = path.suffix.lower()
        named = NAMED.get(suffix)
        if path is video and named and suffix not in (".mp4", ".m4v", ".mov"):
            raise InputError(f"--save-video writes MP4, so {path} is the wrong name for it. End it in .mp4.")
        if named and path is not video and (path, named) != (bundle, "bundle"):
            fix = "End it in .kgb, and use --onnx DIR for graphs" if path is bundle else "Choose another name"
            raise InputError(f"{path} is a {named}'s name, but this output is no {named}. {fix}.")
        if _holds_labels(path) or (path.name == "classes.txt" and path.is_file()):
            raise InputError(f"{path} holds labels or other data, which would be lost. Choose another name.")
