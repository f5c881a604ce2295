"""Frames in, action results and events out."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from edge.action.events import Events
from edge.action.model import ActionModel, Classifier
from edge.action.snippets import Features
from edge.results import IDLE, UNKNOWN, ActionResult, Event
from edge.timing import Lap


class Recogniser:
    def __init__(self, model: ActionModel, min_duration: float | None, lap: Lap) -> None:
        self._model, self._lap = model, lap
        self._snippets = model.snippets(lap)
        self._classify = Classifier(model)
        self._events = Events(model.classes, min_duration)
        self.event_labels = self._events.labels

    def reserve(self, shape: tuple[int, ...]) -> object:
        """The buffers that frames of this shape need."""
        return self._snippets.reserve(shape)

    def push(self, image: NDArray[np.uint8], time: float) -> list[ActionResult | Event]:
        ended = self.flush() if self._snippets.breaks(image.shape, time) else []
        return ended + self._results(self._snippets.push(image, time))

    def flush(self) -> list[ActionResult | Event]:
        return [*self._results(self._snippets.flush()), *self._events.flush()]

    def _results(self, snippets: Iterable[tuple[float, Features | None]]) -> list[ActionResult | Event]:
        results: list[ActionResult | Event] = []
        for snippet in snippets:
            answer = self._answer(*snippet)
            results += [answer, *self._events.push(answer)]
        return results

    def _answer(self, time: float, features: Features | None) -> ActionResult:
        result = ActionResult(time, IDLE, 0.0, {})
        if features is not None:
            scores = dict(zip(self._model.classes, self._classify(features)[-1].tolist(), strict=True))
            best = max(scores, key=scores.__getitem__)
            label = best if scores[best] >= self._model.fusion.threshold else UNKNOWN
            result = ActionResult(time, label, scores[best], scores)
        self._lap("classify")
        return result
