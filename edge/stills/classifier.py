"""Frames in, a score for each label out."""

import numpy as np

from kinegrove.edge.imaging.pyramid import Pyramid
from kinegrove.edge.results import UNKNOWN, ImageResult
from kinegrove.edge.runner import Lap, PictureRunner, no_lap
from kinegrove.edge.stills.model import ImageModel
from kinegrove.edge.stills.textons import TextonMap


class Classifier(PictureRunner[ImageResult]):
    def __init__(self, model: ImageModel, lap: Lap = no_lap) -> None:
        self._model, self._lap = model, lap
        self._scores = np.zeros(len(model.classes))
        self._size = (0, 0)

    def reserve(self, shape: tuple[int, ...]) -> TextonMap:
        if (size := (shape[0], shape[1])) != self._size:
            self._textons, self._size = TextonMap(self._model.textons, size), size
        return self._textons

    def __call__(self, pyramid: Pyramid, time: float = 0.0) -> ImageResult:
        model, scores, bag = self._model, self._scores, self.reserve(pyramid.size).load(pyramid).bag
        unknown = model.novelty is not None and model.novelty(bag) > 1
        if unknown:
            scores[:] = model.unknown_score
        elif model.several:
            model.head.logits(bag, scores)
            scores = np.exp(-np.logaddexp(0, -scores))
        else:
            model.head(bag, scores)
        self._lap("image")
        label = UNKNOWN if unknown else model.classes[scores.argmax()]
        return ImageResult(time, label, dict(zip(model.classes, scores.tolist(), strict=True)))
