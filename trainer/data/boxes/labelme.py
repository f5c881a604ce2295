"""Reads labelme: a JSON file of shapes for each image, which may hold the image too."""

import base64
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.errors import InputError
from kinegrove.trainer.data.boxes.entries import (
    Category,
    Entry,
    Listing,
    Object,
    Reading,
    box_round,
    boxed,
    check_count,
    named_category,
)
from kinegrove.trainer.data.boxes.files import Photos, no_image
from kinegrove.trainer.data.boxes.sidecars import read_sidecars
from kinegrove.trainer.data.coco.fields import Box, load_json, noting, parse_numbers, show, stated_size
from kinegrove.trainer.data.coco.masks import Mask, Rle, parse_mask, patch_rle, rle_union
from kinegrove.trainer.data.image_files import decode_image, image_size
from kinegrove.trainer.data.pictures import Picture, check_size
from kinegrove.trainer.problems import gathering

CIRCLE_CORNERS = 32  # A multiple of 4, so that they reach the circle's box.
IGNORE, BACKGROUND = Category("", "__ignore__"), Category("", "_background_")
_NO_AREA = ("point", "points", "line", "linestrip")
# The least and the most points of each shape_type. Some forks write all four corners of a rectangle.
_POINTS = {
    "rectangle": (2, 4),
    "oriented_rectangle": (4, 4),
    "polygon": (1, np.inf),
    "circle": (2, 2),
    "mask": (2, 2),
}


class _Shape(NamedTuple):
    box: Box
    outline: list[float] | None = None
    patch: object = None  # A PNG file, in base64, that fills the box.


def read_labelme(folder: Path, files: list[Path], reading: Reading, whole: bool = True) -> Listing:
    """A region that is to be ignored becomes a crowd of every class."""
    listed, entries, _ = read_sidecars(_read_file, folder, files, reading, whole)
    categories = [each for each in listed if each != IGNORE]
    counts = (len(categories) if each.category == IGNORE else 1 for entry in entries for each in entry.objects)
    check_count(folder, "annotations", sum(counts))
    for entry in entries:
        ignored = [each for each in entry.objects if each.category == IGNORE]
        entry.objects = [each for each in entry.objects if each.category != IGNORE]
        entry.objects += (each._replace(category=category, crowd=True) for each in ignored for category in categories)
    return Listing(categories, entries)


def embedded_image(path: Path) -> NDArray[np.uint8]:
    content = load_json(path, form="labelme")
    return _decoded(content.get("imageData") if isinstance(content, dict) else None, f"{path}, imageData")


def _decoded(text: Any, name: str) -> NDArray[np.uint8]:
    try:
        content = base64.b64decode(text)
    except (TypeError, ValueError):
        raise InputError(f"{name}: not base64. Save the file again from labelme.") from None
    return decode_image(content, name)


def _read_file(path: Path, photos: Photos, reading: Reading) -> Entry | None:
    content = load_json(path, form="labelme")
    if not isinstance(content, dict) or content.keys().isdisjoint({"shapes", "imagePath"}):
        return None
    if not isinstance(rows := content.get("shapes"), list):
        raise InputError(f"{path}: shapes is {show(rows)}. Save the file again from labelme.")
    check_count(path, "annotations", len(rows))
    entry = Entry(_read_picture(path, content, photos))
    groups: dict[object, tuple[int, Category, list[_Shape]]] = {}
    for number, row in enumerate(rows if reading.need else (), 1):
        with noting(reading.problems, path, "shape", number, row) as fields:
            category, group = named_category(fields.get("label"), "label"), fields.get("group_id")
            if category != BACKGROUND and (shape := _read_shape(fields)):
                key = number if group in (None, "") else (category, str(group))
                groups.setdefault(key, (number, category, []))[2].append(shape)
    for number, category, shapes in groups.values():
        with gathering(reading.problems, where := f"{path}, shape number {number}"):
            if found := _joined(category, shapes, entry.picture, reading.masks, where):
                entry.objects.append(found)
    return entry


def _read_picture(path: Path, content: dict[str, Any], photos: Photos) -> Picture:
    """The image in the file, which labelme has compressed again, serves if the original is gone or has another size."""
    name = stated if isinstance(stated := content.get("imagePath"), str) else ""
    try:
        size = stated_size(imageWidth=content.get("imageWidth"), imageHeight=content.get("imageHeight"))
        if not ((image := photos.find(path, name)) or content.get("imageData")):
            raise no_image(name)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    if image:
        true_size = image_size(image)
        if size in (None, true_size) or not content.get("imageData"):
            check_size(image, true_size, size, str(path))
            return replace(Picture.unlabelled(image, 0), size=true_size)
    height, width = _decoded(content["imageData"], f"{path}, imageData").shape[:2]
    check_size(path, (width, height), size, "the file")
    return replace(Picture.unlabelled(path, 0), size=(width, height), load=embedded_image)


def _read_shape(row: dict[str, Any]) -> _Shape | None:
    """None for a point or a line."""
    kind, given = row.get("shape_type") or "polygon", row.get("points")
    if kind in _NO_AREA:
        return None
    if not isinstance(kind, str) or kind not in _POINTS:
        raise InputError(f"shape_type is {show(kind)}. Draw a rectangle, a polygon, a circle or a mask.")
    if not isinstance(given, list) or not _POINTS[kind][0] <= len(given) <= _POINTS[kind][1]:
        raise InputError(f"points is {show(given)}, which is no {kind}. Draw it again.")
    points = np.array([parse_numbers(point, "a point", 2) for point in given])
    if kind == "circle":  # Its centre, and a point on its edge.
        angles = np.linspace(0, 2 * np.pi, CIRCLE_CORNERS, endpoint=False)
        points = (points[0] + np.hypot(*points[1] - points[0]) * np.c_[np.cos(angles), np.sin(angles)]).round(6)
    box = box_round(points.tolist())
    if kind == "mask":  # Its first pixel, and its last.
        return _Shape((int(box[0]), int(box[1]), int(box[2]) + 1, int(box[3]) + 1), patch=row.get("mask"))
    return _Shape(box, points.ravel().tolist() if kind in ("polygon", "circle") else None)


def _joined(category: Category, shapes: list[_Shape], picture: Picture, masks: bool, where: str) -> Object | None:
    """The one object of the shapes that share a label and a group."""
    box = box_round(corner for each in shapes for corner in (each.box[:2], each.box[2:]))
    if not (found := boxed(category, box, False, picture)) or not masks:
        return found
    mask: Mask | None = parse_mask([each.outline for each in shapes if each.outline], box, where)
    assert picture.size
    if parts := [_patch(each, picture.size) for each in shapes if each.patch]:
        mask = parse_mask(rle_union(parts + ([mask.rle(picture.size[::-1])] if mask else [])), box, where)
    return found._replace(mask=mask)


def _patch(shape: _Shape, size: tuple[int, int]) -> Rle:
    left, top = int(shape.box[0]), int(shape.box[1])
    inside = np.s_[max(-top, 0) : max(size[1] - top, 0), max(-left, 0) : max(size[0] - left, 0)]
    return patch_rle(_decoded(shape.patch, "mask")[..., 0][inside] > 0, max(left, 0), max(top, 0), size[::-1])
