"""Near copies among photos."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.bundle.training_set import TrainingSet
from kinegrove.trainer.data.near_copies import (
    NEAR_PICTURE,
    SAME_PICTURE,
    find_learned,
    join_near_copies,
    joined_note,
    training_set,
)
from kinegrove.trainer.data.perceptual_hash import Fingerprint, picture_fingerprint, picture_hash
from kinegrove.trainer.data.pictures import Picture, map_pictures
from kinegrove.trainer.jobs.workers import Workers

NO_TEST = "Warning: too few photos differ enough from the rest to be held out, so accuracy is not known."
MORE_VARIED = "Add photos from other days or places, or score the model on such with `kinegrove eval`."


def group_copies(pictures: Sequence[Picture], hashes: Sequence[bytes], workers: Workers) -> list[Picture]:
    """The pictures, with each chain of near copies in one group. `hashes` has the `picture_hash` of each.

    Groups that the user has named are taken at their word, and are merged only by the very same picture.
    """
    before = [each.group for each in pictures]
    fingerprints = [picture_fingerprint(each.path, own) for each, own in zip(pictures, hashes, strict=True)]
    after = join_near_copies(
        fingerprints, before, [SAME_PICTURE if each.named_group else NEAR_PICTURE for each in pictures]
    )
    if note := joined_note([each.path for each in pictures], before, after, "photos"):
        workers.say(note)
    return [
        replace(each, named_group=group, hash=own) for each, group, own in zip(pictures, after, hashes, strict=True)
    ]


def learned_from(pictures: Sequence[Picture]) -> dict[str, Any]:
    """The part of a task's section that records these pictures, which have been through `group_copies`."""
    return {"training_set": training_set([picture_fingerprint(each.path, each.hash) for each in pictures])}


def learned_pictures(
    stored: TrainingSet | None, pictures: Sequence[Picture], workers: Workers
) -> NDArray[np.bool_] | None:
    """Which are among a model's `training_set`, or None if it has none."""
    if stored is None:
        return None

    def fingerprint(picture: Picture, image: NDArray[np.uint8]) -> Fingerprint:
        return picture_fingerprint(picture.path, picture_hash(image))

    fingerprints = map_pictures("Looking for training images", fingerprint, pictures, workers)
    return find_learned(stored, fingerprints, SAME_PICTURE)
