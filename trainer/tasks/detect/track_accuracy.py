"""How well tracks follow labelled ones: CLEAR, identity and HOTA, by TrackEval's rules, through motrics."""

import re
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import motrics
import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import linear_sum_assignment

from kinegrove.edge.errors import InputError
from kinegrove.trainer.data.labels import listed
from kinegrove.trainer.data.mot.file import LABELS, Truth, read_truth
from kinegrove.trainer.problems import OverLimit
from kinegrove.trainer.report.shares import percent, ratio

IOU = 0.5
MAX_FOUND = 4_000  # Tracks. HOTA takes 150 bytes for each pair of a labelled and a found one.
DECIMALS = 8  # Enough that a share, rounded again for a table, is what other tools print.
PERSON = "person"
DISTRACTORS = ("person on vehicle", "static person", "distractor", "reflection")  # To find one is no mistake.
MOT20_DISTRACTOR = "non motorized vehicle"


class Box(NamedTuple):
    kind: str
    track: int
    xyxy: list[float]
    sought: bool = True


Found = Iterable[tuple[str, int, list[float]]]  # The label, id and box of each object in a frame.
Pair = tuple[list[Box], list[Box]]  # What is labelled in a frame, and what was found.


def _kind(name: str) -> str:
    plain = name.casefold().replace("_", " ")
    return PERSON if plain == "pedestrian" else plain


class TrackScorer:
    """Refuses at once a `truth` that a model with these `classes` cannot be scored on. Warnings go to `say`."""

    def __init__(self, truth: Truth, classes: Sequence[str], say: Callable[[str], None]) -> None:
        self._truth, self._say = truth, say
        known = {_kind(name): name for name in classes}
        self._kinds = [_kind(name) for name in truth.names]
        # The files of MOT20 are like those of MOT17, but for their sequences' names.
        mot20 = any(re.fullmatch(r"MOT20-\d+", folder.name) for folder in truth.path.absolute().parents[:2])
        self._distractors = (*DISTRACTORS, MOT20_DISTRACTOR) if mot20 else DISTRACTORS
        if truth.named:
            wanted = np.array([kind in known or kind not in self._distractors for kind in self._kinds])
        else:
            wanted = np.array(self._kinds) == PERSON
        self._sought = truth.considered & wanted[truth.classes]
        if not self._sought.any():
            raise InputError(
                f"{truth.path} has no box to seek: each has 0 as its seventh number, or a class that is not scored. "
                f"Without a {LABELS} beside it, that names the classes, only class 1 is."
            )
        used = {self._kinds[number]: truth.names[number] for number in np.unique(truth.classes[self._sought])}
        # A file without names may be of whatever the model finds.
        self._any_label = not truth.named and PERSON not in known
        self._names = {PERSON: ", ".join(classes)} if self._any_label else {k: known.get(k, used[k]) for k in used}
        if truth.named and (strange := [name for kind, name in used.items() if kind not in known]):
            words = f"{truth.path} labels {listed(strange)}, but the model knows {listed(classes)}"
            if len(strange) == len(used):
                raise InputError(f"{words}. Rename the classes in {LABELS} to match.")
            say(f"Warning: {words}. Those count as missed.")
        if not truth.named and (others := int(np.sum(truth.considered & ~self._sought))):
            say(f"Warning: {others:,} boxes are not of class 1, and are not sought. Name their classes in {LABELS}.")

    def score(self, found: Iterable[Found]) -> dict[str, Any]:
        """The record that `--json` prints, from what was found in each frame, from the first."""
        truth, guesses = self._truth, list(self._boxes(found))
        shown = truth.frames <= len(guesses)
        self._check_ends(guesses, int(np.sum(self._sought & shown)))
        labelled = defaultdict(list)
        columns = (each[shown].tolist() for each in (truth.frames, truth.classes, truth.ids, truth.xyxy, self._sought))
        for frame, number, *rest in zip(*columns, strict=True):
            labelled[frame].append(Box(self._kinds[number], *rest))
        frames = [self._without_distractors(labelled[frame], boxes) for frame, boxes in enumerate(guesses, 1)]
        classes = {name: [_only(kind, pair) for pair in frames] for kind, name in self._names.items()}
        # End to end, as a box of one class cannot match another's.
        whole = _figures([pair for own in classes.values() for pair in own])
        return {
            "task": "detector",
            "frames": len(frames),
            "boxes_past_end": int(np.sum(self._sought & ~shown)),
            **whole,
            "classes": {name: _figures(own) if len(classes) > 1 else whole for name, own in classes.items()},
        }

    def _boxes(self, found: Iterable[Found]) -> Iterator[list[Box]]:
        tracks: set[int] = set()
        for rows in found:
            boxes = [Box(PERSON if self._any_label else _kind(label), track, xyxy) for label, track, xyxy in rows]
            tracks.update(box.track for box in boxes)
            if len(tracks) > MAX_FOUND:
                raise OverLimit(f"The model made more than {MAX_FOUND:,} tracks. Score a shorter video.")
            yield boxes

    def _check_ends(self, guesses: list[list[Box]], shown: int) -> None:
        count, last = len(guesses), int(self._truth.frames.max())
        ends = f"{self._truth.path} ends at frame {last:,}, and the video at frame {count:,}"
        check = "Check that this is the video that was labelled, at the same frame rate."
        if not shown:
            raise InputError(f"{ends}, before the first box to seek. {check}")
        if past := int(self._sought.sum()) - shown:
            self._say(f"Warning: {ends}. The {past:,} boxes past its end are left out. {check}")
        elif count > 1.1 * last and (late := sum(box.kind in self._names for own in guesses[last:] for box in own)):
            fix = "If those frames are not labelled, cut the video."
            self._say(f"Warning: {ends}. The {late:,} boxes found after frame {last:,} count as false. {fix}")

    def _without_distractors(self, labelled: list[Box], found: list[Box]) -> Pair:
        """A person who is found on a distractor is dropped, unless a labelled box fits better."""
        spare = {i for i, box in enumerate(labelled) if box.kind in self._distractors and not box.sought}
        people = [i for i, box in enumerate(found) if box.kind == PERSON]
        if spare and people:
            matches = _matches(_overlaps(labelled, [found[i] for i in people]))
            dropped = {people[j] for i, j in matches if i in spare}
            found = [box for i, box in enumerate(found) if i not in dropped]
        return [box for box in labelled if box.sought], found


def _overlaps(labelled: list[Box], found: list[Box]) -> NDArray[np.float64]:
    """IoU, or 0 where that is too small for a match."""
    iou = np.array(motrics.iou_matrix([box.xyxy for box in labelled], [box.xyxy for box in found]))
    return np.where(iou >= IOU - 1e-9, np.maximum(iou, IOU), 0).reshape(len(labelled), len(found))


def _matches(scores: NDArray[np.float64]) -> list[tuple[int, int]]:
    return [(i, j) for i, j in zip(*linear_sum_assignment(-scores), strict=True) if scores[i, j]]


def _matched_overlaps(pairs: list[Pair]) -> Iterator[list[list[float]]]:
    """Each frame's IoU, of its matches alone. TrackEval favours a match of the frame before, and motrics one of any
    earlier frame, which counts other switches in a crowd.
    """
    before: set[tuple[str, int, int]] = set()
    for labelled, found in pairs:
        iou = _overlaps(labelled, found)
        kept = np.zeros_like(iou)
        if iou.size:
            keys = {(i, j): (found[j].kind, labelled[i].track, found[j].track) for i, j in np.argwhere(iou).tolist()}
            scores = iou.copy()
            for place, key in keys.items():
                scores[place] += 1000 * (key in before)
            before = set()
            for place in _matches(scores):
                kept[place] = iou[place]
                before.add(keys[place])
        yield kept.tolist()


def _only(kind: str, pair: Pair) -> Pair:
    return [box for box in pair[0] if box.kind == kind], [box for box in pair[1] if box.kind == kind]


def _frames(frames: list[list[Box]]) -> motrics.Frames:
    numbers: dict[tuple[str, int], int] = {}
    ids = [[numbers.setdefault((box.kind, box.track), len(numbers)) for box in boxes] for boxes in frames]
    return motrics.Frames(ids, [[box.xyxy for box in boxes] for boxes in frames])


def _figures(pairs: list[Pair]) -> dict[str, Any]:
    labelled, found = _frames([pair[0] for pair in pairs]), _frames([pair[1] for pair in pairs])
    scores = motrics.evaluate(labelled, found, iou_threshold=IOU)
    clear = motrics.compute_clear_from_similarity(labelled.ids, found.ids, list(_matched_overlaps(pairs)), IOU)
    hota = scores.hota
    shares = {"mota": clear.mota, "idf1": scores.identity.idf1, "hota": hota.hota, "deta": hota.deta, "assa": hota.assa}
    return {
        "tracks": len(set().union(*labelled.ids)),
        "found_tracks": len(set().union(*found.ids)),
        "boxes": clear.num_gt,
        **{name: round(share, DECIMALS) if clear.num_gt else None for name, share in shares.items()},
        "motp": round(clear.motp, DECIMALS) if clear.num_matches else None,
        "precision": ratio(clear.num_matches, found.num_dets),
        "recall": ratio(clear.num_matches, clear.num_gt),
        "missed": clear.num_misses,
        "false": clear.num_false_positives,
        "switches": clear.num_switches,
        "fragmentations": clear.frag,
        "mostly_tracked": clear.mt,
        "mostly_lost": clear.ml,
    }


def score_tracks(
    truth: Path, frames: Iterable[tuple[ArrayLike, ArrayLike]], say: Callable[[str], None] = warnings.warn
) -> dict[str, Any]:
    """The scores of `eval --json`, for the people that any tracker followed.

    `frames` has ids (n,) and xyxy (n, 4) for each frame of the video, from the first.
    """
    rows = (zip(np.ravel(ids).tolist(), np.reshape(xyxy, (-1, 4)).tolist(), strict=True) for ids, xyxy in frames)
    return TrackScorer(read_truth(truth), [PERSON], say).score([(PERSON, *row) for row in own] for own in rows)


def format_tracks(summary: dict[str, Any]) -> str:
    """A record as plain text."""
    mota, idf1, hota, precision, recall, motp = (
        percent(summary[key], "%") for key in ("mota", "idf1", "hota", "precision", "recall", "motp")
    )
    lines = [
        f"{summary['tracks']:,} tracks of {summary['boxes']:,} boxes in {summary['frames']:,} frames. "
        f"MOTA: {mota}. IDF1: {idf1}. HOTA: {hota}.",
        f"At IoU {IOU}: precision {precision}, recall {recall}, and a mean IoU (MOTP) of {motp}.",
        f"The model made {summary['found_tracks']:,} tracks. Of the labelled ones, {summary['mostly_tracked']:,} were "
        f"mostly tracked and {summary['mostly_lost']:,} mostly lost.",
        "",
        " Tracks  MOTA  IDF1  HOTA   Missed    False Switches",
    ]
    for name, row in summary["classes"].items():
        shares = "".join(f" {percent(row[key]):>5}" for key in ("mota", "idf1", "hota"))
        counts = "".join(f"{row[key]:9}" for key in ("missed", "false", "switches"))
        lines.append(f"{row['tracks']:7}{shares}{counts}  {name}")
    return "\n".join(lines)
