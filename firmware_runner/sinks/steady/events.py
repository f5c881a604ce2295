"""The events in progress, of any number of actors."""

from kinegrove.edge.results import Event


class OpenEvents:
    """`starts` has that of each open event, oldest first. It is replaced whole, so other threads may read it."""

    def __init__(self) -> None:
        self.starts: tuple[Event, ...] = ()

    @property
    def labels(self) -> list[str]:
        return [start.label for start in self.starts]

    def push(self, event: Event) -> None:
        others = (each for each in self.starts if (each.tracker_id, each.label) != (event.tracker_id, event.label))
        self.starts = (*others, event) if event.state == "start" else tuple(others)
