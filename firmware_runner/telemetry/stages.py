"""Where a frame's time goes."""

from collections import defaultdict
from time import perf_counter

OUTSIDE_PIPELINE = frozenset({"wait", "decode", "output"})


class StageTimer:
    """Shares out wall time between named stages. `seconds` holds the sum for each."""

    def __init__(self) -> None:
        self.seconds: defaultdict[str, float] = defaultdict(float)
        self.restart()

    def restart(self) -> None:
        self.seconds.clear()
        self._last = perf_counter()

    def lap(self, stage: str) -> None:
        """Add the time since the previous lap to `stage`."""
        now = perf_counter()
        self.seconds[stage] += now - self._last
        self._last = now

    def add(self, stage: str, seconds: float) -> None:
        self.seconds[stage] += seconds

    def computing(self) -> float:
        """The sum of the pipeline's own stages."""
        return sum(seconds for stage, seconds in self.seconds.items() if stage not in OUTSIDE_PIPELINE)
