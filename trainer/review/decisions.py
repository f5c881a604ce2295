"""What the user decides, as changes to label files that can be undone."""

import math
import threading
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from kinegrove.edge.errors import InputError
from kinegrove.edge.results import BACKGROUND
from kinegrove.trainer.review.label_file import LabelFile, Range
from kinegrove.trainer.review.library import Item
from kinegrove.trainer.review.undo import Stale, Undos
from kinegrove.trainer.tasks.action.dataset import MIN_GAP_SECONDS, VERDICTS
from kinegrove.trainer.tasks.action.sources import parse_action

MOST_RANGES = 10_000  # In one change.
MOST_SECONDS = 1e6


class Decisions:
    """`classes` are the model's."""

    def __init__(self, classes: Sequence[str]) -> None:
        self._classes = dict.fromkeys(name for name in classes if name != BACKGROUND)
        self._known = set(self._classes)
        self._files: dict[Path, LabelFile] = {}
        self._undos = Undos[tuple[LabelFile, Item, list[Range], list[Range]]]()
        self._lock = threading.RLock()

    def ranges(self, items: Iterable[Item]) -> dict[str, list[dict[str, Any]]]:
        """Those of each item that has any. A clip's own verdict is marked `own`."""
        with self._lock:
            read: dict[Path, Any] = {}
            found = {}
            for item in items:
                read |= {path: self._file(path).ranges() for path in item.label_files if path not in read}
                if rows := [row for path in item.label_files for row in read[path].get(item.video, ())]:
                    found[item.id] = [_shown(row, item) for row in rows]
            return found

    def classes(self, more: Iterable[str] = ()) -> list[str]:
        """A class keeps its place, and so its key, for as long as it is in use. `more` stay, as the model's do."""
        with self._lock:
            rows = (row for file in self._files.values() for own in file.ranges().values() for row in own)
            self._known.update(more)
            used = {*self._known, *(row.clip.label for row in rows)} - {"", BACKGROUND}
            self._classes = dict.fromkeys(name for name in (*self._classes, *sorted(used)) if name in used)
            return list(self._classes)

    def change(self, item: Item, remove: str | None, add: Sequence[dict[str, Any]]) -> tuple[str, str | None]:
        """Takes away the range with that id, and adds others. Gives a token for `undo`, and the id of a lone new one.

        A range replaces any of the same time and place, and a clip's verdict replaces its earlier one. An
        action is cut out of any background that is for the whole picture.
        """
        if len(add) > MOST_RANGES:
            raise InputError(f"One change adds at most {MOST_RANGES:,} ranges.")
        with self._lock:
            name, cells = item.record.stem if item.record else "", [self._cells(each) for each in add]
            holders = (path for path in item.label_files if remove in {row.id for row in self._rows(path, item)})
            file = self._file(next(holders, None) or item.label_file())
            with file.claimed():
                rows = self._rows(file.path, item)
                like = next((row for row in rows if row.id == remove), None)
                if remove and not like:
                    raise Stale
                added = [file.make(item.video, own | {"clip": name if own["verdict"] else ""}, like) for own in cells]
                places, is_verdict = set(map(_place, added)), any(row.record for row in added)
                removed = [r for r in rows if r is like or _place(r) in places or (is_verdict and r.record == name)]
                lone = added[0] if len(added) == 1 else None
                if lone and lone.clip.label not in ("", BACKGROUND):
                    for row in [row for row in rows if row not in removed and _is_filled_by(row, lone)]:
                        removed.append(row)
                        added += (file.make(item.video, own, row) for own in _remains(row, lone))
                file.change(removed, added)
            token = self._undos.add((file, item, removed, added))
            return token, lone.id if lone else None

    def undo(self, token: str) -> Item:
        with self._lock:
            if token not in self._undos:
                raise Stale("That can no longer be undone, as the server has started again. Change the label instead.")
            file, item, removed, added = self._undos[token]
            with file.claimed():
                kept = {_place(row) for row in self._rows(file.path, item) if row.id not in {r.id for r in added}}
                if kept & set(map(_place, removed)):
                    raise Stale
                file.change(added, removed)
            del self._undos[token]
            return item

    def _file(self, path: Path) -> LabelFile:
        if path not in self._files:
            self._files[path] = LabelFile(path)
        return self._files[path]

    def _rows(self, path: Path, item: Item) -> Sequence[Range]:
        return self._file(path).ranges().get(item.video, ())

    def _cells(self, asked: dict[str, Any]) -> dict[str, str | float]:
        start, end, label, verdict, xyxy = map(asked.get, ("start", "end", "label", "verdict", "xyxy"))
        if not (
            all(type(time) in (int, float) and 0 <= time <= MOST_SECONDS for time in (start, end))  # type: ignore[operator]
            and isinstance(label, str)
            and verdict in (None, "", *VERDICTS)
            and (xyxy is None or (isinstance(xyxy, list) and all(type(side) is int for side in xyxy)))
        ):
            raise InputError("That is not a range: it needs a start, an end and a label.")
        if label or not verdict:
            label = parse_action(label)
            label = next((name for name in self._classes if name.casefold() == label.casefold()), label)
        box = " ".join(map(str, xyxy or ()))
        return {"label": label, "start": asked["start"], "end": asked["end"], "xyxy": box, "verdict": verdict or ""}


def _is_filled_by(row: Range, action: Range) -> bool:
    plain = row.clip.label == BACKGROUND and not (row.clip.xyxy or row.verdict)
    return plain and row.clip.start < action.clip.end and action.clip.start < row.clip.end


def _remains(row: Range, action: Range) -> Iterator[dict[str, str | float]]:
    """The cells that differ, for what is left of the row before the action and after it."""
    if action.clip.start - row.clip.start >= MIN_GAP_SECONDS:
        yield {"end": action.clip.start}
    if row.clip.end - action.clip.end >= MIN_GAP_SECONDS:
        yield {"start": action.clip.end}


def _place(row: Range) -> tuple[object, ...]:
    """A verdict that teaches nothing is in no other's way."""
    return row.clip.start, row.clip.end, row.clip.xyxy, "" if row.clip.label else row.record


def _shown(row: Range, item: Item) -> dict[str, Any]:
    clip = row.clip
    return {
        "id": row.id,
        "start": clip.start,
        "end": None if clip.end == math.inf else clip.end,
        "label": clip.label,
        "verdict": row.verdict,
        "xyxy": clip.xyxy and list(map(int, clip.xyxy)),
        "own": bool(item.record and row.record == item.record.stem),
    }
