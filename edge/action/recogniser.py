"""Frames in, action results and events out."""

import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.action.events import HOLD, Answer, Events, caution_of
from kinegrove.edge.action.model import ActionModel, Classifier
from kinegrove.edge.action.snippets import Window
from kinegrove.edge.action.stream import Followed, Hop
from kinegrove.edge.imaging.coarse import frame_shape
from kinegrove.edge.results import BACKGROUND, IDLE, UNKNOWN, ActionResult, Actor, Event
from kinegrove.edge.runner import Lap, SharedFrame

FOREIGN = 0.1  # Motion that is less familiar than this keeps no event open.


class Labeller:
    """Says what an actor is doing. The `sensitivity` moves the confidence under which that is unknown."""

    def __init__(self, model: ActionModel, sensitivity: float | None = None) -> None:
        self._model, self._classify = model, Classifier(model)
        self.heads: NDArray[np.float64]  # The scores behind the latest answer that was not idle.
        caution, least = caution_of(sensitivity), model.fusion.threshold
        self.least = least + caution / 2 * (1 - least if caution > 0 else least - 1 / len(model.classes))

    def __call__(self, actor: Followed[Window]) -> Answer:
        """What may be a shadow is like nothing learned."""
        model, (number, xyxy, window) = self._model, actor
        if not window.moves():
            return Answer(number, xyxy, IDLE, 0.0, {}, 0.0)
        if not model.settings.actor_size:
            xyxy = window.extent(xyxy)
        features = window.describe()
        self.heads = heads = self._classify(features)
        fused = heads[-1].tolist()
        if model.clutter:  # As `class_shares`, which is slow for one row.
            doubt = fused.pop() / len(fused)
            fused = [each + doubt for each in fused]
        confidence = max(fused)
        best = fused.index(confidence)
        familiarity = model.familiarity(features[0], heads[0], best) if model.familiarity else confidence
        label = model.classes[best] if confidence >= self.least else UNKNOWN
        scores = dict(zip(model.classes, fused, strict=True))
        hold = HOLD
        if model.clutter:  # Which gives every class an even share.
            hold = math.inf if familiarity < FOREIGN else HOLD + (1 - HOLD) / len(fused)
        if model.classes[best] == BACKGROUND:
            best = max((other for other in range(len(fused)) if other != best), key=fused.__getitem__)
            familiarity = model.familiarity(features[0], heads[0], best) if model.familiarity else fused[best]
        if window.is_faint():
            familiarity = -math.inf
        return Answer(number, xyxy, label, confidence, scores, familiarity, hold, model.classes[best])


class Recogniser:
    def __init__(
        self, model: ActionModel, min_duration: float | None, lap: Lap, sensitivity: float | None = None
    ) -> None:
        self._lap, self._snippets, self._label = lap, model.snippets(lap), Labeller(model, sensitivity)
        self._model, self._events = model, Events(model.rule.moved(min_duration, sensitivity))
        self.event_labels = tuple(model.rule.thresholds)

    @property
    def grain(self) -> int:
        return self._snippets.grain(Window.moves)

    def reserve(self, shape: tuple[int, ...]) -> object:
        return self._snippets.reserve(shape)

    def push(self, frame: SharedFrame) -> list[ActionResult | Event]:
        return self.read(frame.pyramid.level(0)[0] if frame.pyramid else frame.image, frame.time)

    def read(self, image: NDArray[np.uint8], time: float) -> list[ActionResult | Event]:
        ended = self._end() if self._snippets.breaks(frame_shape(image), time) else []
        return ended + self._results(self._snippets.push(image, time))

    def flush(self) -> list[ActionResult | Event]:
        """The next stream numbers its actors from 1."""
        ended, self._snippets = self._end(), self._model.snippets(self._lap)
        return ended

    def _end(self) -> list[ActionResult | Event]:
        return [*self._results(self._snippets.flush()), *self._events.flush()]

    def _results(self, hops: Iterable[Hop[Window]]) -> list[ActionResult | Event]:
        results: list[ActionResult | Event] = []
        for time, actors in hops:
            answers = sorted(map(self._label, actors), key=lambda each: -each.confidence)
            events, evidence, least = self._events.push(time, answers), self._events.evidence, self._label.least
            moving = [Actor(*each[:4], evidence(each.tracker_id, least)) for each in answers if each.scores]
            surest = answers[0][2:5] if moving else (IDLE, 0.0, {})
            results += [ActionResult(time, *surest, tuple(moving)), *events]
            self._lap("classify")
        return results
