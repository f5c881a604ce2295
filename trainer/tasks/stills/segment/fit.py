"""Fits a class for each pixel: a texton forest, the votes of its leaves, and a prior from the whole image."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.results import UNLABELLED
from kinegrove.edge.stills.planes import MOST_PLACES
from kinegrove.edge.stills.textons import TextonMap
from kinegrove.edge.stills.votes import VOTE, VoteCounter
from kinegrove.trainer.data.picture_copies import MORE_VARIED, NO_TEST, learned_from
from kinegrove.trainer.data.pictures import Picture
from kinegrove.trainer.jobs.workers import Workers
from kinegrove.trainer.learn.mirroring import Trial, choose_mirrored, mirrored_examples, provenance_of
from kinegrove.trainer.report.shares import percent
from kinegrove.trainer.tasks.stills.bags import fit_bags, folds_of, rescaled, shown_bags
from kinegrove.trainer.tasks.stills.planes import CachedPlanes, map_planes
from kinegrove.trainer.tasks.stills.segment.accuracy import summarise, tally
from kinegrove.trainer.tasks.stills.segment.dataset import MaskedImages
from kinegrove.trainer.tasks.stills.segment.votes import fit_votes
from kinegrove.trainer.tasks.stills.textons import grow_textons, views

TREES = 32
BALANCE = 0.8
PRESENT = 0.45  # A class is voted against by as much as the prior's ridge output falls short of this.
STRENGTHS = (0, 3, 7, 12, 18)  # In nats for a whole unit of that. Held-out pictures choose one.
TRIAL_REGIONS = 5000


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


def _tallies(held: Sequence[View], outputs: NDArray[np.float64], votes: NDArray[np.int8]) -> NDArray[np.int64]:
    """For each of `STRENGTHS`, the `tally` of the places of held-out pictures."""
    counter, classes = VoteCounter(votes, MOST_PLACES), votes.shape[1]
    tallies = np.zeros((len(STRENGTHS), classes, classes), np.int64)
    for view, own in zip(held, outputs, strict=True):
        leaves = np.ascontiguousarray(view.leaves.T, np.int32)
        for total, strength in zip(tallies, STRENGTHS, strict=True):
            scores = counter(leaves, VOTE * strength * (own - PRESENT), view.colours, view.labels.shape)
            total += tally(view.labels.ravel(), classes, scores.argmax(axis=1).astype(np.uint8), classes)
    return tallies


def _trial(seen: Sequence[Sequence[View]], groups: Sequence[str], classes: int, leaves: int, seed: int) -> Trial:
    """An example is the bag of one class's places in one picture."""
    regions = [(number, label) for number, own in enumerate(seen) for label in np.unique(own[0].labels)]
    regions = [(number, label) for number, label in regions if label != UNLABELLED]
    regions = [regions[each] for each in np.sort(np.random.default_rng(seed).permutation(len(regions))[:TRIAL_REGIONS])]
    bags = np.zeros((len(regions), 2, leaves), np.uint8)
    for pair, (number, label) in zip(bags, regions, strict=True):
        for bag, view in zip(pair, seen[number], strict=True):
            inside = view.leaves[view.labels.ravel() == label]
            bag[:] = 255 * np.sqrt(np.bincount(inside.ravel(), minlength=leaves) / max(len(inside), 1))
    targets = np.eye(classes, dtype=bool)[[label for _, label in regions]]
    return Trial.of_pairs(bags, targets, [groups[number] for number, _ in regions])


def fit_segment(data: MaskedImages, mirror: bool | None, balance: float, seed: int, workers: Workers) -> dict[str, Any]:
    """The content of a checkpoint. If `mirror` is None, the data decides."""
    rng, pictures, classes = np.random.default_rng(seed), data.pictures, data.classes
    section, textons = grow_textons(pictures, TREES, rng, workers)
    count, groups = len(pictures), [each.group for each in pictures]

    def read(picture: Picture, stored: CachedPlanes) -> list[View]:
        mask = data.masks[picture.path].read(stored.size)
        return list(map(View.of, views(textons, stored), (mask, mask[:, ::-1])))

    seen = map_planes("Reading textons", read, pictures, workers)
    present = np.array([np.isin(np.arange(len(classes)), own[0].labels) for own in seen])
    trial = partial(_trial, seen, groups, len(classes), textons.forest.leaves, seed)
    mirrored = choose_mirrored(mirror, classes, trial, seed, workers.say)
    both = mirrored_examples(present, mirrored)
    folds, bags = folds_of(present, groups), shown_bags(np.array([[v.bag for v in own] for own in seen]), both)
    seen = [own if twice else own[:1] for own, twice in zip(seen, both, strict=True)]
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
        jobs = [([seen[i][0] for i in own], outputs[own], others[k]) for k, own in enumerate(members)]
        tallies = np.sum(workers.map("Weighing the prior", _tallies, jobs), axis=0)
        scores = [summarise(each, classes, classes, count)["mean_iou"] for each in tallies]
        best = int(np.argmax([score or 0 for score in scores]))
        strength = STRENGTHS[best]
        workers.say(f"On held-out images: mean IoU about {percent(scores[best], '%')}.")
    else:
        workers.say(f"{NO_TEST} {MORE_VARIED}")
    provenance = {"seed": seed, "augmentation": provenance_of(classes, mirrored), "balance": balance, "images": count}
    task = {"classes": classes, "textons": section, "votes": votes, "prior": rescaled(prior, VOTE * strength, PRESENT)}
    return {"provenance": {"segment": provenance}, "tasks": {"segment": task | learned_from(pictures)}}
