"""Finds the examples that are copies of each other, or of those that a model learned from."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.bundle.training_set import TrainingSet
from kinegrove.trainer.data.perceptual_hash import Fingerprint, Hashes, as_hashes


class Reach(NamedTuple):
    """The bits of 128 that may differ in a copy: in any `one` of the original's keys, or in two and `most` of them."""

    one: int
    most: int = 0


class Overlap(NamedTuple):
    """Which examples a model has `learned` from, and how many of the others are much `alike` to those."""

    learned: NDArray[np.bool_]
    alike: int = 0


# Unrelated photos differ in about 50 bits at the least.
NEAR_PICTURE = Reach(30)  # Saved again, mirrored, cropped a little, or a second later in a video.
SAME_MOVEMENT = Reach(6, 13)  # Two openings of one door differ in about 12, but the rest of their clips in more.


@numba.njit(nogil=True, cache=True)  # type: ignore[untyped-decorator]
def _ones(word: Any) -> Any:
    """LLVM turns this loop into one instruction."""
    count = 0
    while word:
        word &= word - np.uint64(1)
        count += 1
    return count


@numba.njit(nogil=True, cache=True)  # type: ignore[untyped-decorator]
def _root(parents: Any, node: Any) -> Any:
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node


@numba.njit(nogil=True, cache=True)  # type: ignore[untyped-decorator]
def _join(keys: Any, counts: Any, probes: Any, ends: Any, one: int, most: int, first_copy: int, parents: Any) -> None:
    """Union-find. Node n has the next `counts[n]` keys, and node `first_copy` + n the probes up to `ends[n]`.

    `one` and `most` are a `Reach`. Each node ends with the least of its set.
    """
    owners, starts, furthest = np.repeat(np.arange(len(counts)), counts), np.cumsum(counts) - counts, max(one, most)
    evens, odds = keys[:, 0].copy(), keys[:, 1].copy()
    nearest = np.zeros(len(keys), np.uint8)
    for copy in range(first_copy, len(parents)):
        nearest[:] = 128
        for i in range(ends[copy - first_copy - 1] if copy > first_copy else 0, ends[copy - first_copy]):
            even, odd = probes[i]
            for j in range(len(keys)):
                differing = _ones(odd ^ odds[j])
                nearest[j] = min(nearest[j], _ones(even ^ evens[j]) + min(differing, 64 - differing))
        for j in range(len(keys)):
            if nearest[j] <= furthest:
                original = owners[j]
                own = nearest[starts[original] : starts[original] + counts[original]]
                if nearest[j] <= one or np.sum(own <= most) > max(len(own) // 2, 1):
                    first, second = _root(parents, copy), _root(parents, original)
                    parents[max(first, second)] = min(first, second)
    for node in range(len(parents)):
        parents[node] = _root(parents, node)


def distances(first: Hashes, second: Hashes) -> NDArray[np.intp]:
    """The bits in which hashes differ, as they are or mirrored. The arguments broadcast."""
    even, odd = np.moveaxis(np.unpackbits((first ^ second)[..., None].view(np.uint8), axis=-1).sum(axis=-1), -1, 0)
    return np.asarray(even + np.minimum(odd, 64 - odd), np.intp)


def _listed(hashes: Sequence[Hashes]) -> tuple[Hashes, NDArray[np.intp]]:
    """All in one array, and how many each example has."""
    return np.concatenate([as_hashes(b""), *hashes]), np.array([len(each) for each in hashes], np.intp)


def join_near_copies(fingerprints: Sequence[Fingerprint], groups: Sequence[str], reach: Reach) -> list[str]:
    """The groups, merged wherever a chain of copies links them. A merged group has the name of its first example's."""
    firsts: dict[str, int] = {}
    parents = np.array([firsts.setdefault(group, number) for number, group in enumerate(groups)], np.intp)
    probes, counts = _listed([each.probes for each in fingerprints])
    keys = _listed([each.keys for each in fingerprints])
    _join(*keys, probes, counts.cumsum(), *reach, 0, parents)
    return [groups[first] for first in parents]


def joined_note(names: Sequence[object], before: Sequence[str], after: Sequence[str], unit: str) -> str | None:
    """What to tell the user of `join_near_copies`, if it changed anything."""
    if not (moved := [number for number, group in enumerate(after) if group != before[number]]):
        return None
    fellow = next(number for number, group in enumerate(after) if group == after[moved[0]] and number != moved[0])
    return (
        f"{len(moved):,} of {len(after):,} {unit} are grouped with copies or near copies of themselves, so that none "
        f"is tested on its like. That leaves {len(set(after)):,} group(s). The first is {names[moved[0]]}, which joins "
        f"{names[fellow]}."
    )


def training_set(fingerprints: Sequence[Fingerprint]) -> dict[str, NDArray[np.uint8]]:
    """What a bundle keeps of its examples, sorted, so that it does not depend on their order."""
    keys, counts = _listed([as_hashes(own) for own in sorted({each.keys.tobytes() for each in fingerprints})])
    return {"hashes": keys.view(np.uint8), "counts": counts.astype(np.uint8)}


def find_learned(learned: TrainingSet, fingerprints: Sequence[Fingerprint], reach: Reach) -> NDArray[np.bool_]:
    """Which examples are copies of one that a model learned from."""
    (probes, counts), known = _listed([each.probes for each in fingerprints]), len(learned.counts)
    parents, keys = np.arange(known + len(fingerprints)), as_hashes(learned.hashes.tobytes())
    _join(keys, learned.counts.astype(np.intp), probes, counts.cumsum(), *reach, known, parents)
    return np.asarray(parents[known:] < known)
