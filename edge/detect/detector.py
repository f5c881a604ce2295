"""Frames in, boxes and masks out."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.detect.boxes import SCORE, refine, suppress
from kinegrove.edge.detect.masks import Masker
from kinegrove.edge.detect.model import INSIDE, Component, DetectorModel, Regressor
from kinegrove.edge.detect.windows import WindowSearch
from kinegrove.edge.imaging.channels import UNIT, ChannelReader, Grid
from kinegrove.edge.imaging.pyramid import Pyramid
from kinegrove.edge.models.boosted import Scorer
from kinegrove.edge.results import BoxMasks, Detections
from kinegrove.edge.runner import Lap, no_lap
from kinegrove.edge.tracking.boxes import clamped, within

MAX_PROPOSALS = 64  # For each component in a frame, and so also the most objects that it can report.
LOGIT = 256  # Boxes from all components are ranked by calibrated logits, in this unit.
SUREST = 30  # Logits.

SAME_PROPOSAL, SAME_OBJECT, SURELY_SAME = 0.8, 0.45, 0.6  # Overlaps.
LEAST_FREE = 0.15  # The least share of its confidence that soft suppression leaves a box.
CUT_HANDICAP = 3 * LOGIT + 1  # In suppression alone. A large, doubtful box of a cut object must not hide whole ones.


class Effort(NamedTuple):
    """The `most` windows are proposed that `overlap` no better one by more, and each is rescored so many times."""

    most: int = MAX_PROPOSALS
    overlap: float = 0.65
    rescorings: int = 1


USUAL = Effort()


class Proposals:
    """Turns the windows that passed a cascade into fewer and better boxes, with a patch of channels for each."""

    def __init__(self, patch: Grid, rough: Regressor) -> None:
        self.read, self._rough = ChannelReader(patch), rough

    def __call__(
        self, pyramid: Pyramid, windows: NDArray[np.int32], effort: Effort = USUAL
    ) -> tuple[NDArray[np.int32], NDArray[np.uint8]]:
        boxes = windows[: suppress(windows, min(effort.most, MAX_PROPOSALS), effort.overlap, 1.0, 0)]
        refine(*self._rough, self.read(pyramid, boxes), boxes)
        if effort.rescorings == 1:  # With more, like boxes are worth a try each.
            boxes = boxes[: suppress(boxes, MAX_PROPOSALS, SAME_PROPOSAL, 1.0, 0)]
        return boxes, self.read(pyramid, boxes)


class BoxScorer:
    """Turns a component's windows into its final boxes, scored in `LOGIT`s."""

    def __init__(self, component: Component) -> None:
        self._component, self._propose = component, Proposals(component.patch, component.rough)
        self._rescorer = Scorer(component.rescorer, component.patch.size, MAX_PROPOSALS)

    def __call__(self, pyramid: Pyramid, windows: NDArray[np.int32], effort: Effort = USUAL) -> NDArray[np.int32]:
        boxes, patches = self._propose(pyramid, windows, effort)
        component, scores = self._component, boxes[:, SCORE].tolist()  # The two forests err apart, so sum them.
        for turn in range(effort.rescorings):
            patches = self._propose.read(pyramid, boxes) if turn else patches
            again = self._rescorer(patches).tolist()
            scores = [score + own / effort.rescorings for score, own in zip(scores, again, strict=True)]
            refine(*component.fine, patches, boxes)
        logits = (component.slope * score + component.bias for score in scores)
        boxes[:, SCORE] = [int(LOGIT * clamped(each, -SUREST, SUREST)) for each in logits]
        return boxes


def one_per_object(boxes: NDArray[np.int32], inside: float = INSIDE, overlap: float = SAME_OBJECT) -> NDArray[np.int32]:
    """One box for each object, from the scored boxes of one class."""
    return boxes[: suppress(boxes, len(boxes), overlap, inside, LOGIT)]


class Found(NamedTuple):
    """Boxes (n, 4) that have an area inside the frame, surest first, with their logits and their classes' numbers."""

    xyxy: NDArray[np.float32]
    logits: NDArray[np.float64]
    labels: NDArray[np.intp]


def softened(found: Found, inside: float) -> Found:
    """Soft-NMS (Bodla, Singh, Chellappa and Davis, 2017): a box that a better one would suppress is kept, as it may be
    an object half hidden, with its confidence times the share of the smaller of the two that is not in the other.
    """
    xyxy, logits, labels = found
    areas = (xyxy[:, 2:] - xyxy[:, :2]).prod(axis=1)
    sides = np.minimum(xyxy[:, None, 2:], xyxy[:, 2:]) - np.maximum(xyxy[:, None, :2], xyxy[:, :2])
    shared = sides.clip(0).prod(axis=2) * (labels[:, None] == labels)
    covered = shared / np.minimum(areas[:, None], areas)
    covered *= (covered > inside) | (shared > SAME_OBJECT * (areas[:, None] + areas - shared))
    logits, whole = logits.copy(), list[int]()
    for number in range(len(logits)):
        if share := covered[number, whole].max(initial=0):
            confidence = max(1 - share, LEAST_FREE) / (1 + np.exp(-logits[number]))
            logits[number] = np.log(confidence / (1 - confidence))
        else:
            whole.append(number)
    order = np.argsort(-logits, kind="stable")
    return Found(xyxy[order], logits[order], labels[order])


class Detector:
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
        self._handicap = CUT_HANDICAP * any(each.cascade.cut for each in model.components)
        self._size = (0, 0)

    def reserve(self, shape: tuple[int, ...]) -> WindowSearch:
        if (size := (shape[0], shape[1])) != self._size:
            self._search = WindowSearch([each.cascade for each in self._model.components], size, self._min_height)
            self._masker, self._size = Masker(self._model.masks) if self._model.masks else None, size
        return self._search

    def exposed(self, pyramid: Pyramid) -> Pyramid:
        """The frame as bright as the model learned it, which `find` and `masks` take. Valid until the next call."""
        self.reserve(pyramid.size)
        return pyramid.exposed(self._model.exposure)

    def __call__(self, pyramid: Pyramid, time: float = 0.0) -> Detections:
        pyramid = self.exposed(pyramid)
        found = self.find(pyramid, loosely=self._model.soft_nms)
        xyxy, logits, labels = softened(found, self._model.inside) if self._model.soft_nms else found
        confidence = (1 / (1 + np.exp(-logits))).astype(np.float32)
        count = np.count_nonzero(confidence >= self._threshold)
        names = [self._model.classes[label] for label in labels[:count].tolist()]
        return Detections(time, names, xyxy[:count], confidence[:count], self.masks(pyramid, names, xyxy[:count]))

    def find(
        self,
        pyramid: Pyramid,
        looks: NDArray[np.int32] | None = None,
        effort: Effort | None = None,
        loosely: bool = False,
    ) -> Found:
        """With no threshold. `looks` are those of `WindowSearch`. `loosely` keeps boxes for `softened`."""
        windows = self.reserve(pyramid.size)(pyramid, looks)
        self._lap("windows")
        effort = effort or Effort(rescorings=self._model.rescorings)
        by_class: dict[int, list[NDArray[np.int32]]] = {}
        for component, scorer, own in zip(self._model.components, self._scorers, windows, strict=True):
            if len(own):
                boxes = scorer(pyramid, own, effort)
                if self._handicap:  # The lowest bit marks a cut box.
                    less = self._handicap * component.cascade.cut
                    boxes[:, SCORE] = [(each & ~1) - less for each in boxes[:, SCORE].tolist()]
                by_class.setdefault(component.label, []).append(boxes)
        alike = (1.0, SURELY_SAME) if loosely else (self._model.inside, SAME_OBJECT)
        rows = []
        for label, lists in by_class.items():  # For so few boxes, plain numbers are faster than arrays.
            boxes = lists[0] if len(lists) == 1 else np.concatenate(lists)
            for left, top, right, bottom, score in one_per_object(boxes, *alike).tolist():
                box = within((left / UNIT, top / UNIT, right / UNIT, bottom / UNIT), self._size)
                if box[2] > box[0] and box[3] > box[1]:
                    rows.append((*box, (score + (score & 1) * self._handicap) / LOGIT, label))
        rows.sort(key=lambda row: -row[SCORE])
        table = np.array(rows).reshape(-1, SCORE + 2)
        self._lap("boxes")
        return Found(table[:, :SCORE].astype(np.float32), table[:, SCORE], table[:, SCORE + 1].astype(np.intp))

    def masks(self, pyramid: Pyramid, names: list[str], xyxy: NDArray[np.float32]) -> BoxMasks | None:
        if not self._masker:
            return None
        patches = self._masker(pyramid, names, xyxy)
        self._lap("masks")
        return BoxMasks(patches, self._size)
