"""Photos with their labels, and passes over many of them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.errors import InputError
from kinegrove.edge.imaging.pyramid import Pyramid
from kinegrove.trainer.data.coco.masks import Mask, Runs, size_fault
from kinegrove.trainer.data.image_files import find_images, read_image
from kinegrove.trainer.data.perceptual_hash import PictureHash
from kinegrove.trainer.jobs.cache import file_digest
from kinegrove.trainer.jobs.workers import Workers, per_thread
from kinegrove.trainer.problems import refuse

R = TypeVar("R")
T = TypeVar("T")


@dataclass(frozen=True, slots=True, eq=False)
class Picture:
    """An image file and its n objects. `size` is the width and height that its labels state."""

    path: Path
    id: int | str
    size: tuple[int, int] | None
    boxes: NDArray[np.float32]  # (n, 4): left, top, right, bottom. They may reach past the image.
    labels: NDArray[np.intp]  # Indices into Dataset.classes.
    crowd: NDArray[np.bool_]  # Regions that are neither objects nor background.
    keypoints: NDArray[np.float32] | None = None  # (n, 14, 3): x, y, and 1 if labelled.
    sticks: NDArray[np.float32] | None = None  # (n, 6, 2, 2), if every person has them.
    source: int = 0  # The number of its file or folder of labels, among those read together.
    masks: tuple[Mask | None, ...] = ()  # For each object, if masks were asked for.
    named_group: str = ""
    hash: PictureHash = field(default_factory=PictureHash)  # Once training has read it.
    load: Callable[[Path], NDArray[np.uint8]] = read_image  # Another, if `path` is a label file with the image in it.

    @classmethod
    def unlabelled(cls, path: Path, id: int | str, group: str = "") -> Self:
        boxes = np.zeros((0, 4), np.float32)
        return cls(path, id, None, boxes, np.zeros(0, np.intp), np.zeros(0, bool), named_group=group)

    @property
    def group(self) -> str:
        """It never stands on both sides of a split."""
        return self.named_group or str(self.path)

    @property
    def masked(self) -> NDArray[np.bool_]:
        """Which objects have a mask and are no crowd."""
        return np.asarray(~self.crowd & np.array([mask is not None for mask in self.masks] or False, bool))

    def read(self) -> NDArray[np.uint8]:
        """The upright BGR image, which must have the size that it was labelled at."""
        image = self.load(self.path)
        height, width = image.shape[:2]
        check_size(self.path, (width, height), self.size, "the COCO file")
        for mask in self.masks:
            if isinstance(mask, Runs) and (fault := size_fault(mask, (height, width))):
                raise InputError(f"{mask.origin}: {fault}")
        return image


def check_size(image: Path, size: tuple[int, int], stated: tuple[int, int] | None, by: str) -> None:
    if stated and stated != size:
        advice = "Use the image that was labelled, or scale the labels and the stated size."
        if stated == size[::-1]:
            advice = "They are swapped: the labelling tool ignored the EXIF turn. Remove the EXIF tag, or label again."
        raise InputError(f"{image}: the image is {size[0]}x{size[1]}, but {by} says {stated[0]}x{stated[1]}. {advice}")


@dataclass(frozen=True, slots=True)
class Dataset:
    """`category_ids` holds the COCO id of each class, and `unnamed` the joints that some skeleton has no name for.

    `model_labelled` holds what each file that a model labelled says of that model.
    """

    classes: list[str]
    category_ids: list[int]
    pictures: list[Picture]
    unnamed: tuple[str, ...] = ()
    model_labelled: tuple[dict[str, str | int | float], ...] = ()
    fixed_camera: bool = False  # Once training has read the pictures.


def folder_pictures(folder: Path) -> list[Picture]:
    problems: list[str] = []
    paths = find_images(folder, problems)
    refuse(problems)
    return [Picture.unlabelled(path, number) for number, path in enumerate(paths, 1)]


def map_pictures(
    stage: str, job: Callable[[Picture, NDArray[np.uint8]], R], pictures: Sequence[Picture], workers: Workers
) -> list[R]:
    """Run `job` on every picture and its image, or refuse with all the problems at once."""
    return workers.map_checked(stage, lambda picture: job(picture, picture.read()), pictures)


@contextmanager
def naming(picture: Picture) -> Iterator[None]:
    """Puts the picture's path before an InputError from code that sees only its pixels."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{picture.path}: {error}") from None


def fingerprint(pictures: Sequence[Picture]) -> object:
    """Changes with any label, or the content of any file."""
    return [(each, file_digest(each.path)) for each in pictures]


def map_pyramids(
    stage: str,
    job: Callable[[Picture, Pyramid, T], R],
    make: Callable[[], T],
    pictures: Sequence[Picture],
    workers: Workers,
) -> list[R]:
    """Run `job` on every picture. Each thread calls `make` once, for a task with buffers of its own."""
    task = per_thread(make)
    return map_pictures(
        stage, lambda each, image: job(each, Pyramid(image.shape).load(image), task()), pictures, workers
    )
