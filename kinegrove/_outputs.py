"""Catches the slips in output paths that would destroy a file, before anything is opened."""

import os
from collections.abc import Sequence
from pathlib import Path

from edge.errors import InputError
from firmware_runner.video import VIDEO_SUFFIXES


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


def check_outputs(inputs: Sequence[Path], outputs: Sequence[Path | None], video: Path | None = None) -> None:
    """`outputs` get text or a bundle, and `video` an MP4. None stands for an output that is not asked for."""
    taken = {_identity(path) for path in inputs}
    for path in filter(None, [*outputs, video]):
        if (identity := _identity(path)) and identity in taken:
            raise InputError(f"{path} is named twice, and would be overwritten. Give each output its own path.")
        taken.add(identity)
        _check_creatable(path)
        suffix = path.suffix.lower()
        if suffix in VIDEO_SUFFIXES and path is not video:
            raise InputError(f"{path} is a video's name, but this output is no video. Choose another name.")
        if suffix in VIDEO_SUFFIXES - {".mp4", ".m4v", ".mov"}:
            raise InputError(f"--save-video writes MP4, so {path} is the wrong name for it. End it in .mp4.")
