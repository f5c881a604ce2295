"""The KTH actions data set as it is downloaded: videos, and a list of the frames that hold each action."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from kinegrove.edge.errors import InputError
from kinegrove.trainer.problems import OverLimit

LISTING = "00sequences.txt"
RATE = 25
MAX_BYTES = 10_000_000

_ROW = re.compile(r"(person\d+_[a-z]+_d\d)\s+(?:\*missing\*|frames\s+(\d{1,9}-\d{1,9}(?:\s*,\s*\d{1,9}-\d{1,9})*))")


def read_listing(listing: Path, problems: list[str]) -> dict[str, list[tuple[float, float]]]:
    """Each recording's ranges in seconds, by a name such as person01_boxing_d1.

    Edges lie half a frame early, so that start <= time < end picks exactly the listed frames however times
    are rounded. The published list has ranges that overlap or are out of order; they are kept as they are,
    since published scores count all 2,391.
    """
    try:
        if listing.stat().st_size > MAX_BYTES:
            raise OverLimit(f"{listing}: larger than {MAX_BYTES // 10**6} MB. Download it again.")
        lines = listing.read_text(encoding="utf-8-sig").lower().splitlines()
    except UnicodeDecodeError:
        raise InputError(f"{listing}: not UTF-8 text. Save it as UTF-8, or download it again.") from None
    except OSError as error:
        raise InputError(f"{listing}: cannot be read ({error}). Download it again.") from None
    ranges: dict[str, list[tuple[float, float]]] = {}
    for number, line in enumerate(map(str.strip, lines), 1):
        if not line.startswith("person"):
            continue
        row = _ROW.fullmatch(line)
        frames = [(int(a), int(b)) for a, b in re.findall(r"(\d+)-(\d+)", row[2] or "")] if row else []
        if row and all(1 <= first <= last for first, last in frames):
            times = [(max(first - 1.5, 0) / RATE, (last - 0.5) / RATE) for first, last in frames]
            if ranges.setdefault(row[1], times) != times:
                problems.append(f"{listing}, line {number}: {row[1]} is listed twice. Put its ranges on one line.")
        else:
            problems.append(
                f"{listing}, line {number}: not a name with rising frame ranges. "
                "Write it as: person01_boxing_d1 frames 1-95, 96-185"
            )
    return ranges


def read_sequences(
    listing: Path, videos: Iterable[Path], problems: list[str]
) -> Iterator[tuple[Path, str, str, float, float]]:
    """Video, action, person, start and end (seconds) of each range. Listed videos may be absent."""
    ranges = read_listing(listing, problems)
    for video in videos:
        name = video.stem.lower().removesuffix("_uncomp")
        if name not in ranges:
            problems.append(f"{video}: not listed in {LISTING}. Add its frames there, or move it away.")
            continue
        person, action, _ = name.split("_")
        for start, end in ranges[name]:
            yield video, action, person, start, end
