"""Results as JSON lines."""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from kinegrove.edge.results import EVENTS, Result
from kinegrove.firmware_runner.files.json_lines import JsonLinesFile
from kinegrove.firmware_runner.files.rotation import OPENING, rotated
from kinegrove.firmware_runner.telemetry.status import Status
from kinegrove.firmware_runner.video.reading import Frame


class JsonLinesSink:
    """Writes a line for each result, or for each event alone, to a `JsonLinesFile`."""

    def __init__(
        self,
        path: str | os.PathLike[str] | None = None,
        status: Status | None = None,
        *,
        rotate_bytes: int | None = None,
        events_only: bool = False,
    ) -> None:
        self._path, self._status = path, status or Status()
        self._rotate_bytes, self._events_only = rotate_bytes, events_only

    def open(self) -> None:
        self._file = JsonLinesFile(self._path, self._rotate_bytes)

    def write(self, frame: Frame | None, results: Sequence[Result]) -> None:
        if results and self._events_only:
            results = [result for result in results if isinstance(result, EVENTS)]
        if results:
            self._file.write(map(self._status.line, results))

    def close(self) -> None:
        self._file.close()


class EventHistorySink(JsonLinesSink):
    """A live run's events again, in a file beside its `results`, from which no other line can rotate them away."""

    def __init__(self, results: Path, status: Status, rotate_bytes: int) -> None:
        self.path = results.with_name(f"{results.stem}.events{results.suffix}")
        self._results = results
        super().__init__(self.path, status, rotate_bytes=rotate_bytes, events_only=True)

    def open(self) -> None:
        """A new file starts with the events that the results still hold."""
        is_new = not self.path.exists()
        super().open()
        openings = tuple(OPENING + f'{kind.TYPE}"'.encode() for kind in EVENTS)
        for earlier in [*reversed(rotated(self._results)), self._results] if is_new else []:
            with suppress(OSError), earlier.open("rb") as lines:
                for line in lines:
                    if line.startswith(openings):
                        with suppress(ValueError):
                            self._file.write([json.loads(line)])
