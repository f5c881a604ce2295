"""Keeps training within a fixed budget of rows, however much data there is."""

import numpy as np
from numpy.typing import NDArray


class Reservoir:
    """A uniform sample of at most `size` of the rows added, in their order, in memory for about twice that."""

    def __init__(self, size: int, rng: np.random.Generator) -> None:
        self._size, self._rng = size, rng
        self._rows: list[NDArray[np.uint8]] = []
        self._keys: list[NDArray[np.float64]] = []
        self._held = 0
        self._bar = 1.0  # A row whose key is above this can no longer be among the kept.

    def admit(self, offered: int) -> NDArray[np.intp]:
        """Which of `offered` rows to `add` next. Asking first saves computing the rest."""
        keys = self._rng.random(offered)
        wanted = np.flatnonzero(keys < self._bar)
        if wanted.size:
            self._keys.append(keys[wanted])
        return wanted

    def add(self, rows: NDArray[np.uint8]) -> None:
        self._rows.append(rows)
        self._held += len(rows)
        if self._held > 2 * self._size:
            self._bar = float(self._trim().max())

    def _trim(self) -> NDArray[np.float64]:
        keys = np.concatenate(self._keys)
        kept = np.sort(np.argsort(keys)[: self._size])
        self._rows, self._keys, self._held = [np.concatenate(self._rows)[kept]], [keys[kept]], len(kept)
        return self._keys[0]

    def rows(self, width: int) -> NDArray[np.uint8]:
        if not self._rows:
            return np.zeros((0, width), np.uint8)
        self._trim()
        return self._rows[0]


def share_out(budget: int, wanted: NDArray[np.float64], labels: NDArray[np.intp]) -> NDArray[np.intp]:
    """How many rows each clip may give, at least 1: all that it `wanted`, if the budget allows.

    Otherwise the classes get equal shares, those that need less pass the rest on, and a class's share is
    spread over its clips by their size. So an hour of background cannot crowd out a short gesture.
    """
    needs = np.bincount(labels, wanted)
    granted, left = np.zeros_like(needs), float(budget)
    for rank, label in enumerate(np.argsort(needs, kind="stable")):
        granted[label] = min(needs[label], left / (len(needs) - rank))
        left -= granted[label]
    return np.maximum(np.rint(wanted * (granted / np.maximum(needs, 1e-9))[labels]), 1).astype(np.intp)
