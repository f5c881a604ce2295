"""Reads the JSON of COCO files, and the values in it, with messages that name the faulty field."""

import json
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from kinegrove.edge.errors import InputError
from kinegrove.trainer.problems import OverLimit

MAX_BYTES = 1_500_000_000  # COCO's train2017 has 470 MB.
MAX_ANNOTATIONS = 5_000_000
MAX_COORDINATE = 1e6

Box = tuple[float, float, float, float]


def load_json(path: Path, most: int = MAX_ANNOTATIONS, rows: str = "annotations", form: str = "COCO") -> Any:
    """`most` bounds the `rows` that have an image_id. They are counted first, as parsing takes far more memory."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise OverLimit(f"{path}: larger than {MAX_BYTES // 10**6:,} MB. Use a part of it.")
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Give a {form} JSON file that can be read.") from None
    if content.count(b'"image_id"') > most:
        raise OverLimit(f"{path}: more than {most:,} {rows}. Use a part of them.")
    try:
        return json.loads(content)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not valid JSON ({error}). Export it again as {form} JSON, in UTF-8.") from None


@contextmanager
def noting(problems: list[str], path: Path, kind: str, number: int, row: Any) -> Iterator[dict[str, Any]]:
    """Give the fields of a list's row. An InputError in the block becomes a problem that names the row."""
    fields = row if isinstance(row, dict) else {}
    try:
        yield fields
    except InputError as error:
        cause = error if fields is row else "not a JSON object. Remove it."
        problems.append(f"{row_name(path, kind, number, fields)}: {cause}")


def row_name(path: Path, kind: str, number: int, fields: dict[str, Any]) -> str:
    name = f"id {show(fields['id'])}" if fields.get("id") is not None else f"number {number}"
    return f"{path}, {kind} {name}"


def parse_id(row: dict[str, Any], key: str) -> int | str:
    value = row.get(key)
    if isinstance(value, str) and value.strip():
        return value
    if isinstance(value, int | float) and not isinstance(value, bool) and value % 1 == 0:
        return int(value)
    raise InputError(f"{key} is {show(value)}. Give a whole number or a string.")


def parse_numbers(values: Any, key: str, length: int | None = None) -> list[float]:
    if not isinstance(values, list) or length not in (None, len(values)):
        raise InputError(f"{key} is {show(values)}. Give a list of {f'{length} ' if length else ''}numbers.")
    return [parse_number(value, key, "holds") for value in values]


def parse_number(value: Any, key: str, verb: str = "is", limit: float = MAX_COORDINATE) -> float:
    """A finite number. Some tools write it in quotes."""
    try:
        number = math.nan if isinstance(value, bool) else float(value)
    except (TypeError, ValueError, OverflowError):
        number = math.nan
    if not abs(number) <= limit:
        raise InputError(f"{key} {verb} {'null' if value is None else show(value)}. Give a number up to {limit:,.0f}.")
    return number


def stated_size(**sides: object) -> tuple[int, int] | None:
    """Tools that do not know the size write 0, or nothing."""
    width, height = (round(parse_number(value or 0, key)) for key, value in sides.items())
    return (width, height) if width > 0 and height > 0 else None


def parse_box(values: Any) -> Box:
    """Corners from COCO's x, y, width and height."""
    x, y, width, height = parse_numbers(values, "bbox", 4)
    if width < 0 or height < 0:
        raise InputError(f"bbox {show(values)} has a negative side. Give left, top, width and height.")
    return x, y, x + width, y + height


def has_area(box: Box) -> bool:
    """Whether the box still has an area in single precision."""
    return bool(np.float32(box[0]) < np.float32(box[2]) and np.float32(box[1]) < np.float32(box[3]))


def looks_normalised(box: Box) -> bool:
    return max(box[0], box[1], box[2] - box[0], box[3] - box[1]) <= 1 + 1e-6


def show(value: Any) -> str:
    text = "missing" if value is None else repr(value)
    return text if len(text) <= 60 else f"{text[:57]}..."


def look_like_corners(boxes: Sequence[tuple[Box, tuple[int, int]]]) -> bool:
    """Whether many boxes overrun their images, and all would fit if width and height were read as right and bottom."""
    overruns = 0
    for (left, top, right, bottom), (width, height) in boxes:
        if not (left < right - left <= width + 1 and top < bottom - top <= height + 1):
            return False
        overruns += right > 1.1 * width or bottom > 1.1 * height
    return overruns > max(2, len(boxes) // 4)
