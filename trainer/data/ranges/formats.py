"""Knows another tool's label file by its content, and reads one or a folder of them."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from kinegrove.edge.errors import InputError
from kinegrove.trainer.data.manifest import has_header
from kinegrove.trainer.data.paths import is_file
from kinegrove.trainer.data.ranges import boris, kinetics, via
from kinegrove.trainer.data.ranges.elan import read_elan
from kinegrove.trainer.data.ranges.label_studio import read_label_studio
from kinegrove.trainer.data.ranges.reading import Range, Reading, read_start
from kinegrove.trainer.problems import refuse

HEAD_BYTES = 1 << 16
SUFFIXES = frozenset({".boris", ".csv", ".eaf", ".gz", ".json", ".tsv", ".txt"})  # Worth opening, in a folder.


class Format(NamedTuple):
    """`fits` is given the start of a file."""

    name: str
    fits: Callable[[str], object]
    read: Callable[[Sequence[Path], Reading], None]


def _each(read: Callable[[Path, Reading], None]) -> Callable[[Sequence[Path], Reading], None]:
    def read_all(paths: Sequence[Path], reading: Reading) -> None:
        for path in paths:
            with reading.record(path):
                read(path, reading)

    return read_all


def _json(opening: str, *keys: str) -> Callable[[str], object]:
    return re.compile(rf'\s*{re.escape(opening)}.*?"(?:{"|".join(keys)})"\s*:', re.DOTALL).match


def _table(columns: Sequence[str]) -> Callable[[str], object]:
    return partial(has_header, required=columns)


def _is_label_studio(head: str) -> object:
    keys = "annotations", "completions", "annotation_id", "annotator", "timelinelabels", "from_name"
    return _json("[", *keys)(head) or _json("{", "from_name")(head)


FORMATS = (
    Format("ELAN", re.compile(r"\s*<.*?ANNOTATION_DOCUMENT\s", re.DOTALL).match, _each(read_elan)),
    Format("a BORIS project", _json("{", "project_format_version", "behaviors_conf"), _each(boris.read_project)),
    Format("a VIA project", _json("{", "vid_list", "anchor_id"), _each(via.read_project)),
    Format("Label Studio", _is_label_studio, _each(read_label_studio)),
    Format("BORIS's aggregated events", _table(boris.AGGREGATED), _each(boris.read_aggregated)),
    Format("BORIS's tabular events", _table(boris.TABULAR), _each(boris.read_tabular)),
    Format("VIA's temporal segments", _table(via.SEGMENTS), _each(via.read_segments)),
    Format("VIA's CSV", _table(via.COORDINATES), _each(via.read_coordinates)),
    Format("a Kinetics-style list", _table(kinetics.COLUMNS), kinetics.read_kinetics),
)


def format_of(path: Path) -> Format | None:
    """None for anything else. A CSV file with the columns path and label is our own, whatever others it has."""
    with suppress(OSError, InputError):
        if is_file(path):
            # Without its zero bytes, UTF-16 is known too, and its reader takes it or says how to save it.
            head = read_start(path, HEAD_BYTES).replace(b"\0", b"").decode(errors="ignore").lstrip("\ufeff")
            head = re.sub("\r\n?", "\n", head)
            found = next((each for each in FORMATS if each.fits(head)), None)
            return None if found and has_header(head, ("path", "label")) else found
    return None


def label_files(folder: Path, files: Sequence[Path]) -> tuple[Format, list[Path]] | None:
    """Those among a folder's `files`, if it has any."""
    found = defaultdict(list)
    for path in files:
        if path.suffix.lower() in SUFFIXES and (own := format_of(path)):
            found[own].append(path)
    if len(found) > 1:
        kinds = " and ".join(f"{own.name} ({paths[0].relative_to(folder)})" for own, paths in found.items())
        raise InputError(f"{folder}: holds labels from {kinds}. Name the files to use.")
    return next(iter(found.items()), None)


def read_ranges(source: Path, form: Format, paths: Sequence[Path], reading: Reading) -> list[Range]:
    """The ranges of the label files `paths`. `reading` is left with the problems, and with notes for the user."""
    known = len(reading.problems)
    form.read(paths, reading)
    takes: dict[tuple[Path, str], dict[str, list[Range]]] = defaultdict(lambda: defaultdict(list))
    for each in reading.ranges:
        takes[each.video, each.subject][each.take].append(each)
    ranges: list[Range] = []
    for (video, _), own in takes.items():
        spans = sorted((min(each.start for each in take), max(each.end for each in take)) for take in own.values())
        if all(before[1] <= after[0] for before, after in pairwise(spans)):  # Each is of another stretch.
            ranges += [each for take in own.values() for each in take]
        elif agreed := reading.agreed(list(own.values())):
            ranges += agreed
        else:
            first, second, *_ = own
            reading.problems.append(f"{second}: labels {video.name} otherwise than {first}. Keep one.")
    left_out = "; ".join(f"{count:,} {kind}" for kind, count in reading.left_out.items() if count)
    if not ranges and len(reading.problems) == known:
        refuse([f"{source}: no labelled range{f', but only {left_out}' if left_out else ''}. Label some in the tool."])
    videos = len({each.video for each in ranges})
    summary = f"{source}: {len(ranges):,} range(s) in {videos:,} video(s), from {form.name}."
    reading.notes.insert(0, summary + (f" Left out: {left_out}." if left_out else ""))
    return ranges
