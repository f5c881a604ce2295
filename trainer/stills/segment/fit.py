"""Fits a class for each pixel: a texton forest, the votes of its leaves, and a prior from the whole image."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge.results import UNLABELLED
from edge.stills.planes import MOST_PLACES
from edge.stills.textons import TextonMap
from edge.stills.votes import VOTE, Ballot
from trainer.pictures import Picture
from trainer.shares import percent
from trainer.stills.bags import fit_bags, folds_of, rescaled
from trainer.stills.planes import Stored, map_planes
from trainer.stills.segment.accuracy import summarise, tally
from trainer.stills.segment.dataset import MaskedImages
from trainer.stills.segment.votes import fit_votes
from trainer.stills.textons import grow_textons, read_textons, views
from trainer.workers import Workers

TREES = 32
BALANCE = 0.8
PRESENT = 0.45  # A class is voted against by as much as the prior's ridge output falls short of this.
STRENGTHS = (0, 3, 7, 12, 18)  # In nats for a whole unit of that. Held-out pictures choose one.


class View(NamedTuple):
    """A picture or its mirror image. `leaves` is (places, trees), and `labels` (rows, columns) of places."""

    bag: NDArray[np.uint8]
    leaves: NDArray[np.uint16]
    colours: NDArray[np.uint8]
    labels: NDArray[np.uint8]

    @classmethod
    def of(cls, found: TextonMap, mask: NDArray[np.uint8]) -> "View":
        middles = [
            (2 * np.arange(n) + 1) * side // (2 * n) for n, side in zip(found.planes.shape, found.size, strict=True)
        ]
        return cls(found.bag.copy(), found.leaves.T.astype(np.uint16), found.planes.colours(), mask[np.ix_(*middles)])


def _tallies(
    held: Sequence[View], outputs: NDArray[np.float64], votes: NDArray[np.int8], classes: list[str]
) -> NDArray[np.int64]:
    """For each of `STRENGTHS`, the `tally` of the places of held-out pictures."""
    ballot, tallies = Ballot(votes, MOST_PLACES), np.zeros((len(STRENGTHS), 3, len(classes)), np.int64)
    for view, own in zip(held, outputs, strict=True):
        leaves = np.ascontiguousarray(view.leaves.T, np.int32)
        for total, strength in zip(tallies, STRENGTHS, strict=True):
            scores = ballot(leaves, VOTE * strength * (own - PRESENT), view.colours, view.labels.shape)
            total += tally(view.labels.ravel(), classes, scores.argmax(axis=1).astype(np.uint8), classes)
    return tallies


def fit_segment(
    data: MaskedImages, groups: Sequence[str], mirror: bool, balance: float, seed: int, workers: Workers
) -> dict[str, Any]:
    """The content of a checkpoint."""
    rng, masked, classes = np.random.default_rng(seed), data.by_picture(), data.classes
    section = grow_textons(list(masked), TREES, rng, workers)
    textons, count = read_textons(section), len(masked)

    def read(picture: Picture, stored: Stored) -> list[View]:
        mask = masked[picture].read_mask(stored.size)
        return list(map(View.of, views(textons, stored, mirror), (mask, mask[:, ::-1])))

    seen = map_planes("Reading textons", read, list(masked), workers)
    present = np.array([np.isin(np.arange(len(classes)), own[0].labels) for own in seen])
    folds, bags = folds_of(present, groups), np.array([[v.bag for v in own] for own in seen])
    prior, outputs = fit_bags(bags, present, np.ones(count), folds, workers)

    leaves = np.concatenate([view.leaves for own in seen for view in own])
    labels = np.concatenate([view.labels.ravel() for own in seen for view in own])
    fold_of = np.repeat(folds.astype(np.int8), [len(own) * own[0].labels.size for own in seen])

    def fit_without(fold: int, rng: np.random.Generator) -> NDArray[np.int8]:
        examples = np.flatnonzero((labels != UNLABELLED) & (fold_of != fold))
        return fit_votes(leaves, labels, examples, (textons.forest.leaves, len(classes)), balance, rng)

    held = range(0 if outputs is None else folds.max() + 1)
    votes, *others = workers.map("Fitting pixels", fit_without, [(fold, *rng.spawn(1)) for fold in (-1, *held)])
    strength = 0
    if outputs is not None:
        members = [np.flatnonzero(folds == fold) for fold in held]
        jobs = [([seen[i][0] for i in own], outputs[own], others[k], classes) for k, own in enumerate(members)]
        tallies = np.sum(workers.map("Weighing the prior", _tallies, jobs), axis=0)
        scores = [summarise([each], classes)["mean_iou"] for each in tallies]
        best = int(np.argmax([score or 0 for score in scores]))
        strength = STRENGTHS[best]
        workers.say(f"On held-out images: mean IoU about {percent(scores[best], '%')}.")
    provenance = {"seed": seed, "augmentation": {"mirror": mirror}, "balance": balance, "images": count}
    task = {"classes": classes, "textons": section, "votes": votes, "prior": rescaled(prior, VOTE * strength, PRESENT)}
    return {"provenance": {"segment": provenance}, "tasks": {"segment": task}}
