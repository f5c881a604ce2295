"""Finds the video that another tool's file names, by a path or a URL on some other machine. Nothing is fetched."""

import math
import os
import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from itertools import takewhile
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from kinegrove.edge.errors import InputError
from kinegrove.firmware_runner.video.decoder import Decoder
from kinegrove.trainer.data.frame_folders import find_recordings
from kinegrove.trainer.data.paths import absolute, folded, is_file
from kinegrove.trainer.problems import quote

_LABEL_FOLDER = re.compile(r"annotations?|labels?|exports?|eafs?|csvs?", re.IGNORECASE)
_REMOTE = re.compile(r"(?:\w[\w+.-]+:)?//[^/]*")  # A URL's scheme and host, or a Windows share's host.


def spellings(reference: str) -> list[str]:
    """The paths that a path or a URL may stand for. Some tools escape URLs, and some do not."""
    path = re.sub(r"^file:(?://(?:localhost)?(?=/))?(?:/(?=[A-Za-z]:))?", "", reference.strip().replace("\\", "/"))
    if host := _REMOTE.match(path):  # Its password and its token go no further.
        path = re.split("[?#]", path[host.end() :])[0].lstrip("/")
    return [re.sub("^/+", "/", each.replace("\\", "/")) for each in dict.fromkeys((path, unquote(path)))]


def _plain(name: str) -> str:
    """As a web server renames an upload."""
    return re.sub(r"[^-\w.]", "", folded(name).replace(" ", "_"))


def _shared(video: Path, path: str) -> int:
    """How many names the two paths end with."""
    pairs = zip(reversed(video.parts), reversed(PurePosixPath(path).parts), strict=False)
    return sum(1 for _ in takewhile(lambda pair: folded(pair[0]) == folded(pair[1]), pairs))


class Videos:
    """Those under a folder. One such as annotations/, if it has none, stands for the folder that it is in."""

    def __init__(self, folder: Path) -> None:
        self.folder = absolute(folder)
        self._found: dict[tuple[Path, tuple[str, ...]], Path] = {}
        self._claims: dict[Path, tuple[str, bool]] = {}

    @cached_property
    def recordings(self) -> tuple[list[Path], list[Path]]:
        """The videos, and the folders of pictures."""
        found = find_recordings(self.folder, [])
        if any(found) or not _LABEL_FOLDER.fullmatch(self.folder.name):
            return found
        self.folder = self.folder.parent
        return find_recordings(self.folder, [])

    @cached_property
    def _by_name(self) -> dict[str, list[Path]]:
        names = defaultdict(list)
        for video in self.recordings[0]:
            names[_plain(video.name)].append(video)
        return names

    def find(self, label_file: Path, paths: Sequence[str], former: Sequence[str] = ()) -> Path:
        """The first of `paths` that leads to a file, or else the one video whose own path ends most like one.

        `former` are names that it had before the tool renamed it, and are tried last.
        """
        key = beside, _ = absolute(label_file.parent), tuple(paths)
        if key not in self._found:
            wanted = [os.path.normpath(beside / path) for path in paths]
            exact = next((Path(path) for path in wanted if is_file(path)), None)
            video = exact or self._search(beside, [*paths, *former])
            other, sure = self._claims.setdefault(video, (wanted[0], bool(exact)))
            if other != wanted[0] and not (sure and exact):
                raise InputError(
                    f"{quote(paths[0])} and {quote(os.path.relpath(other, beside))} would both be {video}. "
                    "Put each video where the labels say, or under the very name that they give."
                )
            self._found[key] = video
        return self._found[key]

    def _search(self, beside: Path, paths: Sequence[str]) -> Path:
        for path in paths:
            videos = self._by_name.get(_plain(PurePosixPath(path).name), [])
            ranks = {video: (_shared(video, path), video.parent == beside) for video in videos}
            best = max(ranks.values(), default=None)
            if found := [video for video, rank in ranks.items() if rank == best]:
                if found[1:]:
                    raise InputError(f"{quote(path)} could be {found[0]} or {found[1]}. Move one away.")
                return found[0]
        name = PurePosixPath(paths[-1]).name
        raise InputError(f"no video {quote(name)} under {self.folder}. Copy or link it there; nothing is downloaded.")


def rate_and_length(video: Path) -> tuple[float, float]:
    """Frames a second, and seconds, as its header has them, or NaN. What is wrong with it shows when it is read."""
    with suppress(InputError), Decoder(video) as decoder:
        track = decoder.track
        length = math.nan if track.promised is None else float((track.promised - track.start) * track.tick)
        return track.claimed_rate or math.nan, length
    return math.nan, math.nan
