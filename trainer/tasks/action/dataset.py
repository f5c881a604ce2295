"""Labelled clips from class folders, CSV files, other tools' label files and KTH."""

import math
import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from kinegrove.edge.errors import InputError
from kinegrove.edge.results import BACKGROUND, Xyxy
from kinegrove.firmware_runner.video.reading import lacks_rate
from kinegrove.trainer.data.frame_folders import is_video, list_frames
from kinegrove.trainer.data.labels import case_clashes, lookalikes, tidy
from kinegrove.trainer.data.locate import locate
from kinegrove.trainer.data.manifest import Manifest, Row, parse_seconds, read_manifest
from kinegrove.trainer.data.ranges.formats import format_of
from kinegrove.trainer.data.ranges.reading import Range
from kinegrove.trainer.problems import abridged, gathering, quote, refuse
from kinegrove.trainer.tasks.action.groups import portable_names, subject_groups, unique
from kinegrove.trainer.tasks.action.sources import (
    Asked,
    Search,
    parse_action,
    read_exports,
    read_folder,
    read_negatives,
)

MIN_GAP_SECONDS = 1.0
COLUMNS = ("path", "label"), ("group", "start", "end", "xyxy", "verdict")  # Those that a CSV must have, and may.
VERDICTS = "right", "wrong", "renamed"  # On an event, as `review` writes them.
FORMULA = "'*[=+@-]"  # How a cell starts that a spreadsheet would run. An apostrophe before it keeps it text.


@dataclass(frozen=True, slots=True)
class Clip:
    """The frames of a video with start <= time < end, in seconds as a player shows them.

    A `group` never stands on both sides of a split. An `optional` clip is a gap between labelled ranges: it
    may prove empty once decoded, and that is no fault. `fps` is the rate of a folder of frames, or of a raw stream
    that states none.

    With `xyxy`, the label is only for the actors whose middle lies in that box. A `spot_check` says nothing of the
    rest of its recording, where otherwise no action is taken to happen.
    """

    path: Path
    label: str
    group: str
    start: float = 0.0
    end: float = math.inf
    optional: bool = False
    fps: float | None = None
    xyxy: Xyxy | None = None
    spot_check: bool = False

    @property
    def is_whole(self) -> bool:
        return self.start == 0 and self.end == math.inf

    def is_about(self, actor: Xyxy) -> bool:
        if self.xyxy is None:
            return True
        left, top, right, bottom = self.xyxy
        return left <= (actor[0] + actor[2]) / 2 <= right and top <= (actor[1] + actor[3]) / 2 <= bottom

    def __str__(self) -> str:
        if self.is_whole:
            return str(self.path)
        end = "the end" if self.end == math.inf else f"{self.end:.10g} s"
        return f"{self.path} ({self.start:.10g} s to {end})"


class _Entry(NamedTuple):
    """A clip, whose group may still be blank, and the file or line that gave it."""

    clip: Clip
    where: str
    subject: str = ""


def load_clips(
    sources: Sequence[Path], negatives: Path | None = None, gaps: bool = False, asked: Asked | None = None
) -> list[Clip]:
    """As `find_clips`, with every problem in one InputError."""
    clips, problems = find_clips(sources, negatives, gaps, asked or Asked())
    refuse(problems)
    return clips


def find_clips(
    sources: Sequence[Path], negatives: Path | None, gaps: bool, asked: Asked
) -> tuple[list[Clip], list[str]]:
    """The sound clips of every source (a folder per class, label files, or KTH's folder), and the problems.

    Videos under `negatives` are background, and with `gaps` so is the time around a recording's ranges.
    Paths are absolute. Clips are ordered by source, then by path within it, then by time.
    """
    problems: list[str] = []
    search = Search(negatives, asked, problems, [])
    readers: list[Callable[[], Iterator[_Entry]]] = [partial(_read_source, source, search) for source in sources]
    if negatives is not None:
        readers.append(lambda: map(_entry, read_negatives(negatives, search)))

    # Keyed by real path, so that links and other spellings of one file count as one recording.
    recordings: dict[str, list[_Entry]] = defaultdict(list)
    names: dict[str, str] = {}
    for read in readers:
        by_path = defaultdict(list)
        with gathering(problems):
            for entry in list(read()):  # A source that fails midway gives nothing.
                by_path[entry.clip.path].append(entry)
        for name, path in portable_names(list(by_path)):
            real = os.path.realpath(path)
            recordings[real] += by_path[path]
            names.setdefault(real, name)

    people = subject_groups((real, each.clip.label, each.subject) for real, own in recordings.items() for each in own)
    for real, group in people.items():
        if not any(each.clip.group for each in recordings[real]):
            recordings[real] = [each._replace(clip=replace(each.clip, group=group)) for each in recordings[real]]
    if search.notes:
        asked.say(abridged(list(dict.fromkeys(search.notes)), "more notes"))

    entries = [entry for recording in recordings.values() for entry in recording]
    problems += lookalikes((clip.label, where) for clip, where, _ in entries)
    problems += case_clashes("label", ((clip.label, where) for clip, where, _ in entries))
    problems += case_clashes("group", ((clip.group, where) for clip, where, _ in entries))
    taken = Counter({entry.clip.group for entry in entries})
    clips: list[Clip] = []
    # With a class in one file alone, nothing could be held out. Ranges then stand in for files as groups.
    groups = {(clip.label, clip.group or real) for real, recording in recordings.items() for clip, *_ in recording}
    by_range = 1 in Counter(label for label, _ in groups).values()
    for real, recording in recordings.items():
        merged = _merge(recording, unique(names[real], taken), problems)
        if by_range and len(merged) > 1 and not any(entry.clip.group for entry in recording):
            merged = [replace(clip, group=unique(f"{clip.group} at {clip.start:g} s", taken)) for clip in merged]
        clips += _with_gaps(merged) if gaps else merged
    if not (clips or problems):
        problems.append("No clips in the data. Give a folder with a folder per class, or a CSV file.")
    if gaps and not problems and all(clip.is_whole for clip in clips):
        problems.append("--gaps needs time ranges, and the data has none. Give a CSV with start,end, or leave it out.")
    return _with_fps(clips, search), problems


def _with_fps(clips: list[Clip], search: Search) -> list[Clip]:
    """With --fps as the rate of each folder of frames, and raw stream that states none. Others keep their times."""
    fps, paths = search.asked.fps, {clip.path for clip in clips}
    untimed = {path for path in paths if path.is_dir() or (fps is not None and lacks_rate(path))}
    if untimed and fps is None:
        search.problems.append(
            f"{len(untimed):,} recording(s) are folders of frames, which state no rate, such as {min(untimed)}. "
            "Give --fps N, their frames a second. If they are photos, the task is `image`."
        )
        return []
    if fps is not None and not (untimed or search.used_fps or search.asked.fps_may_idle or search.problems):
        raise InputError("--fps is for raw streams and frames that state no rate, and the data has none. Leave it out.")
    return [replace(clip, fps=fps) if clip.path in untimed else clip for clip in clips]


def _read_source(source: Path, search: Search) -> Iterator[_Entry]:
    if source.is_dir():
        return map(_entry, read_folder(source.absolute(), search))
    if not source.exists():
        raise InputError(f"{source}: not found. Give a folder with a folder per class, or a CSV file.")
    if is_video(source):
        raise InputError(f"{source}: a single video. Give a folder with a folder per class, or a CSV file.")
    if form := format_of(source):
        return map(_entry, read_exports(source, form, [source], search))
    if source.suffix.lower() in (".boris", ".eaf", ".json", ".xml"):
        raise InputError(f"{source}: not the time ranges of Label Studio, ELAN, BORIS or VIA 3. Export them again.")
    return _read_csv(source, search.problems)


def _entry(found: Range) -> _Entry:
    return _Entry(Clip(found.video, found.label, found.group, found.start, found.end), found.where, found.subject)


def _read_csv(path: Path, problems: list[str]) -> Iterator[_Entry]:
    @cache
    def find(cell: str) -> Path:
        if (found := locate(cell, path.absolute().parent, folders=True)).is_dir():
            list_frames(found)
        return found

    for row, clip in parse_rows(path, read_manifest(path, *COLUMNS, problems), find, problems):
        if clip.label:
            yield _Entry(clip, f"{path}, line {row.line}")


def parse_rows(
    path: Path, manifest: Manifest, find: Callable[[str], Path], problems: list[str]
) -> Iterator[tuple[Row, Clip]]:
    """The sound rows of a CSV file. A verdict that names no action, as on a visit, has a blank label."""
    mark = manifest.decimal_mark(("start", "end"))
    parsers: dict[str, Callable[[str], object]] = {
        "path": find,
        "label": cache(lambda cell: parse_action(re.sub(f"^'(?={FORMULA})", "", cell))),
        "group": tidy,
        "start": lambda cell: parse_seconds(cell, mark) if cell else 0.0,
        "end": lambda cell: parse_seconds(cell, mark) if cell else math.inf,
        "xyxy": _box,
    }
    for row in manifest.rows:
        where, has_verdict = f"{path}, line {row.line}", row.cells["verdict"].casefold() in VERDICTS
        fields: dict[str, Any] = {}
        for column, parse in parsers.items():
            with gathering(problems, where):
                cell = row.cells[column]
                fields[column] = "" if column == "label" and has_verdict and not cell else parse(cell)
        if fields.get("end", math.inf) <= fields.get("start", 0):
            problems.append(
                f"{where}: the end ({fields['end']:.10g} s) is not after the start. "
                "Give both in seconds from the file's start."
            )
        elif len(fields) == len(parsers):
            yield row, Clip(**fields, spot_check=has_verdict)


def _box(cell: str) -> Xyxy | None:
    if not cell:
        return None
    if re.fullmatch(r"\d{1,5}(?: +\d{1,5}){3}", cell):
        left, top, right, bottom = map(float, cell.split())
        if left < right and top < bottom:
            return left, top, right, bottom
    raise InputError(
        f"{quote(cell)} is not a box. Write left, top, right and bottom in whole pixels, as 10 20 90 200, "
        "or leave it blank."
    )


def _merge(recording: Sequence[_Entry], file_group: str, problems: list[str]) -> list[Clip]:
    """One file's clips in order of time, each once and each with a group."""
    groups = {entry.clip.group for entry in recording} - {""}
    path, default_group = recording[0].clip.path, min(groups, default=file_group)
    ranges: dict[tuple[float, float, tuple[float, ...]], _Entry] = {}
    for clip, where, _ in recording:
        if not clip.group and len(groups) > 1:
            problems.append(f"{where}: no group, while this file has several. Name the group.")
            continue
        clip = replace(clip, path=path, group=clip.group or default_group)
        first = ranges.setdefault((clip.start, clip.end, clip.xyxy or ()), _Entry(clip, where))
        for field in ("label", "group"):
            if (this := getattr(clip, field)) != (other := getattr(first.clip, field)):
                problems.append(
                    f"{where}: the same clip has the {field} {quote(this)} here and {quote(other)} at "
                    f"{first.where}. Keep one."
                )
    return [ranges[key].clip for key in sorted(ranges)]


def _with_gaps(clips: Sequence[Clip]) -> Iterator[Clip]:
    """One file's sorted clips, and background wherever none reaches, in the group of the clip before."""
    covered, before = 0.0, None
    for clip in clips:
        if round(clip.start - covered, 9) >= MIN_GAP_SECONDS:
            yield Clip(clip.path, BACKGROUND, (before or clip).group, covered, clip.start, optional=True)
        yield clip
        if clip.end > covered:
            covered, before = clip.end, clip
    if before and covered < math.inf:
        yield Clip(before.path, BACKGROUND, before.group, covered, optional=True)
