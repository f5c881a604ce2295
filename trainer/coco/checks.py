"""Looks at the photos of a detector or of pose before anything is fitted."""

from collections.abc import Callable, Sequence
from pathlib import Path

from trainer.cache import file_digest
from trainer.image_files import find_images
from trainer.pictures import Picture
from trainer.problems import refuse_if_full
from trainer.workers import Workers


def _digest_if_readable(picture: Picture) -> tuple[Path, str]:
    picture.read()
    return picture.path, file_digest(picture.path)


def check_pictures(
    pictures: Sequence[Picture], negatives: Path | None, problems: list[str], workers: Workers
) -> list[Picture]:
    """Reads every photo, adds their faults to `problems`, and returns those under `negatives`."""
    found = find_images(negatives, problems) if negatives else []
    empty = [Picture.unlabelled(path, number) for number, path in enumerate(found, 1)]
    refuse_if_full(problems, len(pictures))
    digests = dict(workers.map_checked("Checking images", _digest_if_readable, [*pictures, *empty], problems))
    labelled = {digests[each.path] for each in pictures if len(each.boxes) and each.path in digests}
    if both := [path for path in found if digests.get(path) in labelled]:
        problems.append(
            f"--negatives holds {len(both):,} photo(s) with labelled objects, first {both[0]}. "
            "Give a folder of photos with none."
        )
    paths = [*(each.path for each in pictures), *(path for path in found if digests.get(path) not in labelled)]
    _warn_of_copies([(path, digests[path]) for path in paths if path in digests], workers.say)
    return empty


def _warn_of_copies(files: Sequence[tuple[Path, str]], say: Callable[[str], None]) -> None:
    firsts: dict[str, int] = {}
    copies = [own for number, own in enumerate(files) if firsts.setdefault(own[1], number) != number]
    if copies:
        copy, original = copies[0][0], files[firsts[copies[0][1]]][0]
        relation = "which is listed twice" if copy == original else f"a copy of {original}"
        say(
            f"Warning: {len(copies):,} photo(s) are copies, which can flatter the held-out score. Keep one of each. "
            f"The first is {copy}, {relation}."
        )
