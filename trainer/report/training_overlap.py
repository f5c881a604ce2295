"""Scores the examples that a model learned from apart from those that are a true test."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinegrove.trainer.data.near_copies import Overlap
from kinegrove.trainer.report.page import Report

Score = Callable[[NDArray[np.intp], Report | None], dict[str, Any]]  # The record of the examples with these numbers.

UNTOLD = "This model does not record what it learned from. If any of this data was among it, the score flatters."


def score_apart(overlap: Overlap | None, count: int, unit: str, score: Score, report: Report | None) -> dict[str, Any]:
    """The record of those of `count` examples that were not learned, or of all if all were, or if that is not known."""
    learned = overlap.learned if overlap else None
    chosen = np.arange(count) if learned is None or learned.all() else np.flatnonzero(~learned)
    record = score(chosen, report)
    summary = record | {
        "held_out": None if learned is None else not learned.all(),
        "near_copies": overlap and overlap.alike,
    }
    if learned is not None and learned.any():
        summary["training"] = record if learned.all() else score(np.flatnonzero(learned), None)
    if report and (note := _caution(summary, unit)):
        report.facts["Caution"] = note
    return summary


def _caution(summary: dict[str, Any], unit: str) -> str | None:
    if summary["held_out"] is None:
        return UNTOLD
    if not summary["held_out"]:
        return (
            f"This is no test: the model learned from all these {unit}, or from copies of them, so the score flatters. "
            f"Score it on other {unit}."
        )
    notes = []
    if "training" in summary:
        count = summary["training"][unit]
        notes.append(f"The model learned from {count:,} of the {unit}, or from copies. Those are left out of the test.")
    if alike := summary.get("near_copies"):
        notes.append(
            f"{alike:,} of the {unit} tested are much like some that the model learned from. The score holds only for "
            "that scene, and flatters if they are from the same take."
        )
    return " ".join(notes) or None


def format_apart(summary: dict[str, Any], format_record: Callable[[dict[str, Any]], str]) -> str:
    """What `eval` prints of the result of `score_apart`."""
    unit = "clips" if "clips" in summary else "images"
    parts = [_caution(summary, unit), format_record(summary)]
    if summary["held_out"] and "training" in summary:
        parts += [f"On the {unit} that it learned from, which is no test:", format_record(summary["training"])]
    return "\n\n".join(filter(None, parts))
