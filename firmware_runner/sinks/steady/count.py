"""A count of things in view that does not follow every flicker of a detector."""

from collections import Counter

WINDOW_SECONDS, WINDOW_RESULTS = 1.0, 3  # A window has at least both.
HOLDING_SHARE = 0.25  # A count stays while this share of a window agrees with it.


class SteadyCount:
    """`value` is None until the first count, and then changes at most once a window, to its commonest count."""

    def __init__(self) -> None:
        self.value: int | None = None
        self._seen: Counter[int] = Counter()
        self._since = 0.0

    def push(self, count: int, time: float) -> None:
        if self.value is None:
            self.value, self._since = count, time
            self._seen.clear()
        self._seen[count] += 1
        if time - self._since >= WINDOW_SECONDS and self._seen.total() >= WINDOW_RESULTS:
            if self._seen[self.value] < HOLDING_SHARE * self._seen.total():
                self.value = self._seen.most_common(1)[0][0]
            self._seen.clear()
            self._since = time
