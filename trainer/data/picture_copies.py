"""Near copies among photos."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.bundle.training_set import TrainingSet
from kinegrove.trainer.data.near_copies import NEAR_PICTURE, Overlap, distances, join_near_copies, joined_note
from kinegrove.trainer.data.perceptual_hash import (
    Fingerprint,
    PictureHash,
    as_hashes,
    exact_hash,
    original_hash,
    picture_hash,
)
from kinegrove.trainer.data.pictures import Picture, map_pictures
from kinegrove.trainer.jobs.workers import Workers

NO_TEST = "Warning: too few photos differ enough from the rest to be held out, so accuracy is not known."
MORE_VARIED = "Add other places, name each day or take as a `group` in a CSV file, or use `kinegrove eval` on new ones."
SAME_PICTURE = 20  # Bits, from a training picture that has no look-alike among the others.
NEXT_FRAME = 46  # Bits, from the file before. That is one pair, so it can be looser than a search among all.


def _numbered(path: Path) -> tuple[str, int]:
    """A file's name without its last number, and that number."""
    found = re.fullmatch(r"(?s)(.*?)(\d{1,18})(\D*)", path.stem)
    return (str(path.parent / found[1]) + found[3], int(found[2])) if found else (str(path), 0)


def _runs(pictures: Sequence[Picture]) -> list[str]:
    """A group for each. Numbered files that each resemble the one before are taken for frames of one video."""
    groups, names = [each.group for each in pictures], [_numbered(each.path) for each in pictures]
    unnamed = sorted((number for number, each in enumerate(pictures) if not each.named_group), key=names.__getitem__)
    hashes = as_hashes(b"".join(pictures[number].hash.perceptual for number in unnamed))
    for (before, number), distance in zip(pairwise(unnamed), distances(hashes[:-1], hashes[1:]), strict=True):
        if names[before][0] == names[number][0] and distance <= NEXT_FRAME:
            groups[number] = groups[before]
    return groups


def group_copies(pictures: Sequence[Picture], hashes: Sequence[PictureHash], workers: Workers) -> list[Picture]:
    """The pictures, with each chain of near copies in one group.

    Groups that the user has named are taken at their word, as a fixed camera's days all look alike. They are merged
    only by the very same pixels, or by Roboflow's names.
    """
    pictures = [replace(each, hash=own) for each, own in zip(pictures, hashes, strict=True)]
    counts = Counter(hashes)
    keys = (
        (exact_hash(tuple(each.hash)) * (counts[each.hash] > 1) if each.named_group else each.hash.perceptual)
        + original_hash(each.path)
        for each in pictures
    )
    after = join_near_copies(list(map(Fingerprint.of, keys)), _runs(pictures), NEAR_PICTURE)
    if note := joined_note([each.path for each in pictures], [each.group for each in pictures], after, "photos"):
        workers.say(note)
    return [replace(each, named_group=group) for each, group in zip(pictures, after, strict=True)]


def learned_from(pictures: Sequence[Picture]) -> dict[str, Any]:
    """The part of a task's section that records these pictures, which have been through `group_copies`."""
    rows = sorted({(each.hash.perceptual + original_hash(each.path), each.hash.checksum) for each in pictures})
    hashes = np.frombuffer(b"".join(own for own, _ in rows), np.uint8).reshape(-1, 16)
    counts, checksums = np.array([(len(own) // 16, checksum) for own, checksum in rows], np.int32).T
    return {"training_set": {"hashes": hashes, "counts": counts.astype(np.uint8), "checksums": checksums}}


def learned_pictures(stored: TrainingSet | None, pictures: Sequence[Picture], workers: Workers) -> Overlap | None:
    """None if the model has no `training_set`.

    Where several training pictures look like a picture, they show a scene that recurs, and it may be a new one of that.
    """
    if stored is None:
        return None
    keys = as_hashes(stored.hashes.tobytes())
    checksums = set(() if stored.checksums is None else stored.checksums.tolist())
    names = {key.tobytes() for key in keys}

    def compare(picture: Picture, image: NDArray[np.uint8]) -> tuple[bool, bool]:
        own = picture_hash(image)
        near = (apart := distances(keys, as_hashes(own.perceptual)))[apart <= NEAR_PICTURE.one]
        same = own.checksum in checksums or original_hash(picture.path) in names
        return same or (len(near) == 1 and near[0] <= SAME_PICTURE), len(near) > 0

    learned, alike = np.array(map_pictures("Looking for training images", compare, pictures, workers)).T
    return Overlap(learned, int(np.sum(alike & ~learned)))
