"""Frames in, action results out."""

import numpy as np
from numpy.typing import NDArray

from edge.action.model import ActionModel, Classifier
from edge.action.snippets import Features
from edge.results import IDLE, UNKNOWN, ActionResult
from edge.timing import Lap


class Recogniser:
    def __init__(self, model: ActionModel, lap: Lap) -> None:
        self._model, self._lap = model, lap
        self._snippets = model.snippets(lap)
        self._classify = Classifier(model)

    def reserve(self, shape: tuple[int, ...]) -> object:
        """The buffers that frames of this shape need."""
        return self._snippets.reserve(shape)

    def push(self, image: NDArray[np.uint8], time: float) -> list[ActionResult]:
        return [self._answer(*snippet) for snippet in self._snippets.push(image, time)]

    def flush(self) -> list[ActionResult]:
        return [self._answer(*snippet) for snippet in self._snippets.flush()]

    def _answer(self, time: float, features: Features | None) -> ActionResult:
        result = ActionResult(time, IDLE, 0.0, {})
        if features is not None:
            scores = dict(zip(self._model.classes, self._classify(features)[-1].tolist(), strict=True))
            best = max(scores, key=scores.__getitem__)
            label = best if scores[best] >= self._model.fusion.threshold else UNKNOWN
            result = ActionResult(time, label, scores[best], scores)
        self._lap("classify")
        return result
