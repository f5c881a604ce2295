"""Data sets that come parted into train/, val/ and test/."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from kinegrove.edge.errors import InputError
from kinegrove.trainer.data.folders import class_folders
from kinegrove.trainer.data.paths import is_folder

TRAIN, VALIDATION, TEST = ("train", "training"), ("val", "valid", "validation"), ("test", "testing")


def _splits(folder: Path) -> dict[str, Path]:
    """By their names in lower case. A class may be called train or test too, but then it holds files, not folders, or
    it stands alone among other classes.
    """
    with suppress(OSError):  # The task's reader names the fault.
        children = class_folders(folder, None, [])[0]
        named = [child for child in children if child.name.lower() in (*TRAIN, *VALIDATION, *TEST)]
        if any(class_folders(child, None, [])[0] for child in named) and len(named) >= min(len(children), 2):
            if len(splits := {child.name.lower(): child for child in named}) < len(named):
                raise InputError(f"{folder}: two of its folders differ only in case. Name the one to use.")
            return splits
    return {}


def _choose(folder: Path, wanted: Sequence[str], use: str, say: Callable[[str], None]) -> Path:
    if not (is_folder(folder) and (splits := _splits(folder))):
        return folder
    chosen = next((splits[name] for name in wanted if name in splits), None)
    if chosen is None:
        raise InputError(f"{folder} is parted into splits, but has no train folder. Name the folder to learn from.")
    others = [f"{child.name}/" for child in class_folders(folder, None, [])[0] if child != chosen]
    say(f"{use} {chosen}" + (f", and not {', '.join(others)}." if others else "."))
    return chosen


def training_split(folder: Path, say: Callable[[str], None]) -> Path:
    """`folder`, or its train/ if it is parted so."""
    return _choose(folder, TRAIN, "Learning from", say)


def scoring_split(folder: Path, say: Callable[[str], None]) -> Path:
    """`folder`, or if it is parted so, the first that it has of test/, val/ and train/."""
    return _choose(folder, (*TEST, *VALIDATION, *TRAIN), "Scoring", say)
