"""The trial of mirroring, on the channels of labelled objects."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.imaging.channels import Grid
from kinegrove.edge.imaging.pyramid import Pyramid
from kinegrove.trainer.data.pictures import Dataset, Picture, map_pictures
from kinegrove.trainer.jobs.workers import Workers
from kinegrove.trainer.learn.mirroring import Trial
from kinegrove.trainer.tasks.detect.samples import read_cells

GRID = Grid(14, 14, 2)
PICTURES, OBJECTS = 100, 8  # The most for each class, and of each class in a picture.


def _objects(picture: Picture, image: NDArray[np.uint8]) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """Cells (n, 2, cells) of objects and of their mirror images, and their labels."""
    own = [np.flatnonzero((picture.labels == label) & ~picture.crowd)[:OBJECTS] for label in np.unique(picture.labels)]
    chosen, width = np.concatenate(own), image.shape[1]
    boxes = picture.boxes[chosen].clip(0, image.shape[1::-1] * 2)
    views = (image, boxes), (image[:, ::-1], (width, 0, width, 0) + boxes[:, [2, 1, 0, 3]] * (-1, 1, -1, 1))
    cells = [read_cells(Pyramid(image.shape).load(view), where, GRID) for view, where in views]
    return np.stack(cells, axis=1), picture.labels[chosen]


def mirror_trial(data: Dataset, seed: int, workers: Workers) -> Trial:
    shuffled = [data.pictures[each] for each in np.random.default_rng(seed).permutation(len(data.pictures))]
    by_class = ([each for each in shuffled if label in each.labels[~each.crowd]] for label in range(len(data.classes)))
    pictures = list(dict.fromkeys(each for own in by_class for each in own[:PICTURES]))
    cells, labels = zip(*map_pictures("Trying mirror images", _objects, pictures, workers), strict=True)
    groups = [picture.group for picture, own in zip(pictures, labels, strict=True) for _ in own]
    return Trial.of_pairs(np.concatenate(cells), np.eye(len(data.classes), dtype=bool)[np.concatenate(labels)], groups)
