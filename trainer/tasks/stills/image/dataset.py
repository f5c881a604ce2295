"""Labelled images from class folders and CSV files. No image is opened here."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import compress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.errors import InputError
from kinegrove.edge.results import BACKGROUND
from kinegrove.edge.stills.model import MAX_CLASSES
from kinegrove.firmware_runner.video.reading import STILL_SUFFIXES
from kinegrove.trainer.data.folders import class_folders
from kinegrove.trainer.data.image_files import find_images
from kinegrove.trainer.data.labels import case_clashes, check_class_count, lookalikes, parse_label, tidy
from kinegrove.trainer.data.locate import locate
from kinegrove.trainer.data.manifest import read_manifest
from kinegrove.trainer.data.pictures import Picture
from kinegrove.trainer.problems import gathering, quote
from kinegrove.trainer.tasks.stills.image.label_lists import ONE_A_ROW, find_lists
from kinegrove.trainer.tasks.stills.segment.dataset import holds_masks

_LAYOUTS = "Give a folder with a folder per class, or a CSV file with path,label."


@dataclass(frozen=True, slots=True, eq=False)
class LabelledImages:
    """`targets` is (pictures, classes). A picture has exactly one class, or with `several` any number, even none."""

    classes: list[str]
    pictures: list[Picture]
    targets: NDArray[np.bool_]
    several: bool

    @property
    def groups(self) -> list[str]:
        return [each.group for each in self.pictures]

    def part(self, numbers: NDArray[np.intp]) -> "LabelledImages":
        """Those pictures, and the classes that they show."""
        shown = np.asarray(self.targets[numbers].any(axis=0))
        pictures, classes = [self.pictures[number] for number in numbers], list(compress(self.classes, shown))
        return LabelledImages(classes, pictures, self.targets[np.ix_(numbers, shown)], self.several)


class _Entry(NamedTuple):
    """What one file or line, `where`, says of an image. The label and the group may be blank."""

    path: Path
    label: str
    group: str
    where: str
    negative: bool = False


def find_labelled(
    paths: Sequence[Path], negatives: Path | None, several: bool = False
) -> tuple[LabelledImages, list[str]]:
    """The images of every source, each once, ordered by source and then by path, and the problems.

    The data has several labels an image if some image has, or if `several` says so.
    """
    problems: list[str] = []
    readers = [partial(_read_source, path, negatives, problems) for path in paths]
    if negatives is not None:
        readers.append(partial(_read_negatives, negatives, problems))
    # Keyed by real path, so that links and other spellings of one file count as one image.
    images: dict[str, list[_Entry]] = defaultdict(list)
    for read in readers:
        with gathering(problems):
            for entry in sorted(read(), key=lambda entry: unicodedata.normalize("NFC", os.path.normpath(entry.path))):
                images[os.path.realpath(entry.path)].append(entry)
    entries = [entry for own in images.values() for entry in own]
    labels = [{entry.label for entry in own} - {""} for own in images.values()]
    several = several or any(len(own) > 1 for own in labels)
    # A refused row may be the one that gives an image its second label, and so makes blank labels right.
    blanks_pass = several or bool(problems)
    problems += lookalikes((entry.label, entry.where) for entry in entries if entry.label)
    problems += case_clashes("label", ((entry.label, entry.where) for entry in entries))
    problems += case_clashes("group", ((entry.group, entry.where) for entry in entries))
    problems += [problem for own in images.values() for problem in _contradictions(own, blanks_pass)]
    if not (any(labels) or problems):
        problems.append(f"No image in the data has a label. {_LAYOUTS}")
    if not several:
        for own, found in zip(labels, images.values(), strict=True):
            if not own and any(entry.negative for entry in found):
                own.add(BACKGROUND)
    classes = sorted(set().union(*labels))
    check_class_count(len(classes), MAX_CLASSES)
    columns = {name: column for column, name in enumerate(classes)}
    targets = np.zeros((len(labels), len(classes)), bool)
    for row, own in zip(targets, labels, strict=True):
        row[[columns[name] for name in own]] = True
    pictures = [
        Picture.unlabelled(own[0].path, number, max(entry.group for entry in own))
        for number, own in enumerate(images.values(), 1)
    ]
    return LabelledImages(classes, pictures, targets, several), problems


def _contradictions(entries: Sequence[_Entry], blanks_pass: bool) -> Iterator[str]:
    """The problems among the entries of one image."""
    grouped = next((entry for entry in entries if entry.group), entries[0])
    negative = any(entry.negative for entry in entries)
    for entry in entries:
        if entry.group not in ("", grouped.group):
            yield (
                f"{entry.where}: the same image has the group {quote(entry.group)} here and {quote(grouped.group)} "
                f"at {grouped.where}. Keep one."
            )
        if negative and entry.label not in ("", BACKGROUND):
            yield f"{entry.where}: the image has the label {quote(entry.label)}, but is among --negatives. Keep one."
        if not (entry.label or entry.negative or blanks_pass):
            yield (
                f"{entry.where}: the label is blank, which means none only where some image has several labels. "
                f"Name the class, or use {BACKGROUND!r}."
            )


def _read_source(source: Path, negatives: Path | None, problems: list[str]) -> Iterable[_Entry]:
    if holds_masks(source):
        raise InputError(f"{source}: images and masks, as the task segment takes them. {_LAYOUTS}")
    if source.is_dir():
        return _read_folder(source.absolute(), negatives, problems)
    if not source.exists():
        raise InputError(f"{source}: not found. {_LAYOUTS}")
    if source.suffix.lower() in {*STILL_SUFFIXES, ".json"}:
        raise InputError(f"{source}: neither a folder nor a CSV file. {_LAYOUTS}")
    return _read_csv(source, problems)


def _read_folder(folder: Path, negatives: Path | None, problems: list[str]) -> Iterator[_Entry]:
    children, _ = class_folders(folder, negatives, problems)
    if not children:
        raise InputError(
            f"{folder}: no class folders. Put each class's images in a folder named after it "
            "(open/1.jpg, closed/1.jpg), or give a CSV file with path,label."
        )
    for child in children:
        with gathering(problems, folder):
            label = parse_label(child.name)
            images = find_images(child, problems, f"Add some of the class {quote(label)}, or remove the folder.")
            yield from (_Entry(path, label, "", str(path)) for path in images)


def _read_negatives(folder: Path, problems: list[str]) -> Iterable[_Entry]:
    images = find_images(folder.absolute(), problems, "Add photos with none of the classes, or leave out --negatives.")
    return (_Entry(path, "", "", str(path), negative=True) for path in images)


def _read_csv(path: Path, problems: list[str]) -> list[_Entry]:
    manifest = read_manifest(path, ("path", "label"), ("group",), problems)
    for name in manifest.header:
        if re.fullmatch(r"label[\W_]*\d+", name, re.IGNORECASE):
            problems.append(f"{path}: the column {quote(name)} would be ignored. {ONE_A_ROW}, or delete the column.")
    entries = []
    for row in manifest.rows:
        where = f"{path}, line {row.line}"
        with gathering(problems, where):
            image, label = locate(row.cells["path"], path.absolute().parent), parse_label(row.cells["label"])
            entries.append(_Entry(image, label, tidy(row.cells["group"]), where))
    problems += find_lists((entry.label, entry.where) for entry in entries)
    return entries
