"""Image labels that do not follow every flicker of their scores."""

import numpy as np

from kinegrove.edge.results import ImageResult
from kinegrove.firmware_runner.overlay.summaries import HOLDS

PROOF = 1.0  # A lead in score times the seconds it lasts. A door ajar, whose scores hover, seldom gathers as much.
LONGEST_STEP = 0.4  # The most seconds that one result counts for, so that a change takes three.
REST_SECONDS = 1.0  # Between changes, however many labels there are.


class SteadyLabels:
    """Each label has a sum of the lead by which its scores contradict what is held, which never falls below 0.

    One of `names` holds at a time, or with `several` any number. `first` decides which do at the start.
    """

    def __init__(self, names: tuple[str, ...], several: bool, first: ImageResult) -> None:
        self._names, self._several = names, several
        self._held = np.array([first.scores[name] >= HOLDS if several else name == first.label for name in names])
        self._doubt = np.zeros(len(names))
        self._seen_at = self._changed_at = first.time

    @property
    def holding(self) -> dict[str, bool]:
        return dict(zip(self._names, self._held.tolist(), strict=True))

    def push(self, result: ImageResult) -> None:
        held, scores = self._held, np.array([result.scores[name] for name in self._names])
        lead = np.where(held, -2, 2) * (scores - HOLDS) if self._several else scores - scores[held]
        self._doubt = np.maximum(self._doubt + lead * min(result.time - self._seen_at, LONGEST_STEP), 0)
        self._seen_at, proven = result.time, self._doubt >= PROOF
        if proven.any() and result.time - self._changed_at >= REST_SECONDS:
            self._held = held ^ proven if self._several else np.arange(len(held)) == self._doubt.argmax()
            self._doubt[proven if self._several else slice(None)] = 0
            self._changed_at = result.time
