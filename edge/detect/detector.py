"""Frames in, boxes and masks out."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.detect.boxes import SCORE, refine, suppress
from kinegrove.edge.detect.masks import Masker
from kinegrove.edge.detect.model import Component, DetectorModel, Regressor
from kinegrove.edge.detect.windows import WindowSearch
from kinegrove.edge.imaging.channels import UNIT, ChannelReader, Grid
from kinegrove.edge.imaging.pyramid import Pyramid
from kinegrove.edge.models.boosted import Scorer
from kinegrove.edge.results import BoxMasks, Detections
from kinegrove.edge.runner import Lap, PictureRunner, no_lap

MAX_PROPOSALS = 64  # For each component in a frame, and so also the most objects that it can report.
LOGIT = 256  # Boxes from all components are ranked by calibrated logits, in this unit.

# Arguments of `suppress`: for windows, for boxes refined once, and for the answers.
SAME_WINDOW = 0.65, 1.0, 0
SAME_PROPOSAL = 0.8, 1.0, 0
SAME_OBJECT = 0.45, 0.7, LOGIT


class Proposals:
    """Turns the windows that passed a cascade into fewer and better boxes, with a patch of channels for each."""

    def __init__(self, patch: Grid, rough: Regressor) -> None:
        self._read, self._rough = ChannelReader(patch, MAX_PROPOSALS), rough

    def __call__(self, pyramid: Pyramid, windows: NDArray[np.int32]) -> tuple[NDArray[np.int32], NDArray[np.uint8]]:
        boxes = windows[: suppress(windows, MAX_PROPOSALS, *SAME_WINDOW)]
        refine(*self._rough, self._read(pyramid, boxes), boxes)
        boxes = boxes[: suppress(boxes, MAX_PROPOSALS, *SAME_PROPOSAL)]
        return boxes, self._read(pyramid, boxes)


class BoxScorer:
    """Turns a component's windows into its final boxes, scored in `LOGIT`s."""

    def __init__(self, component: Component) -> None:
        self._component, self._propose = component, Proposals(component.patch, component.rough)
        self._rescorer = Scorer(component.rescorer, component.patch.size, MAX_PROPOSALS)

    def __call__(self, pyramid: Pyramid, windows: NDArray[np.int32]) -> NDArray[np.int32]:
        boxes, patches = self._propose(pyramid, windows)
        scores = boxes[:, SCORE] + self._rescorer(patches)  # The two forests err apart, so their sum beats either.
        boxes[:, SCORE] = LOGIT * (self._component.slope * scores + self._component.bias).clip(-30, 30)
        refine(*self._component.fine, patches, boxes)
        return boxes


def one_per_object(boxes: NDArray[np.int32]) -> NDArray[np.int32]:
    """One box for each object, from the scored boxes of one class."""
    return boxes[: suppress(boxes, len(boxes), *SAME_OBJECT)]


class Detector(PictureRunner[Detections]):
    """Reports objects `min_height` pixels tall or more, with a confidence of `threshold` or more.

    Either may be None, for the model's own.
    """

    def __init__(
        self, model: DetectorModel, min_height: float | None = None, threshold: float | None = None, lap: Lap = no_lap
    ) -> None:
        self._model, self._lap = model, lap
        self._min_height = model.min_height if min_height is None else min_height
        self._threshold = np.float32(model.threshold if threshold is None else threshold)
        self._scorers = [BoxScorer(each) for each in model.components]
        self._size = (0, 0)

    def reserve(self, shape: tuple[int, ...]) -> WindowSearch:
        if (size := (shape[0], shape[1])) != self._size:
            self._search = WindowSearch([each.cascade for each in self._model.components], size, self._min_height)
            self._masker, self._size = Masker(self._model.masks, size[1]) if self._model.masks else None, size
        return self._search

    def __call__(self, pyramid: Pyramid, time: float = 0.0) -> Detections:
        windows = self.reserve(pyramid.size)(pyramid)
        self._lap("windows")
        by_class: dict[int, list[NDArray[np.int32]]] = {}
        for component, scorer, own in zip(self._model.components, self._scorers, windows, strict=True):
            if len(own):
                by_class.setdefault(component.label, []).append(scorer(pyramid, own))
        kept = {label: one_per_object(np.concatenate(boxes)) for label, boxes in by_class.items()}
        names = [self._model.classes[label] for label, boxes in kept.items() for _ in boxes]
        result = self._result(time, names, np.concatenate([np.zeros((0, SCORE + 1), np.int32), *kept.values()]))
        self._lap("boxes")
        if self._masker:
            result = replace(result, _masks=BoxMasks(self._masker(pyramid, result.labels, result.xyxy), self._size))
            self._lap("masks")
        return result

    def _result(self, time: float, names: Sequence[str], boxes: NDArray[np.int32]) -> Detections:
        confidence = (1 / (1 + np.exp(boxes[:, SCORE] / -LOGIT))).astype(np.float32)
        xyxy = (boxes[:, :SCORE] / UNIT).clip(0, self._size[::-1] * 2).astype(np.float32)
        order = np.argsort(-boxes[:, SCORE], kind="stable")
        order = order[((confidence >= self._threshold) & (xyxy[:, 2:] > xyxy[:, :2]).all(axis=1))[order]]
        return Detections(time, [names[i] for i in order], xyxy[order], confidence[order])
