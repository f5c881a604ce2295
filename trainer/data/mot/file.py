"""Reads a MOTChallenge file: a row of frame, id, left, top, width and height for each box.

MOT15 adds a flag and three world coordinates. MOT16 and later add a flag, a class and a visibility.
"""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.errors import InputError
from kinegrove.trainer.data.labels import parse_name
from kinegrove.trainer.data.manifest import MAX_ROWS, MAX_TITLE_LINES, read_text
from kinegrove.trainer.problems import MAX_PROBLEMS, OverLimit, gathering, quote, refuse

MAX_TRACKS = 2_000
MAX_NUMBER = 1_000_000  # Of a frame, or a coordinate.
LABELS = "labels.txt"
CLASSES = (
    "pedestrian", "person on vehicle", "car", "bicycle", "motorbike", "non motorized vehicle", "static person",
    "distractor", "occluder", "occluder on the ground", "occluder full", "reflection", "crowd",
)  # fmt: skip
COLUMNS = "frame,id,left,top,width,height"

_NUMBER = re.compile(r"[-+]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?\d+)?")
_ROW = re.compile(r"""(?m)^[ \t"]*(?:[-+]?\.?\d[\d.eE+-]*[ \t",;]+){5}[-+]?\.?\d""")
_FILLED = re.compile(r'(?m)^[ \t,;"]*[^\s,;"#]')


@dataclass(frozen=True)
class Truth:
    """A row for each box. `classes` index `names`, which are MOTChallenge's own unless the file is `named`."""

    path: Path
    frames: NDArray[np.int64]  # From 1.
    ids: NDArray[np.int64]
    xyxy: NDArray[np.float64]
    considered: NDArray[np.bool_]
    classes: NDArray[np.int64]
    names: tuple[str, ...]
    named: bool


def has_rows(path: Path) -> bool:
    """Whether a file starts like one. A list of clips or photos does not, as a path is no number."""
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            return path.suffix.lower() != ".json" and bool(_ROW.search(file.read(10_000)))
    except OSError:
        return False


def read_truth(path: Path) -> Truth:
    """With the names of its classes from a `labels.txt` beside it, as CVAT writes."""
    lines, table = _table(path)
    frames, ids, sides = table[:, 0], table[:, 1], table[:, 4:6]
    has_classes = table.shape[1] in (8, 9) and table[:, 7].max() > 0
    classes = table[:, 7] if has_classes else np.ones(len(table))
    named = has_classes and path.with_name(LABELS).is_file()
    names = _names(path.with_name(LABELS)) if named else CLASSES
    repeated = np.ones(len(table), np.bool_)
    repeated[np.unique(np.c_[frames, ids, classes], axis=0, return_index=True)[1]] = False
    known = f"a line of {LABELS}" if named else f"one of MOTChallenge's. Name the classes in a {LABELS} beside it"
    faults = {
        f"the frame is not a whole number from 1 to {MAX_NUMBER:,}. The first frame is 1": ~_whole(frames, 1),
        "the box has no track's id. Label tracks, not single shapes": ~_whole(ids, 0, 1 << 53),
        "the box has a negative width or height": (sides < 0).any(axis=1),
        f"a coordinate is past {MAX_NUMBER:,} pixels": (abs(table[:, 2:6]) > MAX_NUMBER).any(axis=1),
        f"the class, which counts from 1, is not {known}": ~_whole(classes, 1, len(names)),
        "this id is in this frame already. Give each track an id of its own": repeated & (ids >= 0),
    }
    refuse([f"{path}, {_where(lines[wrong])}: {fault}." for fault, wrong in faults.items() if wrong.any()])
    if sides.max() <= 1:
        raise InputError(f"{path}: no box is over a pixel large. Give pixels, not shares of the picture.")
    if len(np.unique(np.c_[ids, classes], axis=0)) > MAX_TRACKS:
        raise OverLimit(f"{path}: more than {MAX_TRACKS:,} tracks. Score a shorter video.")
    xyxy = np.c_[table[:, 2:4], table[:, 2:4] + sides]
    considered = table[:, 6] != 0 if table.shape[1] > 6 else np.ones(len(table), np.bool_)
    numbers = classes.astype(np.int64) - 1
    return Truth(path, frames.astype(np.int64), ids.astype(np.int64), xyxy, considered, numbers, names, named)


def _whole(values: NDArray[np.float64], low: int, high: int = MAX_NUMBER) -> NDArray[np.bool_]:
    return np.asarray(values.round().clip(low, high) == values, np.bool_)


def _where(lines: NDArray[np.int64]) -> str:
    return f"line {lines[0]}" + (f" and {len(lines) - 1:,} more" if len(lines) > 1 else "")


def _names(path: Path) -> tuple[str, ...]:
    problems: list[str] = []
    lines = read_text(path).split("\n")
    with gathering(problems, path):
        names = tuple(filter(None, map(parse_name, lines)))
    refuse(problems)
    return names


def _table(path: Path) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """Each row's line, and up to ten of its numbers."""
    lines: list[int] = []
    numbers: list[float] = []
    problems: list[str] = []
    width = 0
    for line, cells in _rows(path):
        width = width or len(cells)
        if odd := [cell for cell in cells if not _NUMBER.fullmatch(cell)]:
            problems.append(f"{path}, line {line}: {quote(odd[0])} is not a number. A row starts {COLUMNS}.")
        elif len(cells) != width or not 6 <= width <= 10:
            fix = f"Give every row the same 6 to 10, starting {COLUMNS}, and write decimals as 1.5"
            problems.append(f"{path}, line {line}: {len(cells)} numbers, where the first row has {width}. {fix}.")
        else:
            lines.append(line)
            numbers += [float(cell.replace(",", ".")) for cell in cells]
        if len(problems) == MAX_PROBLEMS:
            break
    refuse(problems)
    return np.array(lines), np.reshape(numbers, (-1, width))


def _rows(path: Path) -> Iterator[tuple[int, list[str]]]:
    """The line and the cells of each row, past titles, a header, comments and empty lines."""
    text = read_text(path)
    first = _ROW.search(text)
    above = text[: first.start()].split("\n")[:-1] if first else []
    if not first or len(above) > MAX_TITLE_LINES:
        raise InputError(f"{path}: no rows of {COLUMNS}. Give a MOTChallenge file, such as gt/gt.txt.")
    if next(islice(_FILLED.finditer(text, first.start()), MAX_ROWS, None), None):
        raise OverLimit(f"{path}: more than {MAX_ROWS:,} rows. Score a shorter video.")
    separator = next(each for each in ";\t, " if each in first[0].strip())
    for line, row in enumerate(text.split("\n"), 1):
        if not _FILLED.match(row) or (line > len(above) and row in above):  # Joined files repeat their header.
            continue
        try:
            cells = next(csv.reader([row.strip().rstrip(f"{separator} ")], delimiter=separator, skipinitialspace=True))
        except csv.Error as error:
            raise InputError(f"{path}, line {line}: cannot be split into cells ({error}).") from None
        cells = [cell.strip() for cell in cells]
        if line > len(above) or _NUMBER.fullmatch(cells[0]):
            yield line, cells
        elif len(cells) >= 6 and separator != " " and not _is_header([cell.lower() for cell in cells]):
            raise InputError(f"{path}, line {line}: these are not MOTChallenge's columns, which start {COLUMNS}.")


def _is_header(names: list[str]) -> bool:
    """Whether the columns are in order, and give a box's size, not its far corner."""
    return "fr" in names[0] and "w" in names[4] and "h" in names[5]
