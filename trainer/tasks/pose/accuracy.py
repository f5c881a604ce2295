"""The share of correct parts (PCP) and of correct keypoints (PCK)."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.pose.body import HEAD, NECK, Floats, box_frame, sticks
from kinegrove.edge.results import KEYPOINTS
from kinegrove.trainer.report.shares import percent
from kinegrove.trainer.tasks.pose.people import Person, facing

GROUPS = {"torso": [0], "upper_arms": [2, 3], "lower_arms": [4, 5], "head": [1]}  # Rows of `edge.pose.body.sticks`.
RULES = ("strict", "loose")
PCK_REACH = 0.2  # Box widths.
# A file's sticks are the torso, the upper arms, the lower arms and the head, with the image's left first in a pair.
FROM_FILE = [0, 5, 2, 1, 4, 3]


def correct_parts(guess_sticks: Floats, true_sticks: Floats) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Whether sticks (..., 2, 2), each two ends of x and y, are right by the strict rule and by the loose one.

    Strict: in one order or the other, both ends are within half the true length of the true ends. Loose: the ends'
    mean error along the true stick, and that across it, are both under half its length; the first end is paired with
    the true end nearer to it. The arguments broadcast, and a stick with a NaN is wrong.
    """
    guess, truth = (np.asarray(each, np.float64) @ (1, 1j) for each in (guess_sticks, true_sticks))
    axis = truth[..., 1:] - truth[..., :1]
    straight, crossed, half = guess - truth, guess - truth[..., ::-1], np.abs(axis[..., 0]) / 2
    strict = np.minimum(np.abs(straight).max(axis=-1), np.abs(crossed).max(axis=-1)) <= half
    # Errors along and across, times the length: a stick of no length is then wrong, with no division by zero.
    errors = np.where(np.abs(crossed[..., :1]) < np.abs(straight[..., :1]), crossed, straight) * axis.conj()
    loose = np.maximum(np.abs(errors.real).mean(axis=-1), np.abs(errors.imag).mean(axis=-1)) < 2 * half**2
    return strict, loose


def strict_pcp(guesses: Floats, truth: Floats) -> dict[str, float | None]:
    """For each group of parts, from sticks (n, 6, 2, 2). Parts that are not labelled are not counted."""
    right, labelled = correct_parts(guesses, truth)[0], np.asarray(np.isfinite(truth).all(axis=(2, 3)))
    return {name: _share(right[:, rows], labelled[:, rows]) for name, rows in GROUPS.items()}


def guessed_sticks(joints: Floats) -> Floats:
    """(6, 2, 2) from a pose (10, 2), as they are scored. The head starts at its top, which the loose rule can tell."""
    parts = sticks(facing(joints))
    parts[HEAD] = parts[HEAD, ::-1]
    return parts


def labelled_sticks(person: Person) -> Floats:
    """(6, 2, 2) in the order of `edge.pose.body.sticks`: the file's own, or else from joints, NaN if unlabelled."""
    given = person.picture.sticks
    return sticks(person.joints) if given is None else given[person.number, FROM_FILE]


def placed(pose: Floats, xyxy: Floats) -> Floats:
    """(n, 10, 2): a pose (10, 2) in body coordinates, in each of the boxes (n, 4)."""
    return np.array([neck + width * pose for neck, width in map(box_frame, xyxy)]).reshape(-1, *pose.shape)


def nearest(person: Person, poses: Floats) -> int:
    """Which of `poses` (n, 10, 2 or more) has its neck nearest to the person's."""
    return int(np.linalg.norm(poses[:, NECK, :2] - person.joints[NECK], axis=1).argmin())


def scores(people: Sequence[Person], guesses: Sequence[Floats]) -> dict[str, Any]:
    """PCP and PCK. Of their `guesses` (n, 10, 2 or more), each person takes the one with the nearest neck.

    A person with none has everything wrong. Parts and joints that are not labelled are not counted.
    """
    chosen = np.full((len(people), len(KEYPOINTS), 2), np.nan)
    for pose, person, own in zip(chosen, people, guesses, strict=True):
        if len(own):
            pose[:] = own[nearest(person, own), :, :2]
    parts, joints = np.array([labelled_sticks(each) for each in people]), np.array([each.joints for each in people])
    right = correct_parts(np.array([guessed_sticks(pose) for pose in chosen]), parts)
    near = np.linalg.norm(chosen - joints, axis=-1) <= PCK_REACH * np.array([[each.width] for each in people])
    has_part, has_joint = np.isfinite(parts).all(axis=(2, 3)), np.isfinite(joints).all(axis=2)
    return {
        "pcp": {
            rule: {name: _share(own[:, rows], has_part[:, rows]) for name, rows in GROUPS.items()}
            for rule, own in zip(RULES, right, strict=True)
        },
        "pck": {name: _share(near[:, j], has_joint[:, j]) for j, name in enumerate(KEYPOINTS)},
    }


def _share(right: NDArray[np.bool_], labelled: NDArray[np.bool_]) -> float | None:
    return round(float(right[labelled].mean()), 6) if labelled.any() else None


def format_summary(summary: dict[str, Any]) -> str:
    """A summary as a plain text table."""

    def row(name: str, cells: Sequence[str]) -> str:
        return f"{name:18}" + "".join(f"{cell:>11}" for cell in cells)

    both = summary, summary["mean_pose"]
    lines = [
        f"{summary['people']} people in {summary['images']} images. The model's detector finds "
        f"{percent(summary['recall'], '%')} of them, at threshold {summary['threshold']:.3g} and IoU 0.5.",
        "",
        row("Parts (PCP), %", ["Strict", "Mean pose", "Loose", "Mean pose"]),
        *(row(name, [percent(each["pcp"][rule][name]) for rule in RULES for each in both]) for name in GROUPS),
        "",
        row("Joints (PCK), %", ["Model", "Mean pose"]) + f"   within {PCK_REACH} of the box's width",
        *(row(name, [percent(each["pck"][name]) for each in both]) for name in KEYPOINTS),
    ]
    return "\n".join(lines)
