"""One labels.csv. A change is made to what is on the disk just then, and keeps all else that the user put there."""

import csv
import hashlib
import io
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from kinegrove.edge.errors import InputError
from kinegrove.export.container import replace_file
from kinegrove.trainer.data.locate import locate
from kinegrove.trainer.data.manifest import Manifest, Row, read_manifest, split_manifest
from kinegrove.trainer.jobs.claims import claimed
from kinegrove.trainer.problems import refuse
from kinegrove.trainer.review.undo import Stale
from kinegrove.trainer.tasks.action.dataset import COLUMNS, FORMULA, Clip, parse_rows

NAME = "labels.csv"
HEADER = "path", "label", "start", "end", "xyxy", "verdict", "clip"
REQUIRED, OPTIONAL = COLUMNS[0], (*COLUMNS[1], "clip")


@dataclass(frozen=True)
class Range:
    """A row. `clip.path` is the video's real path, and `record` names the event's clip if the row is its verdict."""

    clip: Clip
    verdict: str
    record: str
    cells: tuple[str, ...]

    @cached_property
    def id(self) -> str:
        return hashlib.sha256(repr((self.clip, self.verdict, self.record)).encode()).hexdigest()[:16]


class LabelFile:
    """Not for two threads at once."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._found: dict[str, Path] = {}
        self._adopt(None, "", ",", ".", HEADER, [])

    def ranges(self) -> Mapping[Path, Sequence[Range]]:
        """By video."""
        if (stamp := self._state()) != self._stamp:
            self._read(stamp)
        return self._by_video

    def make(self, video: Path, cells: Mapping[str, str | float], like: Range | None = None) -> Range:
        """A row for this file. Its other columns are those of the row that it is `like`."""
        self._header += [name for name in HEADER if name not in map(str.casefold, self._header)]
        names, given = [name.casefold() for name in self._header], dict(cells)
        given["path"] = video.absolute().as_posix()
        with suppress(ValueError):  # On Windows, no relative path leads to another drive.
            given["path"] = Path(os.path.relpath(video, self.path.parent)).as_posix()
        row = [*(like.cells if like else ()), *[""] * len(names)][: len(names)]
        for name, value in given.items():
            # With two decimals, no mark can be taken for one of thousands.
            text = value if isinstance(value, str) else f"{value:.2f}".replace(".", self._mark)
            guard = "'" if name != "path" else "./"
            row[names.index(name)] = guard + text if re.match(rf"{FORMULA}|\s", text) else text
        wanted = {name: row[names.index(name)] if name in names else "" for name in (*REQUIRED, *OPTIONAL)}
        (made,) = self._parse(Manifest([Row(len(self._rows) + 2, wanted)], self._separator, self._header), [row])
        return made

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Keeps other servers out, and brings the rows up to date."""
        with claimed(self.path):
            self.ranges()
            yield

    def change(self, remove: Sequence[Range], add: Sequence[Range]) -> None:
        """Within `claimed`. The rows are on the disk when it returns."""
        gone = {each.id for each in remove}
        if not gone <= {each.id for each in self._rows}:
            raise Stale
        gone |= {each.id for each in add}
        rows, text = [*(each for each in self._rows if each.id not in gone), *add], io.StringIO()
        text.write(self._title)
        padded = ([*each.cells, *[""] * (len(self._header) - len(each.cells))] for each in rows)
        csv.writer(text, delimiter=self._separator, lineterminator="\n").writerows([self._header, *padded])
        content = text.getvalue()
        try:
            # Excel needs the mark to read anything but ASCII.
            replace_file(self.path, content.encode("ascii" if content.isascii() else "utf-8-sig"))
        except UnicodeEncodeError:
            raise InputError("The video's name has bytes that are not text. Rename it, and label it then.") from None
        self._adopt(self._state(), self._title, self._separator, self._mark, self._header, rows)

    def _state(self) -> tuple[int, ...] | None:
        try:
            status = self.path.stat()
        except FileNotFoundError:
            return None
        return (status.st_ino, status.st_size, status.st_mtime_ns) if status.st_size else None

    def _read(self, stamp: tuple[int, ...] | None) -> None:
        self._found.clear()
        if stamp is None:
            return self._adopt(None, "", ",", ".", HEADER, [])
        title, separator, records = split_manifest(self.path, REQUIRED)
        (_, header), *body = records
        mark, rows, cells = ".", [], dict(body)
        if any(each != header for each in cells.values()):
            problems: list[str] = []
            manifest = read_manifest(self.path, REQUIRED, OPTIONAL, problems)
            refuse(problems)
            mark = manifest.decimal_mark(("start", "end"))
            # If it was replaced between the two readings, `stamp` is out of date, and it is read again before a change.
            rows = self._parse(manifest, [cells.get(row.line, [])[: len(header)] for row in manifest.rows])
        self._adopt(stamp, title, separator, mark, header, rows)

    def _parse(self, manifest: Manifest, cells: Sequence[Sequence[str]]) -> list[Range]:
        problems: list[str] = []
        parsed = list(parse_rows(self.path, manifest, self._find, problems))
        refuse(problems)
        return [
            Range(clip, row.cells["verdict"].casefold() if clip.spot_check else "", row.cells["clip"], tuple(own))
            for (row, clip), own in zip(parsed, cells, strict=True)
        ]

    def _find(self, cell: str) -> Path:
        """The row of a video that has gone is kept. Training will name it."""
        if cell not in self._found:
            self._found[cell] = self.path.parent / cell
            with suppress(InputError):
                self._found[cell] = Path(os.path.realpath(locate(cell, self.path.parent)))
        return self._found[cell]

    def _adopt(
        self,
        stamp: tuple[int, ...] | None,
        title: str,
        separator: str,
        mark: str,
        header: Sequence[str],
        rows: list[Range],
    ) -> None:
        self._stamp, self._title, self._separator, self._mark = stamp, title, separator, mark
        self._header, self._rows = list(header), rows
        self._by_video: dict[Path, list[Range]] = defaultdict(list)
        for row in rows:
            self._by_video[row.clip.path].append(row)
