"""Labelled objects in any format, from the split that suits what they are wanted for."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from kinegrove.edge.errors import InputError
from kinegrove.trainer.data.boxes.entries import Listing, Reading
from kinegrove.trainer.data.boxes.joining import join
from kinegrove.trainer.data.boxes.layouts import HELD_OUT, LEARNED, WHOLE, find_parts, holds_boxes
from kinegrove.trainer.data.paths import exists, is_folder
from kinegrove.trainer.data.pictures import Dataset, Picture, folder_pictures
from kinegrove.trainer.problems import refuse

Say = Callable[[str], None]


def find_objects(paths: Sequence[Path], images: Path | None, masks: bool, say: Say) -> tuple[Dataset, list[str]]:
    """What is sound in the training split of each file or folder, and the problems."""
    reading = Reading(images, "boxes", masks, say)
    return join([(path, partial(_read, path, LEARNED, "Learning from")) for path in paths], reading), reading.problems


def objects_to_score(path: Path, images: Path | None, masks: bool, say: Say) -> Dataset:
    """The first that there is of the test, validation and training splits, or a refusal with all its problems."""
    return _held_out(path, "Scoring", Reading(images, "boxes", masks, say))


def pictures_to_predict(source: Path, images: Path | None, say: Say) -> list[Picture]:
    """An image, all of a folder's images, or those that `eval` would take from a file. A COCO file's keep their ids."""
    if not exists(source):
        raise InputError(f"{source}: no such file or folder. Give an image, a folder or a COCO file.")
    if is_folder(source):
        try:
            return folder_pictures(source)
        except InputError:
            if not holds_boxes(source):  # Its images may lie elsewhere, or inside labelme's files.
                raise
    elif source.suffix.lower() != ".json" and not holds_boxes(source):
        return [Picture.unlabelled(source, 1)]
    return _held_out(source, "Predicting for", Reading(images, None, False, say)).pictures


def _held_out(path: Path, use: str, reading: Reading) -> Dataset:
    data = join([(path, partial(_read, path, (*HELD_OUT, *LEARNED), use))], reading)
    refuse(reading.problems)
    return data


def _read(path: Path, wanted: Sequence[str], use: str, reading: Reading) -> Listing:
    if not (parts := find_parts(path, reading.images)):
        raise InputError(
            f"{path}: holds no labelled boxes. Give a COCO file, or a folder of YOLO, Pascal VOC or labelme labels."
        )
    if (name := next((name for name in (WHOLE, *wanted) if name in parts), None)) is None:
        raise InputError(f"{path} is parted into splits, but has no labelled train split. Name the part to learn from.")
    place, read = parts.pop(name)
    if place:
        reading.say(f"{use} {place}" + (f", and not {', '.join(parts)}." if parts else "."))
    return read(reading)
