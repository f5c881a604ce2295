"""Pastes masked people side by side on empty photos, as real sets have few groups in which everyone is labelled."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from pycocotools import mask as coco

from kinegrove.trainer.data.coco.dataset import read_coco
from kinegrove.trainer.data.pictures import folder_pictures

ROWS = 260
LEAST_FILLED, LEAST_HEIGHT = 0.4, 120  # Of a person worth cutting out. A thinner mask is of one who is partly hidden.
LEAST_SHOWN = 0.6  # One who shows less is a crowd.

Cutout = tuple[NDArray[Any], NDArray[Any]]  # Pixels and their mask.


def _cutouts(file: Path) -> Iterator[Cutout]:
    for picture in read_coco([file], masks=True).pictures:
        image = picture.read()
        for (left, top, right, bottom), mask in zip(picture.boxes.astype(int), picture.masks, strict=True):
            assert mask
            own = coco.decode(mask.rle(image.shape[:2]))[top:bottom, left:right].astype(np.float32)
            if own.mean() > LEAST_FILLED and len(own) > LEAST_HEIGHT:
                yield image[top:bottom, left:right], own


def _group(people: list[Cutout], width: int, rng: np.random.Generator) -> list[tuple[int, int, Cutout]]:
    """The bottom and left of each, farthest first."""
    usual = rng.uniform(100, 170)
    ground, left, placed = rng.uniform(1.15 * usual, ROWS - 10), rng.uniform(0, width / 3), []
    for _ in range(rng.integers(2, 6)):
        height, (image, mask) = round(usual * rng.uniform(0.85, 1.12)), people[rng.integers(len(people))]
        size, step = (round(image.shape[1] * height / len(image)), height), rng.choice([-1, 1])
        image, mask = (cv2.resize(each, size, interpolation=cv2.INTER_AREA)[:, ::step] for each in (image, mask))
        if left + size[0] < width - 1:
            placed.append((min(round(ground + (height - usual) / 2), ROWS - 1), round(left), (image, mask)))
        left += size[0] * rng.uniform(0.55, 1.5)
    return sorted(placed, key=lambda each: each[0])


def paste_groups(file: Path, empty: Path, scratch: Path) -> Iterator[tuple[Path, list[tuple[NDArray[Any], bool]]]]:
    """Each photo's path in `scratch`, and for each person in it a box and whether it is a crowd."""
    rng, people = np.random.default_rng(0), list(_cutouts(file))
    for number, picture in enumerate(folder_pictures(empty)):
        photo: Any = picture.read()
        size = round(photo.shape[1] * ROWS / len(photo)), ROWS
        photo = cv2.resize(photo, size, interpolation=cv2.INTER_AREA).astype(np.float32)
        owners, boxes, areas = np.full(size[::-1], -1), [], []
        for owner, (bottom, left, (image, mask)) in enumerate(_group(people, size[0], rng)):
            top, right = bottom - len(mask), left + mask.shape[1]
            part = photo[top:bottom, left:right]
            part += mask[..., None] * (image * rng.uniform(0.7, 1.15) - part)
            owners[top:bottom, left:right][mask > 0.5] = owner
            boxes.append(np.array([left, top, right, bottom]))
            areas.append(np.sum(mask > 0.5))
        cv2.imwrite(str(path := scratch / f"group-{number}.png"), photo.clip(0, 255).astype(np.uint8))
        yield path, [(box, bool(np.sum(owners == n) < LEAST_SHOWN * areas[n])) for n, box in enumerate(boxes)]
