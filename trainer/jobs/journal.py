"""The finished steps of a fit, so that it resumes where it was interrupted, with the same result."""

from collections.abc import Callable
from typing import Any, TypeVar

import joblib
import numpy as np

from kinegrove.trainer.jobs.cache import Entry

R = TypeVar("R")


class Journal:
    """Steps are known by their order. Until `begin`, none is kept."""

    def __init__(self) -> None:
        self._key: str | None = None
        self._entries: list[Entry] = []

    def begin(self, *inputs: object) -> None:
        """`inputs` are all that the following steps depend on: labels, file digests, settings and the seed."""
        self._key = joblib.hash(inputs, "sha1")

    def step(self, rng: np.random.Generator | None, compute: Callable[[], R]) -> tuple[R, bool]:
        """The result, and whether it was kept. Either way, `rng` ends as `compute` leaves it."""
        if self._key is None:
            return compute(), False
        bits: Any = (rng or np.random.default_rng(0)).bit_generator
        self._entries.append(entry := Entry("step", self._key, len(self._entries)))
        (result, bits.state, children), kept = entry.value(
            lambda: (compute(), bits.state, bits.seed_seq.n_children_spawned)
        )
        bits.seed_seq.spawn(children - bits.seed_seq.n_children_spawned)
        return result, kept

    def close(self) -> None:
        """The fit is saved, so forget its steps."""
        for entry in self._entries:
            entry.remove()
