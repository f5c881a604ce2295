"""Images with a class for each pixel: folders of images/, masks/ and classes.txt. Only `read` opens a mask."""

import os
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.errors import InputError
from kinegrove.edge.results import UNLABELLED
from kinegrove.edge.stills.model import MAX_CLASSES
from kinegrove.firmware_runner.video.reading import STILL_SUFFIXES
from kinegrove.trainer.data.folders import walk_files
from kinegrove.trainer.data.image_files import find_images
from kinegrove.trainer.data.labels import case_clashes, check_class_count, parse_name
from kinegrove.trainer.data.paths import exists, is_file, is_folder
from kinegrove.trainer.data.pictures import Picture
from kinegrove.trainer.problems import OverLimit, gathering, quote
from kinegrove.trainer.tasks.stills.segment.masks import SAVE_AS, read_indices

IMAGES, MASKS, CLASSES = "images", "masks", "classes.txt"
MAX_LIST_BYTES = 1_000_000

# A comment, a column's title, or the line that labelme gives the index -1.
_NO_CLASS = re.compile(r"#\D.*|class(es|[ _]names?)|labels|names|__ignore__", re.IGNORECASE)
_WITH_COLOUR = re.compile(r".*\S[\s:,;]+\(?\d{1,3}([\s,;]+\d{1,3}){2}\W*")


@dataclass(frozen=True, slots=True)
class MaskFile:
    """`indices` holds, for each line of its classes.txt, that class's place in the whole data set.

    It is empty if that file is faulty, and then any index passes.
    """

    path: Path
    indices: tuple[int, ...]

    def read(self, shape: tuple[int, ...]) -> NDArray[np.uint8]:
        """Indices into the data set's classes, or `UNLABELLED`, for an image of `shape`."""
        table = np.full(UNLABELLED + 1, UNLABELLED, np.uint8)
        table[: len(self.indices)] = self.indices
        values = read_indices(self.path, (shape[1], shape[0]), len(self.indices) or None)
        return np.ascontiguousarray(table[values])


@dataclass(frozen=True, slots=True)
class MaskedImages:
    """`classes` are those of the first folder, in its order, and then the others'. Some may have no pixels."""

    classes: list[str]
    pictures: list[Picture]
    masks: dict[Path, MaskFile]  # By the picture's path.


def holds_masks(folder: Path) -> bool:
    """Whether `folder` is laid out so. A class folder may be called masks too, but not beside these."""
    return is_folder(folder / MASKS) and any(exists(folder / name) for name in (IMAGES, CLASSES))


def find_masked(paths: Sequence[Path]) -> tuple[MaskedImages, list[str]]:
    """The pictures of every folder, with classes joined by name, and the problems."""
    problems: list[str] = []
    numbers: dict[str, int] = {}
    places: list[tuple[str, str]] = []
    masks: dict[Path, MaskFile] = {}
    for folder in {os.path.realpath(path): path for path in paths}.values():
        with gathering(problems):
            _check_layout(folder)
            known = len(problems)
            names = _read_classes(folder / CLASSES, problems)
            places += names.items()
            indices = tuple(numbers.setdefault(name, len(numbers)) for name in names)
            indices = indices if len(problems) == known else ()
            masks |= {image: MaskFile(mask, indices) for image, mask in _pairs(folder, problems)}
    if not (masks or problems):
        problems.append(f"No data. Give a folder with {IMAGES}/, {MASKS}/ and {CLASSES}.")
    check_class_count(len(numbers), MAX_CLASSES)
    pictures = [Picture.unlabelled(path, number) for number, path in enumerate(masks, 1)]
    return MaskedImages(list(numbers), pictures, masks), [*case_clashes("class", places), *problems]


def _check_layout(folder: Path) -> None:
    parts = {f"{IMAGES}/": is_folder, f"{MASKS}/": is_folder, CLASSES: is_file}
    if missing := [name for name, is_there in parts.items() if not is_there(folder / name)]:
        cause = f"no {' or '.join(missing)}" if is_folder(folder) else "not a folder"
        raise InputError(
            f"{folder}: {cause}. Give a folder with {IMAGES}/, {MASKS}/ and {CLASSES}, which names a class a line."
        )


def _read_classes(path: Path, problems: list[str]) -> dict[str, str]:
    """Each name and its place, in order."""
    try:
        if path.stat().st_size > MAX_LIST_BYTES:
            raise OverLimit(f"{path}: larger than {MAX_LIST_BYTES // 10**6} MB. Name a class a line.")
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        problems.append(f"{path}: not UTF-8 text. Save it as UTF-8.")
        return {}
    except OSError as error:
        problems.append(f"{path}: {error.strerror}. Make it readable.")
        return {}
    lines = "\n".join(map(_first_cell, text.split("\n"))).rstrip().split("\n")
    advice = f"Name a class a line, at most {MAX_CLASSES}; the first has index 0."
    if len(lines) > MAX_CLASSES:
        raise OverLimit(f"{path}: {len(lines):,} lines. {advice}")
    if fault := _layout_fault(lines):
        problems.append(f"{path}: {fault}. {advice}")
        return {}
    names: dict[str, str] = {}
    for number, line in enumerate(lines, 1):
        where = f"{path}, line {number}"
        with gathering(problems, where):
            if not (name := parse_name(line)):
                raise InputError("blank, so the later classes' indices are in doubt. Name the class, or delete it.")
            if _NO_CLASS.fullmatch(name) and (number == 1 or name.startswith("# ")):
                raise InputError(
                    f"{quote(name)} looks like no class, but would take an index. Delete the line, or rename the class."
                )
            if name in names:
                raise InputError(f"{quote(name)} is named twice ({names[name]}). Give each index its own name.")
            names[name] = where
    return names


def _first_cell(line: str) -> str:
    """A line without the empty cells and the quotes that a spreadsheet adds."""
    line = line.rstrip(",; \t")
    return line[1:-1].replace('""', '"') if re.fullmatch(r'"([^"]|"")*"', line) else line


def _layout_fault(lines: Sequence[str]) -> str | None:
    if len(lines) == 1:
        return "0 lines" if not lines[0] else "all names are on one line" if re.search("[,;\t]", lines[0]) else None
    if _are_numbered(lines):
        return "the lines are numbered, and should hold only the names"
    if all(_WITH_COLOUR.fullmatch(line) for line in lines):
        return "the lines hold colours, and should hold only the names"
    return None


def _are_numbered(lines: Sequence[str]) -> bool:
    """Whether each line has a name and its number, from 0 or 1. Names such as "30 km/h" or "zone 1" are no such."""
    return any(
        all(re.fullmatch(form.format(n), line) for n, line in enumerate(lines, first))
        for form in (r"\s*0*{}[\s:,;.=)]+[^\W\d].*", r".*[\t:,;=] *0*{}")
        for first in (0, 1)
    )


def _stem(path: Path, folder: Path) -> str:
    return unicodedata.normalize("NFC", path.relative_to(folder).with_suffix("").as_posix())


def _pairs(folder: Path, problems: list[str]) -> Iterator[tuple[Path, Path]]:
    """Each image, and the mask of its name in the same sub-folder. Masks with no image are passed over."""
    images, masks = folder / IMAGES, folder / MASKS
    files = [path for path in walk_files(masks, problems) if path.suffix.lower() in STILL_SUFFIXES]
    by_stem = {_stem(path, masks): path for path in sorted(files, key=lambda path: path.suffix.lower() == ".png")}
    owners: dict[str, Path] = {}
    for image in find_images(images, problems):
        stem = _stem(image, images)
        if (owner := owners.setdefault(stem, image)) != image:
            problems.append(f"{image}: would share a mask with {quote(owner.name)}. Rename one, or remove it.")
        elif not (mask := by_stem.get(stem)):
            problems.append(f"{image}: has no mask {masks / f'{stem}.png'}. Add it, or remove the image.")
        elif mask.suffix.lower() != ".png":
            problems.append(f"{mask}: not a PNG. {SAVE_AS}")
        else:
            yield image, mask
