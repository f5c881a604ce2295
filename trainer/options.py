"""What a user can ask of `train` and `eval`. Each task's `commands` names in `OPTIONS` those that it has a use for."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from edge.errors import InputError


@dataclass(frozen=True)
class Training:
    preset: str = "default"
    config: Path | None = None
    negatives: Path | None = None
    gaps: bool = False
    images: Path | None = None
    seed: int = 0
    fps: float | None = None


@dataclass(frozen=True)
class Scoring:
    """For `predict` too."""

    gaps: bool = False
    images: Path | None = None
    boxes: Path | None = None
    min_height: float | None = None
    threshold: float | None = None
    min_duration: float | None = None
    fps: float | None = None


def refuse_unused(task: str, options: Training | Scoring, commands: Any) -> None:
    for each in fields(options):
        if each.name not in ("config", "seed", *commands.OPTIONS) and getattr(options, each.name) != each.default:
            raise InputError(f"--{each.name.replace('_', '-')} has no meaning for the task {task}. Leave it out.")
