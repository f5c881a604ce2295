"""A stream of action results to a start and an end for each action."""

from collections import deque
from collections.abc import Sequence

from kinegrove.edge.results import BACKGROUND, ActionResult, Event

MIN_DURATION = 0.3  # Seconds for which a label must last, unless the caller says otherwise.
MIN_DURATIONS = (0, 3600)
HOLD = 0.25  # The score that keeps an event open. Opening one takes the label itself.
RELEASE = 1.0  # Seconds under `HOLD` that end an event.
NOVELTY_RESULTS = 3  # The latest results of a label, whose mean novelty must be 1 or less for it to open an event.
SLACK = 1e-3  # Seconds. Times are sums of rounded numbers.


class Events:
    """One unbroken stream, in which at most one event is open at a time."""

    def __init__(self, classes: Sequence[str], min_duration: float | None = None) -> None:
        self.labels = tuple(name for name in classes if name != BACKGROUND)
        self._min_duration = MIN_DURATION if min_duration is None else min_duration
        self._open: str | None = None
        self._latest: str | None = None
        self._time = self._since = self._held = 0.0
        self._novelties: deque[float] = deque(maxlen=NOVELTY_RESULTS)

    def awaits(self, label: str) -> bool:
        """Whether results with this label could start an event now. The novelty of others is not needed."""
        return label != self._open and label in self.labels

    def push(self, result: ActionResult, novelty: float = 0.0) -> list[Event]:
        """What `result` makes known: an end, a start, both in that order, or nothing."""
        self._time = time = result.time
        if result.label != self._latest:
            self._latest, self._since = result.label, time
            self._novelties.clear()
        self._novelties.append(novelty)
        lasted = time - self._since >= self._min_duration - SLACK
        due = lasted and self.awaits(result.label) and sum(self._novelties) <= len(self._novelties)
        events = []
        if self._open is not None:
            if result.label == self._open or result.scores.get(self._open, 0) >= HOLD:
                self._held = time
            if due or time - self._held >= RELEASE - SLACK:
                events += self._end()
        if due:
            self._open, self._held = result.label, time
            events.append(Event(time, result.label, "start"))
        return events

    def flush(self) -> list[Event]:
        """End the stream, and any open event at the time of the last result."""
        self._latest = None
        return self._end()

    def _end(self) -> list[Event]:
        label, self._open = self._open, None
        return [] if label is None else [Event(self._time, label, "end")]
