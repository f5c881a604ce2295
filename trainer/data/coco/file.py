"""Reads the images, categories and annotations of one COCO file."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from kinegrove.edge.errors import InputError
from kinegrove.trainer.data.boxes.entries import (
    MAX_ENTRIES,
    Category,
    Entry,
    Listing,
    Need,
    Object,
    Reading,
    box_round,
    boxed,
    check_count,
    check_in_pixels,
    upright_box,
)
from kinegrove.trainer.data.coco.fields import (
    Box,
    has_area,
    load_json,
    look_like_corners,
    noting,
    parse_box,
    parse_id,
    parse_number,
    parse_numbers,
    row_name,
    show,
    stated_size,
)
from kinegrove.trainer.data.coco.keypoints import KeypointNames
from kinegrove.trainer.data.coco.masks import Mask, parse_mask, size_fault
from kinegrove.trainer.data.labels import parse_name
from kinegrove.trainer.data.locate import locate
from kinegrove.trainer.data.pictures import Picture
from kinegrove.trainer.problems import quote

MAX_FACTS, MAX_FACT_LENGTH = 16, 500  # In info.model_labelled, which goes into a bundle.
# Tools that must write a bbox, and have none, write zeros.
_NO_BOX: tuple[object, ...] = (None, [], [0, 0, 0, 0])


def names_joints(path: Path) -> bool:
    """Whether a COCO file has a category with a person's keypoints. Its faults are left for `read_coco` to name."""
    content = load_json(path)
    rows = content.get("categories") if isinstance(content, dict) else None
    for row in rows if isinstance(rows, list) else ():
        with suppress(InputError):
            if isinstance(row, dict) and _read_category(row, "keypoints"):
                return True
    return False


def read_file(path: Path, reading: Reading) -> Listing:
    root, need, masks, problems = reading.images, reading.need, reading.masks, reading.problems
    content = load_json(path)
    if isinstance(content, list):
        raise InputError(f'{path}: a list, as COCO results are. Give a data set, with "images" and "annotations".')
    if not isinstance(content, dict) or not content.get("images"):
        raise InputError(f'{path}: lists no "images". Export the data set as COCO JSON.')
    lists = {key: content.get(key) or [] for key in (MAX_ENTRIES if need else ["images"])}
    for key, rows in lists.items():
        if not isinstance(rows, list):
            raise InputError(f'{path}: "{key}" is not a list. Export the data set as COCO JSON.')
        check_count(path, key, len(rows))

    # Keyed by text, as tools mix 7 and "7". None marks a faulty entry, whose annotations need no blame of their own.
    images: dict[str, Entry | None] = {}
    categories: dict[str, Category | None] = {}
    names = Counter(_bare(row.get("file_name")) for row in lists["images"] if isinstance(row, dict))
    for number, row in enumerate(lists["images"], 1):
        with noting(problems, path, "image", number, row) as fields:
            key = _claim(fields, images)
            images[key] = Entry(_read_picture(fields, path.parent, root, names))
    for number, row in enumerate(lists.get("categories", ()), 1):
        with noting(problems, path, "category", number, row) as fields:
            key = _claim(fields, categories)
            categories[key] = _read_category(fields, need)
    for number, row in enumerate(lists.get("annotations", ()), 1):
        with noting(problems, path, "annotation", number, row) as fields:
            image = _look_up(fields, "image_id", images, "images")
            category = _look_up(fields, "category_id", categories, "categories")
            origin = row_name(path, "annotation", number, fields)
            fields = _upright(fields, origin)
            if category and (found := _read_object(fields, category, image.picture if image else None)) and image:
                if masks:
                    found = found._replace(mask=_read_mask(fields, found.box, image.picture, origin))
                image.objects.append(found)

    entries = [entry for entry in images.values() if entry]
    check_in_pixels(path, entries, problems)
    if look_like_corners([(each.box, e.picture.size) for e in entries if e.picture.size for each in e.objects]):
        problems.append(f"{path}: the boxes look like left, top, right, bottom. Give left, top, width and height.")
    return Listing(list(filter(None, categories.values())), entries, _labeller(path, content) if need else None)


def _labeller(path: Path, content: dict[str, Any]) -> dict[str, str | int | float] | None:
    info = content.get("info")
    facts = info.get("model_labelled") if isinstance(info, dict) else None
    if facts is not None and not (
        isinstance(facts, dict) and len(facts) <= MAX_FACTS and all(map(_is_fact, (*facts, *facts.values())))
    ):
        raise InputError(
            f"{path}: info.model_labelled is {show(facts)}. Give an object of at most {MAX_FACTS} numbers and "
            f"texts, each of at most {MAX_FACT_LENGTH} printable characters."
        )
    return facts


def _is_fact(value: object) -> bool:
    if isinstance(value, str):
        return len(value) <= MAX_FACT_LENGTH and value.isprintable()
    return isinstance(value, int | float) and abs(value) < 2**63


def _claim(row: dict[str, Any], known: dict[str, Any]) -> str:
    key = str(parse_id(row, "id"))
    if key in known:
        raise InputError("the id is used twice. Give each its own.")
    known[key] = None
    return key


def _look_up(row: dict[str, Any], key: str, known: dict[str, Any], title: str) -> Any:
    if (id := str(parse_id(row, key))) not in known:
        raise InputError(f'{key} {show(row[key])} is not in "{title}". Add it, or remove the annotation.')
    return known[id]


def _bare(name: object) -> str:
    return re.split(r"[/\\]", str(name))[-1]


def _read_picture(row: dict[str, Any], beside: Path, root: Path | None, names: Counter[str]) -> Picture:
    """`names` counts the file's image names, without their folders."""
    name = row.get("file_name")
    if not isinstance(name, str) or not name:
        raise InputError(f"file_name is {show(name)}. Give the image's path.")
    size = stated_size(width=row.get("width"), height=row.get("height"))
    places = [(name, root), (name, beside)] if root else [(name, beside)]
    if root and names[_bare(name)] == 1:  # Labelling servers write the folders that they had.
        places.append((_bare(name), root))
    for spelling, folder in places:
        with suppress(InputError):
            picture = Picture.unlabelled(locate(spelling, folder), parse_id(row, "id"))
            return replace(picture, size=size)
    searched = (root or beside).absolute()
    raise InputError(f"no file {quote(name)} in {searched}. Correct the path, or give its folder with --images.")


def _read_category(row: dict[str, Any], need: Need) -> Category | None:
    """None for a category that is passed over."""
    name, skeleton = row.get("name"), None
    if not isinstance(name, str | int) or not parse_name(str(name)):
        raise InputError(f"name is {show(name)}. Give the category a name.")
    name = parse_name(str(name))
    if need == "keypoints":
        names = row.get("keypoints") or []
        if not isinstance(names, list):
            raise InputError(f"keypoints is {show(names)}. Give a list of names.")
        if not (skeleton := KeypointNames([str(each) for each in names])).has_joints:
            return None
    return Category(parse_id(row, "id"), name, skeleton)


def _upright(row: dict[str, Any], origin: str) -> dict[str, Any]:
    """The annotation, with the upright box round one that CVAT's `rotation` turns about its centre, in degrees."""
    attributes = row.get("attributes")
    degrees = parse_number(attributes.get("rotation") or 0, "rotation") if isinstance(attributes, dict) else 0
    if degrees % 180 == 0 or row.get("bbox") in _NO_BOX or not has_area(box := parse_box(row["bbox"])):
        return row
    if mask := parse_mask(row.get("segmentation"), box, origin):  # It is drawn as it lies, as an ellipse's is.
        low, high = mask.extent()
        return row | {"bbox": [*low.tolist(), *(high - low).tolist()]}
    left, top, right, bottom = upright_box(box, degrees)
    return row | {"bbox": [left, top, right - left, bottom - top], "segmentation": None}


def _read_object(row: dict[str, Any], category: Category, picture: Picture | None) -> Object | None:
    """None for an annotation with no area."""
    crowd = _flag(row, "iscrowd") or _flag(row, "ignore")
    joints = sticks = None
    if category.skeleton:
        joints = np.array(category.skeleton.joints(parse_numbers(row.get("keypoints") or [], "keypoints")), np.float32)
        if row.get("sticks"):
            sticks = parse_numbers(_flatten(row["sticks"]), "sticks", 24)
    box = _outline(row) if row.get("bbox") in _NO_BOX else parse_box(row["bbox"])
    if not (found := boxed(category, box, crowd, picture)):
        return None
    return found._replace(joints=joints, sticks=sticks)


def _read_mask(row: dict[str, Any], box: Box, picture: Picture, origin: str) -> Mask | None:
    mask = parse_mask(row.get("segmentation"), box, origin)
    if picture.size and (fault := size_fault(mask, picture.size[::-1])):
        raise InputError(fault)
    return mask


def _flag(row: dict[str, Any], key: str) -> bool:
    value = row.get(key) or 0
    if value not in (0, 1, "0", "1"):
        raise InputError(f"{key} is {show(value)}. Give 0 or 1.")
    return value in (1, "1")


def _flatten(values: Any) -> Any:
    if isinstance(values, list) and all(isinstance(part, list) for part in values):
        return [value for part in values for value in part]
    return values


def _outline(row: dict[str, Any]) -> Box:
    """The box round an annotation's polygons, or else round its labelled keypoints."""
    if (polygons := row.get("segmentation")) and not isinstance(polygons, dict):
        values = parse_numbers(_flatten(polygons), "segmentation")
        if len(values) % 2:
            raise InputError("segmentation has an odd count of numbers. Give x and y for each corner.")
        points = list(zip(values[::2], values[1::2], strict=True))
    elif row.get("keypoints") or (row.get("bbox") and not polygons):
        values = parse_numbers(row.get("keypoints") or [], "keypoints")
        if len(values) % 3:
            raise InputError(f"keypoints has {len(values)} numbers. Give x, y and visibility for each point.")
        points = [(x, y) for x, y, seen in zip(values[::3], values[1::3], values[2::3], strict=True) if seen > 0]
    else:
        raise InputError("no bbox, polygon or keypoints. Export the annotations with their boxes.")
    return box_round(points or [(0.0, 0.0)])
