"""Results as JSON lines."""

import os
from collections.abc import Sequence

from edge.results import Result
from firmware_runner.output_files import JsonLinesFile
from firmware_runner.video import Frame


class JsonLinesSink:
    """Writes a line for each result to `path`, which it replaces, or to standard output if that is None."""

    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        self._path = path

    def open(self) -> None:
        self._file = JsonLinesFile(self._path)

    def write(self, frame: Frame | None, results: Sequence[Result]) -> None:
        if results:
            self._file.write(result.to_dict() for result in results)

    def close(self) -> None:
        self._file.close()
