"""Reads COCO data sets: pictures with their boxes, masks and joints."""

import os
import re
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from edge.errors import InputError
from edge.results import KEYPOINTS
from trainer.cache import file_digest
from trainer.coco_fields import (
    MAX_ANNOTATIONS,
    MAX_COORDINATE,
    Box,
    has_area,
    load_json,
    look_like_corners,
    looks_normalised,
    noting,
    parse_box,
    parse_id,
    parse_number,
    parse_numbers,
    row_name,
    show,
)
from trainer.coco_keypoints import Skeleton
from trainer.coco_masks import Mask, Runs, parse_mask, size_fault
from trainer.image_files import list_images, read_image
from trainer.labels import case_clashes, parse_name
from trainer.manifest import OverLimit, locate, quote, refuse
from trainer.workers import Workers

# COCO's train2017 has 118,000 images and 860,000 annotations.
MAX_ENTRIES = {"images": 1_000_000, "annotations": MAX_ANNOTATIONS, "categories": 10_000}

_NOTHING = {
    "boxes": "no annotation has a box with an area, crowds aside. "
    "Label the objects with boxes, polygons or skeletons, not loose points.",
    "keypoints": "no annotation has a labelled joint of a known name. Skeletons are needed, not loose points, and "
    'their category must list its "keypoints" by names such as left_shoulder.',
}

R = TypeVar("R")
Need = Literal["boxes", "keypoints"] | None


@dataclass(frozen=True, slots=True, eq=False)
class Picture:
    """An image file and its n objects. `size` is the width and height that the COCO file states."""

    path: Path
    id: int | str
    size: tuple[int, int] | None
    boxes: NDArray[np.float32]  # (n, 4): left, top, right, bottom. They may reach past the image.
    labels: NDArray[np.intp]  # Indices into Dataset.classes.
    crowd: NDArray[np.bool_]  # Regions that are neither objects nor background.
    areas: NDArray[np.float32]
    keypoints: NDArray[np.float32] | None = None  # (n, 10, 3): x, y, and 1 if labelled.
    sticks: NDArray[np.float32] | None = None  # (n, 6, 2, 2), if every person has them.
    source: int = 0  # The number of its COCO file, among those read together.
    masks: tuple[Mask | None, ...] = ()  # For each object, if masks were asked for.

    @classmethod
    def unlabelled(cls, path: Path, id: int | str) -> "Picture":
        boxes, areas = np.zeros((0, 4), np.float32), np.zeros(0, np.float32)
        return cls(path, id, None, boxes, np.zeros(0, np.intp), np.zeros(0, bool), areas)

    @property
    def masked(self) -> NDArray[np.bool_]:
        """Which objects have a mask and are no crowd."""
        return np.asarray(~self.crowd & np.array([mask is not None for mask in self.masks] or False, bool))

    def read(self) -> NDArray[np.uint8]:
        """The upright BGR image, which must have the size that it was labelled at."""
        image = read_image(self.path)
        height, width = image.shape[:2]
        if self.size is None or self.size == (width, height):
            for mask in self.masks:
                if isinstance(mask, Runs) and (fault := size_fault(mask, (height, width))):
                    raise InputError(f"{mask.origin}: {fault}")
            return image
        advice = "Use the image that was labelled, or scale the labels and the stated size."
        if self.size == (height, width):
            advice = "They are swapped: the labelling tool ignored the EXIF turn. Remove the EXIF tag, or label again."
        stated = f"{self.size[0]}x{self.size[1]}"
        raise InputError(f"{self.path}: the image is {width}x{height}, but the COCO file says {stated}. {advice}")


@dataclass(frozen=True, slots=True)
class Dataset:
    """`category_ids` holds the COCO id of each class, and `unnamed` the joints that some skeleton has no name for."""

    classes: list[str]
    category_ids: list[int]
    pictures: list[Picture]
    unnamed: tuple[str, ...] = ()


class _Category(NamedTuple):
    id: int | str
    name: str
    skeleton: Skeleton | None


class _Object(NamedTuple):
    category: _Category
    box: Box
    crowd: bool
    area: float
    joints: NDArray[np.float32] | None
    sticks: list[float] | None
    mask: Mask | None = None


@dataclass(slots=True)
class _Image:
    picture: Picture
    objects: list[_Object] = field(default_factory=list)


def read_coco(paths: Sequence[Path], images: Path | None = None, need: Need = "boxes", masks: bool = False) -> Dataset:
    """Read and join COCO files, or refuse with all their problems. No image is opened: see `map_pictures`.

    Joints and sticks are read only if `need` is "keypoints", and no labels at all if it is None. Masks are read
    only if `masks` is set, so that their faults stop nobody who has no use for them.
    """
    data, problems = find_coco(paths, images, need, masks)
    refuse(problems)
    return data


def find_coco(paths: Sequence[Path], images: Path | None, need: Need, masks: bool = False) -> tuple[Dataset, list[str]]:
    """What is sound in the files that `read_coco` reads, and the problems."""
    problems: list[str] = []
    entries: list[_Image] = []
    categories: list[_Category] = []
    used: dict[str, str] = {}  # Each name, and the first file that uses it.
    for source, path in enumerate(paths):
        try:
            listed, found = _read_file(path, images, need, masks, problems)
        except OverLimit:
            raise
        except InputError as error:
            problems.append(str(error))
            continue
        here = {each.category for entry in found for each in entry.objects if not each.crowd}
        names = {category.name for category in here}
        # Roboflow's unused root category often has the name of the real one, and must not give it its id.
        categories += (category for category in listed if category in here or category.name not in names)
        used |= {name: str(path) for name in sorted(names) if name not in used}
        entries += (_Image(replace(each.picture, source=source), each.objects) for each in found)
    if need == "boxes":
        problems += case_clashes("category", used.items())
    ids = _choose_ids([category for category in categories if category.name in used])
    labels = {name: label for label, name in enumerate(ids)}
    pictures = [_labelled(entry, labels, need, masks) if need else entry.picture for entry in entries]
    labelled = any((p.boxes if p.keypoints is None else p.keypoints)[~p.crowd].any() for p in pictures)
    if need and not (labelled or problems):
        problems.append(f"{', '.join(map(str, paths))}: {_NOTHING[need]}")
    skeletons = [each.skeleton for each in categories if each.skeleton and each.name in used]
    unnamed = dict.fromkeys(joint for skeleton in skeletons for joint in skeleton.unnamed)
    return Dataset(list(ids), list(ids.values()), pictures, tuple(unnamed)), problems


def names_joints(path: Path) -> bool:
    """Whether a COCO file has a category with a person's keypoints. Its faults are left for `read_coco` to name."""
    content = load_json(path)
    rows = content.get("categories") if isinstance(content, dict) else None
    for row in rows if isinstance(rows, list) else ():
        with suppress(InputError):
            if isinstance(row, dict) and _read_category(row, "keypoints"):
                return True
    return False


def folder_pictures(folder: Path | None) -> list[Picture]:
    return [Picture.unlabelled(path, number) for number, path in enumerate(list_images(folder), 1)] if folder else []


def map_pictures(
    stage: str, job: Callable[[Picture, NDArray[np.uint8]], R], pictures: Sequence[Picture], workers: Workers
) -> list[R]:
    """Run `job` on every picture and its image, or refuse with all the problems at once."""
    return workers.map_checked(stage, lambda picture: job(picture, picture.read()), pictures)


def fingerprint(pictures: Sequence[Picture]) -> object:
    """Changes with any label, or the content of any file."""
    return [(each, file_digest(each.path)) for each in pictures]


def pictures_to_predict(source: Path, images: Path | None) -> list[Picture]:
    """An image or a folder's images, with ids from 1, or the images of a COCO file, with its ids."""
    if os.path.isdir(source):  # noqa: PTH112 (Path.is_dir raises on a name that is too long)
        return folder_pictures(source)
    if not os.path.exists(source):  # noqa: PTH110
        raise InputError(f"{source}: no such file or folder. Give an image, a folder or a COCO file.")
    if source.suffix.lower() == ".json":
        return read_coco([source], images, None).pictures
    return [Picture.unlabelled(source, 1)]


def _read_file(
    path: Path, root: Path | None, need: Need, masks: bool, problems: list[str]
) -> tuple[list[_Category], list[_Image]]:
    content = load_json(path)
    if isinstance(content, list):
        raise InputError(f'{path}: a list, as COCO results are. Give a data set, with "images" and "annotations".')
    if not isinstance(content, dict) or not content.get("images"):
        raise InputError(f'{path}: lists no "images". Export the data set as COCO JSON.')
    lists = {key: content.get(key) or [] for key in (MAX_ENTRIES if need else ["images"])}
    for key, rows in lists.items():
        if not isinstance(rows, list):
            raise InputError(f'{path}: "{key}" is not a list. Export the data set as COCO JSON.')
        if len(rows) > MAX_ENTRIES[key]:
            raise OverLimit(f"{path}: more than {MAX_ENTRIES[key]:,} {key}. Use a part of them.")

    # Keyed by text, as tools mix 7 and "7". None marks a faulty entry, whose annotations need no blame of their own.
    images: dict[str, _Image | None] = {}
    categories: dict[str, _Category | None] = {}
    names = Counter(_bare(row.get("file_name")) for row in lists["images"] if isinstance(row, dict))
    for number, row in enumerate(lists["images"], 1):
        with noting(problems, path, "image", number, row) as fields:
            key = _claim(fields, images)
            images[key] = _Image(_read_picture(fields, path.parent, root, names))
    for number, row in enumerate(lists.get("categories", ()), 1):
        with noting(problems, path, "category", number, row) as fields:
            key = _claim(fields, categories)
            categories[key] = _read_category(fields, need)
    for number, row in enumerate(lists.get("annotations", ()), 1):
        with noting(problems, path, "annotation", number, row) as fields:
            for key, known, title in (("image_id", images, "images"), ("category_id", categories, "categories")):
                if str(parse_id(fields, key)) not in known:
                    raise InputError(
                        f'{key} {show(fields[key])} is not in "{title}". Add it, or remove the annotation.'
                    )
            image, category = (
                images[str(parse_id(fields, "image_id"))],
                categories[str(parse_id(fields, "category_id"))],
            )
            if category and (found := _read_object(fields, category, image.picture if image else None)) and image:
                if masks:
                    origin = row_name(path, "annotation", number, fields)
                    found = found._replace(mask=_read_mask(fields, found.box, image.picture, origin))
                image.objects.append(found)

    entries = [entry for entry in images.values() if entry]
    if tiny := [e for e in entries if e.objects and all(looks_normalised(each.box) for each in e.objects)]:
        problems.append(
            f"{path}: the boxes of {len(tiny):,} image(s), first {quote(tiny[0].picture.path.name)}, "
            "look normalised to 0..1. Give them in pixels."
        )
    if look_like_corners([(each.box, e.picture.size) for e in entries if e.picture.size for each in e.objects]):
        problems.append(f"{path}: the boxes look like left, top, right, bottom. Give left, top, width and height.")
    return [category for category in categories.values() if category], entries


def _claim(row: dict[str, Any], known: dict[str, Any]) -> str:
    key = str(parse_id(row, "id"))
    if key in known:
        raise InputError("the id is used twice. Give each its own.")
    known[key] = None
    return key


def _bare(name: object) -> str:
    return re.split(r"[/\\]", str(name))[-1]


def _read_picture(row: dict[str, Any], beside: Path, root: Path | None, names: Counter[str]) -> Picture:
    """`names` counts the file's image names, without their folders."""
    name = row.get("file_name")
    if not isinstance(name, str) or not name:
        raise InputError(f"file_name is {show(name)}. Give the image's path.")
    # Tools that do not know the size write 0, or nothing.
    width, height = (round(parse_number(row.get(key) or 0, key)) for key in ("width", "height"))
    size = (width, height) if width > 0 and height > 0 else None
    places = [(name, root), (name, beside)] if root else [(name, beside)]
    if root and names[_bare(name)] == 1:  # Labelling servers write the folders that they had.
        places.append((_bare(name), root))
    for spelling, folder in places:
        with suppress(InputError):
            return replace(Picture.unlabelled(locate(spelling, folder), parse_id(row, "id")), size=size)
    searched = (root or beside).absolute()
    raise InputError(f"no file {quote(name)} in {searched}. Correct the path, or give its folder with --images.")


def _read_category(row: dict[str, Any], need: Need) -> _Category | None:
    """None for a category that is passed over."""
    name, skeleton = row.get("name"), None
    if not isinstance(name, str | int) or not parse_name(str(name)):
        raise InputError(f"name is {show(name)}. Give the category a name.")
    name = parse_name(str(name))
    if need == "keypoints":
        names = row.get("keypoints") or []
        if not isinstance(names, list):
            raise InputError(f"keypoints is {show(names)}. Give a list of names.")
        if not (skeleton := Skeleton([str(each) for each in names])).has_joints:
            return None
    return _Category(parse_id(row, "id"), name, skeleton)


def _read_object(row: dict[str, Any], category: _Category, picture: Picture | None) -> _Object | None:
    """None for an annotation with no area."""
    crowd = _flag(row, "iscrowd") or _flag(row, "ignore")
    joints = sticks = None
    if category.skeleton:
        joints = np.array(category.skeleton.joints(parse_numbers(row.get("keypoints") or [], "keypoints")), np.float32)
        if row.get("sticks"):
            sticks = parse_numbers(_flatten(row["sticks"]), "sticks", 24)
    # Tools that must write a bbox, and have none, write zeros.
    box = _outline(row) if row.get("bbox") in (None, [], [0, 0, 0, 0]) else parse_box(row["bbox"])
    if not has_area(box):
        return None
    if picture and (size := picture.size) and (min(box[2:]) <= 0 or box[0] >= size[0] or box[1] >= size[1]):
        raise InputError(
            f"the box lies outside {quote(picture.path.name)}, stated as {size[0]}x{size[1]}. "
            "Correct the box, or the image's width and height."
        )
    area = parse_number(row.get("area") or 0, "area", limit=MAX_COORDINATE**2)
    return _Object(category, box, crowd, area if area > 0 else (box[2] - box[0]) * (box[3] - box[1]), joints, sticks)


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
    xs, ys = zip(*points or [(0.0, 0.0)], strict=True)
    return min(xs), min(ys), max(xs), max(ys)


def _choose_ids(categories: Sequence[_Category]) -> dict[str, int]:
    """The first id of each name, or a free one where that is taken or is no 64-bit number."""
    wishes: dict[str, int | None] = {}
    for id, name, _ in categories:
        wishes.setdefault(name, int(id) if re.fullmatch(r"-?\d{1,18}", str(id)) else None)
    owners = {id: name for name, id in reversed(wishes.items())}
    free = (id for id in count(1) if id not in owners)
    return {name: id if id is not None and owners[id] == name else next(free) for name, id in wishes.items()}


def _labelled(entry: _Image, labels: dict[str, int], need: Need, masks: bool) -> Picture:
    objects = [each for each in entry.objects if each.category.name in labels]
    joints, sticks = [each.joints for each in objects], [each.sticks for each in objects]
    return replace(
        entry.picture,
        boxes=np.array([each.box for each in objects], np.float32).reshape(-1, 4),
        labels=np.array([labels[each.category.name] for each in objects], np.intp),
        crowd=np.array([each.crowd for each in objects], bool),
        areas=np.array([each.area for each in objects], np.float32),
        keypoints=np.array(joints, np.float32).reshape(-1, len(KEYPOINTS), 3) if need == "keypoints" else None,
        sticks=np.array(sticks, np.float32).reshape(-1, 6, 2, 2) if sticks and all(sticks) else None,
        masks=tuple(each.mask for each in objects) if masks else (),
    )
