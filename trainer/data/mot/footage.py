"""Finds a MOTChallenge file, and the video or the pictures that it labels."""

import configparser
import os
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path

from kinegrove.edge.errors import InputError
from kinegrove.firmware_runner.video.reading import VIDEO_SUFFIXES, Frame, read_and_report
from kinegrove.firmware_runner.video.track import LEAST_RATE, MOST_RATE
from kinegrove.trainer.data.frame_folders import list_frames, read_numbered
from kinegrove.trainer.data.manifest import read_text
from kinegrove.trainer.data.mot.file import has_rows
from kinegrove.trainer.data.paths import is_file, is_folder

TRUTHS = ("gt/gt.txt", "gt.txt")
INFO = "seqinfo.ini"


def _truths(folder: Path) -> list[Path]:
    """Its own, or else those of the sequences in it."""
    return [folder / name for name in TRUTHS if is_file(folder / name)] or sorted(folder.glob(f"*/{TRUTHS[0]}"))


def holds_tracks(data: Path) -> bool:
    if is_folder(data):
        return any(map(has_rows, _truths(data)))
    if data.suffix.lower() in VIDEO_SUFFIXES:
        return has_rows(data.with_suffix(".txt"))
    return data.name == "gt.txt" or (is_file(data) and (has_rows(data) or _is_zipped(data)))


def _is_zipped(path: Path) -> bool:
    """As CVAT exports them."""
    try:
        with zipfile.ZipFile(path) as archive:
            return any(name.endswith(TRUTHS[0]) for name in archive.namelist())
    except (OSError, zipfile.BadZipFile):
        return False


def find_truth(data: Path) -> Path:
    if not is_folder(data):
        if data.suffix.lower() in VIDEO_SUFFIXES:
            raise InputError(f"{data} is a video. Name its MOTChallenge file, such as {data.with_suffix('.txt')}.")
        if data.suffix.lower() == ".zip":
            raise InputError(f"{data} is an archive. Unzip it, and name the folder.")
        return data
    found = _truths(data)
    if not found:
        raise InputError(f"{data} has no {TRUTHS[0]}. Name the MOTChallenge file.")
    if found[1:]:
        raise InputError(f"{data} holds {len(found)} files of tracks. Name one, such as {found[0]}.")
    return found[0]


def find_footage(truth: Path) -> Path:
    """The video of the same name, or else its sequence's pictures or only video."""
    beside = [each for each in _videos(truth.parent) if each.stem.casefold() == truth.stem.casefold()]
    if not beside and "gt" in (truth.stem, (folder := truth.absolute().parent).name):
        sequence = Path(os.path.normpath(truth.parent / "..")) if folder.name == "gt" else truth.parent
        if (pictures := sequence / _info(sequence).get("imdir", "img1")).is_dir() and any(pictures.iterdir()):
            return pictures
        beside = _videos(sequence)
    if len(beside) != 1:
        cause = f"{' and '.join(each.name for each in beside[:2])} both lie" if beside else "no video of its name lies"
        raise InputError(f"{truth}: {cause} beside it. Name the video that it labels, with --video.")
    return beside[0]


def read_footage(source: Path, grey: bool, fps: float | None) -> Iterator[Frame]:
    """A video as `run` reads it, or a folder's pictures in the order of their numbers."""
    if not is_folder(source):
        return read_and_report(str(source), grey=grey, fps=fps, actions=False)
    # Tracks count the pictures that are there, whatever their names.
    frames = [frame._replace(place=place) for place, frame in enumerate(list_frames(source))]
    return read_numbered(frames, fps or _rate(source), grey=grey)


def _videos(folder: Path) -> list[Path]:
    return sorted(each for each in folder.glob("[!.]*") if each.suffix.lower() in VIDEO_SUFFIXES)


def _info(sequence: Path) -> dict[str, str]:
    """With keys in lower case."""
    parser = configparser.ConfigParser(interpolation=None)
    if (sequence / INFO).is_file():
        try:
            parser.read_string(read_text(sequence / INFO))
        except configparser.Error:
            raise InputError(f"{sequence / INFO} is malformed. Write [Sequence], and under it frameRate=25.") from None
    return {key: value for section in parser.values() for key, value in section.items()}


def _rate(pictures: Path) -> float:
    stated = _info(pictures.absolute().parent).get("framerate", "")
    if not (re.fullmatch(r"\d+(\.\d*)?", stated) and LEAST_RATE <= float(stated) <= MOST_RATE):
        raise InputError(f"{pictures} holds pictures, and no {INFO} beside it gives a usable frameRate. Give --fps N.")
    return float(stated)
