"""Looks at all images and masks before anything is fitted, and names all that is wrong with them at once."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.results import UNLABELLED
from kinegrove.trainer.data.labels import listed
from kinegrove.trainer.data.perceptual_hash import PictureHash
from kinegrove.trainer.data.picture_copies import group_copies
from kinegrove.trainer.data.pictures import Picture
from kinegrove.trainer.jobs.workers import Workers
from kinegrove.trainer.problems import refuse, refuse_if_full
from kinegrove.trainer.tasks.stills.planes import CachedPlanes, map_planes
from kinegrove.trainer.tasks.stills.segment.dataset import MaskedImages, find_masked

FEW_IMAGES = 20
BLACK_AND_WHITE = f"{UNLABELLED} is unlabelled, so in a black and white mask, make the white pixels 1."


def checked_masks(paths: Sequence[Path], workers: Workers) -> MaskedImages:
    """The data, with its pictures in groups. Says what is doubtful, and raises one InputError for all that is wrong."""
    data, problems = find_masked(paths)
    refuse_if_full(problems, len(data.pictures))

    def count(picture: Picture, stored: CachedPlanes) -> tuple[NDArray[np.intp], PictureHash, bool]:
        mask = data.masks[picture.path].read(stored.size)
        return np.bincount(mask.ravel(), minlength=UNLABELLED + 1), stored.hash, stored.cached

    read = map_planes("Reading images and masks", count, data.pictures, workers, problems)
    workers.say_cached([cached for *_, cached in read], "images")
    if read and all(each.indices for each in data.masks.values()):
        pixels = np.sum([own for own, *_ in read], axis=0)
        shown = [name for name, own in zip(data.classes, pixels, strict=False) if own]
        sound = " that can be read" if problems else ""
        if len(shown) < 2:
            seen = f"only {listed(shown)}" if shown else "no class"
            problems.append(
                f"{', '.join(map(str, paths))}: the masks{sound} show {seen}, "
                f"and two or more are needed. {BLACK_AND_WHITE}"
            )
        elif unseen := [name for name in data.classes if name not in shown]:
            workers.say(f"Warning: no mask{sound} shows {listed(unseen)}. Those classes cannot be learned.")
    if len(data.pictures) < FEW_IMAGES:
        workers.say(f"Warning: only {len(data.pictures)} image(s) to learn from. Some dozens work far better.")
    refuse(problems)
    return replace(data, pictures=group_copies(data.pictures, [own for _, own, _ in read], workers))
