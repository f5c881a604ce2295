"""The events in progress, of any number of actors."""

from kinegrove.edge.results import Event


class OpenEvents:
    """`labels` has one for each open event, oldest first. It is replaced whole, so other threads may read it."""

    def __init__(self) -> None:
        self._open: dict[tuple[int, str], None] = {}
        self.labels: tuple[str, ...] = ()

    def push(self, event: Event) -> None:
        key = event.tracker_id, event.label
        self._open.pop(key, None)
        if event.state == "start":
            self._open[key] = None
        self.labels = tuple(label for _, label in self._open)
