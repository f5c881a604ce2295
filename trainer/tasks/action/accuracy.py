"""Accuracy by clip and by snippet, for each head and fused."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.results import BACKGROUND, IDLE
from kinegrove.trainer.tasks.action.dataset import Clip
from kinegrove.trainer.tasks.action.event_accuracy import format_events

HEADS = ("bost", "hsrm", "fused")
CONFIDENCE_BINS = 10


@dataclass
class Trace:
    """What a report needs of a clip beyond its tally."""

    clip: Clip
    worst: float = 0.0  # The end of the snippet in which the true class trails furthest, or else of the first.
    lead: float = np.inf  # The true class's score there, less the best.
    confidence: list[float] = field(default_factory=list)  # For each snippet that is not idle.
    right: list[bool] = field(default_factory=list)

    def add(self, time: float, fused: NDArray[np.float64] | None, label: int) -> None:
        lead = 1.0 if fused is None else float(fused[label] - fused.max())
        if lead < self.lead:
            self.worst, self.lead = time, lead
        if fused is not None:
            self.confidence.append(float(fused.max()))
            self.right.append(int(fused.argmax()) == label)


@dataclass
class ClipTally:
    """Running sums over the snippets of one clip, whose class is `label` of `classes`."""

    label: int
    classes: int
    idle: int = 0
    unknown: int = 0
    trace: Trace | None = None
    sums: NDArray[np.float64] = field(init=False)  # (heads, classes)
    votes: NDArray[np.intp] = field(init=False)  # (heads, classes)
    surplus: NDArray[np.float64] = field(init=False)  # Confidence less correctness, by bin of confidence.

    def __post_init__(self) -> None:
        self.sums = np.zeros((len(HEADS), self.classes))
        self.votes = np.zeros((len(HEADS), self.classes), np.intp)
        self.surplus = np.zeros(CONFIDENCE_BINS)

    def add(self, scores: NDArray[np.float64], threshold: float) -> None:
        """Count a snippet's (heads, classes) scores."""
        best, confidence = scores.argmax(axis=1), float(scores[-1].max())
        self.sums += scores
        self.votes[np.arange(len(HEADS)), best] += 1
        self.unknown += confidence < threshold
        self.surplus[min(int(confidence * CONFIDENCE_BINS), CONFIDENCE_BINS - 1)] += confidence - (
            best[-1] == self.label
        )


def summarise(tallies: Sequence[ClipTally], classes: Sequence[str]) -> dict[str, Any]:
    """The record that `--json` prints; docs/commands.md gives its fields. Shares are from 0 to 1.

    A clip whose snippets are all idle is wrong, unless it is background. Idle snippets have no best class,
    so snippet accuracy leaves them out.
    """
    labels = np.array([tally.label for tally in tallies])
    sums, votes = np.array([tally.sums for tally in tallies]), np.array([tally.votes for tally in tallies])
    silent = votes[:, 0].sum(axis=1) == 0
    idle_is_right = silent & (np.array(classes)[labels] == BACKGROUND)
    answers = np.where(silent[:, None], len(classes), np.c_[sums.argmax(axis=2), votes[:, -1].argmax(axis=1)])
    by_clip = ((answers == labels[:, None]) | idle_is_right[:, None]).mean(axis=0)

    scored, idle = int(votes[:, 0].sum()), sum(tally.idle for tally in tallies)
    by_snippet = votes[np.arange(len(labels)), :, labels].sum(axis=0) / max(scored, 1)
    confusion = np.zeros((len(classes), len(classes) + 1), int)
    np.add.at(confusion, (labels, answers[:, HEADS.index("fused")]), 1)
    surplus = np.sum([tally.surplus for tally in tallies], axis=0)
    return {
        "task": "action",
        "clips": len(tallies),
        "snippets": scored + idle,
        "clip_accuracy": dict(zip((*HEADS, "vote"), by_clip.round(4).tolist(), strict=True)),
        "snippet_accuracy": dict(zip(HEADS, by_snippet.round(4).tolist(), strict=True)),
        "idle_share": round(idle / max(scored + idle, 1), 4),
        "unknown_share": round(sum(tally.unknown for tally in tallies) / max(scored, 1), 4),
        "calibration_error": round(float(np.abs(surplus).sum()) / max(scored, 1), 4),
        "confusion": {"rows": list(classes), "columns": [*classes, IDLE], "counts": confusion.tolist()},
    }


def format_summary(summary: dict[str, Any]) -> str:
    """A summary as plain text tables."""
    lines = [f"{'Accuracy, %':<26}{'BOST':>7}{'HSRM':>7}{'fused':>7}{'vote':>7}"]
    for unit in ("clip", "snippet"):
        cells = "".join(f"{100 * share:7.1f}" for share in summary[f"{unit}_accuracy"].values())
        lines.append(f"  by {unit} ({summary[unit + 's']})".ljust(26) + cells)
    lines += [
        f"Snippets: {summary['idle_share']:.1%} idle; of the rest, {summary['unknown_share']:.1%} unknown. "
        f"Calibration error: {summary['calibration_error']:.3f}.",
        "",
        "Clips by true class (rows) and fused answer (columns):",
    ]
    names, counts = summary["confusion"]["rows"], summary["confusion"]["counts"]
    width = max(len(str(summary["clips"])), len(IDLE)) + 1
    # Names come last, where their width, which varies with the script, cannot upset the columns.
    lines.append("    " + "".join(f"{title:>{width}}" for title in [*range(1, len(names) + 1), IDLE]))
    for number, (name, row) in enumerate(zip(names, counts, strict=True), 1):
        lines.append(f"{number:>4}" + "".join(f"{count or '.':>{width}}" for count in row) + f"  {name}")
    if "events" in summary:
        lines += ["", format_events(summary["events"])]
    return "\n".join(lines)
