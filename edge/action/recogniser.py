"""Frames in, action results and events out."""

import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.action.events import Events
from kinegrove.edge.action.model import ActionModel, Classifier
from kinegrove.edge.action.snippets import Features
from kinegrove.edge.results import IDLE, UNKNOWN, ActionResult, Event
from kinegrove.edge.runner import Lap, SharedFrame


class Recogniser:
    def __init__(
        self, model: ActionModel, min_duration: float | None, lap: Lap, sensitivity: float | None = None
    ) -> None:
        self._model, self._lap = model, lap
        self._snippets = model.snippets(lap)
        self._classify = Classifier(model)
        self._events = Events(model.classes, min_duration)
        self.event_labels = self._events.labels

    def reserve(self, shape: tuple[int, ...]) -> object:
        return self._snippets.reserve(shape)

    def push(self, frame: SharedFrame) -> list[ActionResult | Event]:
        return self.read(frame.image, frame.time)

    def read(self, image: NDArray[np.uint8], time: float) -> list[ActionResult | Event]:
        ended = self.flush() if self._snippets.breaks(image.shape, time) else []
        return ended + self._results(self._snippets.push(image, time))

    def flush(self) -> list[ActionResult | Event]:
        return [*self._results(self._snippets.flush()), *self._events.flush()]

    def _results(self, snippets: Iterable[tuple[float, Features | None]]) -> list[ActionResult | Event]:
        results: list[ActionResult | Event] = []
        for snippet in snippets:
            answer, novelty = self._answer(*snippet)
            results += [answer, *self._events.push(answer, novelty)]
            self._lap("classify")
        return results

    def _answer(self, time: float, features: Features | None) -> tuple[ActionResult, float]:
        """A snippet's result, and its novelty as `Events` takes it. What may be a shadow is like nothing learned."""
        if features is None:
            return ActionResult(time, IDLE, 0.0, {}), 0.0
        model, heads = self._model, self._classify(features)
        fused = heads[-1].tolist()
        best = fused.index(max(fused))
        label = model.classes[best] if fused[best] >= model.fusion.threshold else UNKNOWN
        result = ActionResult(time, label, fused[best], dict(zip(model.classes, fused, strict=True)))
        if not self._events.awaits(label):
            return result, 0.0
        if self._snippets.window.is_faint():
            return result, math.inf
        return result, model.novelty(heads[0], best) if model.novelty else 0.0
