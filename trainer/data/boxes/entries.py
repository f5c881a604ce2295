"""What the reader of a label format is asked for and gives, and the checks that all formats share."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.errors import InputError
from kinegrove.trainer.data.coco.fields import MAX_ANNOTATIONS, Box, has_area, looks_normalised, show
from kinegrove.trainer.data.coco.keypoints import KeypointNames
from kinegrove.trainer.data.coco.masks import Mask
from kinegrove.trainer.data.labels import parse_name
from kinegrove.trainer.data.pictures import Picture
from kinegrove.trainer.problems import OverLimit, quote

# COCO's train2017 has 118,000 images and 860,000 annotations.
MAX_ENTRIES = {"images": 1_000_000, "annotations": MAX_ANNOTATIONS, "categories": 10_000}
Need = Literal["boxes", "keypoints"] | None


class Category(NamedTuple):
    id: int | str
    name: str
    skeleton: KeypointNames | None = None


class Object(NamedTuple):
    category: Category
    box: Box
    crowd: bool
    joints: NDArray[np.float32] | None = None
    sticks: list[float] | None = None
    mask: Mask | None = None


@dataclass(slots=True)
class Entry:
    picture: Picture
    objects: list[Object] = field(default_factory=list)


class Listing(NamedTuple):
    """The labels of one source, and what it says of a model that made them."""

    categories: list[Category]
    entries: list[Entry]
    labeller: dict[str, str | int | float] | None = None


@dataclass(frozen=True, slots=True)
class Reading:
    """`images` is the folder that the user named. A reader adds to `problems`, and goes on where it can."""

    images: Path | None
    need: Need
    masks: bool
    say: Callable[[str], None] = lambda _: None
    problems: list[str] = field(default_factory=list)


Reader = Callable[[Reading], Listing]


def check_count(source: Path, kind: str, count: int) -> None:
    if count > MAX_ENTRIES[kind]:
        raise OverLimit(f"{source}: more than {MAX_ENTRIES[kind]:,} {kind}. Use a part of them.")


def named_category(name: object, key: str) -> Category:
    """For a format that has no ids."""
    if not isinstance(name, str | int) or not parse_name(str(name)):
        raise InputError(f"{key} is {show(name)}. Give the class a name.")
    return Category("", parse_name(str(name)))


def box_round(points: Iterable[Sequence[float]]) -> Box:
    xs, ys = zip(*points, strict=True)
    return min(xs), min(ys), max(xs), max(ys)


def upright_box(box: Box, degrees: float) -> Box:
    """The box round one that is turned about its centre."""
    cos, sin = abs(math.cos(math.radians(degrees))), abs(math.sin(math.radians(degrees)))
    x, y, across, down = (box[0] + box[2]) / 2, (box[1] + box[3]) / 2, (box[2] - box[0]) / 2, (box[3] - box[1]) / 2
    across, down = cos * across + sin * down, sin * across + cos * down
    return x - across, y - down, x + across, y + down


def boxed(category: Category, box: Box, crowd: bool, picture: Picture | None) -> Object | None:
    """None for a box with no area."""
    if not has_area(box):
        return None
    if picture and (size := picture.size) and (min(box[2:]) <= 0 or box[0] >= size[0] or box[1] >= size[1]):
        raise InputError(
            f"the box lies outside {quote(picture.path.name)}, stated as {size[0]}x{size[1]}. "
            "Correct the box, or the image's width and height."
        )
    return Object(category, box, crowd)


def check_in_pixels(source: Path, entries: Sequence[Entry], problems: list[str]) -> None:
    if tiny := [e for e in entries if e.objects and all(looks_normalised(each.box) for each in e.objects)]:
        problems.append(
            f"{source}: the boxes of {len(tiny):,} image(s), first {quote(tiny[0].picture.path.name)}, "
            "look normalised to 0..1. Give them in pixels."
        )


def numbered(entries: Iterable[Entry]) -> list[Entry]:
    """In the order of their paths, with ids from 1, as a folder's images are."""
    ordered = sorted(entries, key=lambda each: each.picture.path)
    return [Entry(replace(each.picture, id=id), each.objects) for id, each in enumerate(ordered, 1)]
