"""The planes of each picture and of its mirror image, read once and then taken from the cache."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.imaging.pyramid import Pyramid
from kinegrove.edge.stills.planes import CHANNELS, Planes
from kinegrove.trainer.data.perceptual_hash import PictureHash, picture_hash
from kinegrove.trainer.data.pictures import Picture
from kinegrove.trainer.jobs.cache import Entry, file_digest
from kinegrove.trainer.jobs.workers import Workers

R = TypeVar("R")


class CachedPlanes(NamedTuple):
    """`views` holds what `Planes.restore` takes, for the picture of `size` and then for its mirror image."""

    size: tuple[int, int]
    views: list[NDArray[np.uint8]]
    hash: PictureHash
    cached: bool


def _read(picture: Picture) -> tuple[tuple[int, int], list[NDArray[np.uint8]], PictureHash]:
    image = picture.read()
    pyramid, planes = Pyramid(image.shape), Planes(image.shape)
    views = [planes.load(pyramid.load(view)).data[:CHANNELS].copy() for view in (image, image[:, ::-1])]
    return pyramid.size, views, picture_hash(image)


def map_planes(
    stage: str,
    job: Callable[[Picture, CachedPlanes], R],
    pictures: Sequence[Picture],
    workers: Workers,
    problems: list[str] | None = None,
) -> list[R]:
    """Run `job` on every picture and its planes. Faults are dealt with as by `Workers.map_checked`."""

    def attempt(picture: Picture) -> R:
        read, cached = Entry("planes", file_digest(picture.path)).value(lambda: _read(picture))
        return job(picture, CachedPlanes(*read, cached))

    return workers.map_checked(stage, attempt, pictures, problems)
