"""Creates the files that a run writes."""

import json
import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

from edge.errors import InputError


def create(path: str | os.PathLike[str]) -> BinaryIO:
    """Open `path` for writing, emptied if it exists, and make the folders that it lacks."""
    try:
        with suppress(FileExistsError):  # A file stands where a folder should, which `open` says better.
            Path(path).parent.mkdir(parents=True, exist_ok=True)
        return Path(path).open("wb")
    except OSError as error:
        raise InputError(f"{path}: cannot be written ({error.strerror}). Choose another path.") from None


class JsonLinesFile:
    """UTF-8 JSON lines in a new file, or on standard output if `path` is None."""

    def __init__(self, path: str | os.PathLike[str] | None) -> None:
        self._path = path
        self._file = sys.stdout.buffer if path is None else create(path)

    def write(self, records: Iterable[dict[str, Any]]) -> None:
        """Write whole lines and flush them, so that a reader never waits for the rest of one."""
        text = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)
        try:
            # A label from a folder name that is not UTF-8 holds surrogates, which become JSON's own escapes.
            self._file.write(text.encode(errors="backslashreplace"))
            self._file.flush()
        except OSError as error:
            error.filename = "standard output" if self._path is None else os.fspath(self._path)
            raise

    def close(self) -> None:
        if self._path is not None:
            with suppress(OSError):  # Only a write that has raised already can have left anything to flush.
                self._file.close()
