"""Catches an output that is named as another sort of file, as in `run -o out.mp4`, which wants `--save-video`."""

from pathlib import Path

from kinegrove.edge.errors import InputError
from kinegrove.firmware_runner.video.reading import STILL_SUFFIXES, VIDEO_SUFFIXES

NAMED = {
    **dict.fromkeys(STILL_SUFFIXES, "photo"),
    **dict.fromkeys(VIDEO_SUFFIXES, "video"),
    ".kgb": "bundle",
    ".csv": "spreadsheet",
    ".toml": "settings file",
    ".onnx": "graph",
}


def check_name(path: Path | None, *suffixes: str, hint: str = "") -> None:
    """`suffixes` suit the output. So does any that tells nothing."""
    if path and (suffix := path.suffix.lower()) in NAMED and suffix not in suffixes:
        raise InputError(f"{path} is a {NAMED[suffix]}'s name, which misleads here. End it in {suffixes[0]}{hint}.")
