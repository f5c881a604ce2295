"""Frames in, a class for each pixel out."""

import numpy as np

from kinegrove.edge.imaging.pyramid import Pyramid
from kinegrove.edge.results import Segments
from kinegrove.edge.runner import Lap, PictureRunner, no_lap
from kinegrove.edge.stills.model import SegmentModel
from kinegrove.edge.stills.outlines import MaskUpsampler
from kinegrove.edge.stills.planes import MOST_PLACES
from kinegrove.edge.stills.textons import TextonMap
from kinegrove.edge.stills.votes import VoteCounter


class Segmenter(PictureRunner[Segments]):
    def __init__(self, model: SegmentModel, lap: Lap = no_lap) -> None:
        self._model, self._lap, self._classes = model, lap, tuple(model.classes)
        self._counter, self._prior = VoteCounter(model.votes, MOST_PLACES), np.zeros(len(model.classes))
        self._size = (0, 0)

    def reserve(self, shape: tuple[int, ...]) -> TextonMap:
        if (size := (shape[0], shape[1])) != self._size:
            self._textons, self._size = TextonMap(self._model.textons, size), size
            self._upsample = MaskUpsampler(size, self._textons.planes.shape, len(self._classes))
        return self._textons

    def __call__(self, pyramid: Pyramid, time: float = 0.0) -> Segments:
        found = self.reserve(pyramid.size).load(pyramid)
        self._model.prior.logits(found.bag, self._prior)
        colours = found.planes.colours()
        mask, shares = self._upsample(
            pyramid, self._counter(found.leaves, self._prior, colours, found.planes.shape), colours
        )
        self._lap("segment")
        return Segments(time, self._classes, mask, dict(zip(self._classes, shares, strict=True)))
