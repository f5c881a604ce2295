"""Reads YOLO: a text file for each image, with a row for each object, in shares of the image's width and height."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.errors import InputError
from kinegrove.firmware_runner.video.reading import STILL_SUFFIXES
from kinegrove.trainer.data.boxes.entries import (
    Entry,
    Listing,
    Object,
    Reading,
    box_round,
    boxed,
    check_count,
    numbered,
)
from kinegrove.trainer.data.boxes.files import (
    IMAGE_FOLDERS,
    LABEL_FOLDERS,
    MAX_LABEL_BYTES,
    MAX_LIST_BYTES,
    children,
    read_lines,
    twins,
)
from kinegrove.trainer.data.boxes.yolo_settings import Settings, follow, nearest_settings
from kinegrove.trainer.data.coco.fields import parse_number
from kinegrove.trainer.data.coco.masks import Polygons, parse_mask
from kinegrove.trainer.data.image_files import find_images, image_size
from kinegrove.trainer.data.locate import locate
from kinegrove.trainer.data.paths import absolute, is_file, is_folder
from kinegrove.trainer.data.pictures import Picture
from kinegrove.trainer.problems import gathering, quote

DECIMALS = 2  # Of a pixel. Rounding undoes the error of the six decimals that tools write.


def read_yolo(settings: Settings | None, places: Sequence[Path], reading: Reading) -> Listing:
    """The images of some folders and lists. One with no label file shows no object."""
    source, problems = places[0], reading.problems
    images = list({absolute(image): image for place in places for image in _images(place, reading)}.values())
    check_count(source, "images", len(images))
    if not reading.need:
        return Listing([], numbered(Entry(Picture.unlabelled(image, 0)) for image in images))
    settings = settings or nearest_settings(source if is_folder(source) else source.parent)
    folders = cache(_label_folders)
    labels = {image: _label_file(image, folders(image.parent)) for image in images}
    if bare := [image for image, label in labels.items() if not label]:
        if len(bare) == len(images):
            raise InputError(f"{source}: no image has a .txt file, beside it or in a labels/ that mirrors images/.")
        reading.say(f"{len(bare):,} of {len(images):,} images have no label file, so show no object, first {bare[0]}.")
    entries, objects, turned = [], 0, []
    for image, label in labels.items():
        with gathering(problems):
            lines = read_lines(label, MAX_LABEL_BYTES) if label else []
            check_count(source, "annotations", objects := objects + sum(map(bool, lines)))
            entry, seen = Entry(replace(Picture.unlabelled(image, 0), size=image_size(image))), {""}
            for number, line in enumerate(lines, 1):
                with gathering(problems, where := f"{label}, line {number}"):
                    if line not in seen and (found := _read_row(line, settings, entry.picture, reading.masks, where)):
                        entry.objects.append(found)
                        turned += [_is_turned_box(found.mask.parts[0])] if isinstance(found.mask, Polygons) else []
                seen.add(line)  # Ultralytics drops a repeated row too.
            entries.append(entry)
    # Oriented boxes are written as polygons of four corners, some of them bent by the image's edge.
    if None not in turned and sum(filter(None, turned)) > len(turned) / 2:
        entries = [Entry(entry.picture, [each._replace(mask=None) for each in entry.objects]) for entry in entries]
    return Listing(list(settings.classes.values()), numbered(entries))


def _images(place: Path, reading: Reading) -> Iterator[Path]:
    if is_folder(place):
        folders, files = children(place)
        loose = any(each.suffix.lower() in STILL_SUFFIXES for each in files)
        own = next((each for name, each in folders.items() if name in IMAGE_FOLDERS and not loose), place)
        yield from find_images(own, reading.problems, "Export the data set with its images.")
        return
    lines = read_lines(place, MAX_LIST_BYTES)
    check_count(place, "images", sum(map(bool, lines)))
    if not any(lines):
        raise InputError(f"{place}: lists no image. Give a path a line.")
    roots = [*filter(None, [reading.images]), place.parent, place.parent / ".."]
    for number, line in enumerate(lines, 1):
        found = (follow(line, root, exact) for exact in (True, False) for root in roots)
        if image := line and next(filter(is_file, filter(None, found)), None):
            yield image
        elif line:
            reading.problems.append(f"{place}, line {number}: no image {quote(line)}. Give its path from this list.")


def _label_folders(folder: Path) -> list[Path]:
    inside = (each for name, each in children(folder)[0].items() if name in LABEL_FOLDERS)
    return [*twins(folder, IMAGE_FOLDERS, LABEL_FOLDERS), folder, *inside]


def _label_file(image: Path, folders: Sequence[Path]) -> Path | None:
    for folder in folders:
        with suppress(InputError):
            return locate(f"{image.stem}.txt", folder)
    return None


def _is_turned_box(corners: NDArray[np.float64]) -> bool | None:
    """Whether its diagonals halve each other, which survives a stretch. None if it has not four corners."""
    return bool(np.abs(corners[::2].sum(0) - corners[1::2].sum(0)).max() <= 2) if len(corners) == 4 else None


def _read_row(line: str, settings: Settings, picture: Picture, masks: bool, where: str) -> Object | None:
    """A class, and then a box's centre and size, or a polygon's corners. Joints or CVAT's track may follow a box."""
    cells = line.split()
    index, *values = (parse_number(cell, "the row", "holds") for cell in cells)
    if index % 1 or not (category := settings.classes.get(int(index))):
        raise InputError(f"class {cells[0]} is not in {settings.path}, whose first is 0. Add it, or correct the row.")
    if len(values) == 4 + settings.pose_numbers or (len(values) == 5 and cells[-1].isdecimal()):
        values = values[:4]
    elif len(values) != 4 and (len(values) < 6 or len(values) % 2 or settings.pose_numbers):
        raise InputError(
            f"{len(cells)} numbers. Give a class and then x, y, width and height, or a polygon's corners. "
            "Joints need a kpt_shape that fits them, in data.yaml."
        )
    if not all(-1 <= value <= 2 for value in values):
        raise InputError("the numbers look like pixels. Divide them by the image's width and height.")
    points = list(zip(values[::2], values[1::2], strict=True))
    if len(points) == 2:
        (x, y), (across, down) = points
        if min(across, down) < 0:
            raise InputError("the box has a negative side. Give its centre, width and height.")
        points = [(x - across / 2, y - down / 2), (x + across / 2, y + down / 2)]
    assert picture.size
    # Adding 0 turns -0.0 into 0.0.
    points = [(round(x * picture.size[0], DECIMALS) + 0, round(y * picture.size[1], DECIMALS) + 0) for x, y in points]
    found = boxed(category, box := box_round(points), False, picture)
    if found and masks and points[2:]:
        return found._replace(mask=parse_mask([value for point in points for value in point], box, where))
    return found
