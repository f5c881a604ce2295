"""What the commands need of a task's trainer, and what a user can ask of it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from importlib import import_module
from numbers import Integral
from pathlib import Path
from typing import Any, Generic, Literal

from kinegrove.edge.errors import InputError
from kinegrove.edge.pipeline import Options
from kinegrove.edge.tasks import TASKS, M
from kinegrove.trainer.jobs.workers import Workers
from kinegrove.trainer.report.page import Report
from kinegrove.trainer.tasks.prediction import Prediction


@dataclass(frozen=True)
class Training:
    preset: str = "default"
    config: Path | None = None
    negatives: Path | None = None
    gaps: bool = False
    images: Path | None = None
    seed: int = 0
    fps: float | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.seed, Integral) or not 0 <= self.seed < 1 << 63:
            raise InputError(f"The seed is {self.seed!r}. Give a whole number from 0 to 2**63 - 1.")
        object.__setattr__(self, "seed", int(self.seed))  # A bundle cannot hold numpy's.


@dataclass(frozen=True)
class Scoring(Options):
    """For `predict` too."""

    gaps: bool = False
    images: Path | None = None
    boxes: Path | None = None
    fps: float | None = None


DataKind = Literal["videos", "photos", "masks", "boxes", "keypoints"]


@dataclass(frozen=True)
class Trainer(Generic[M]):
    """Each task's `commands` has one, as `TRAINER`. Warnings go to standard error, through the workers."""

    options: tuple[str, ...]  # The fields of `Training` and `Scoring` that it has a use for.
    reads: tuple[DataKind, ...]  # What `eval` may hand it when no task is named, the most suited first.
    train: Callable[[Sequence[Path], Training, Workers], dict[str, Any]]  # Gives the content of a checkpoint.
    evaluate: Callable[[M, Path, Scoring, Workers, Report | None], dict[str, Any]]  # Gives what `--json` prints.
    format_summary: Callable[[dict[str, Any]], str]
    predict: Callable[[M, Prediction, Scoring, Workers], None] | None = None


def refuse_unused(options: Training | Scoring, used: Sequence[str], purpose: str) -> None:
    for each in fields(options):
        if each.name not in used and getattr(options, each.name) != each.default:
            raise InputError(f"--{each.name.replace('_', '-')} has no meaning for {purpose}. Leave it out.")


def trainer_of(task: str, options: Training | Scoring | None = None) -> Trainer[Any]:
    """Refuses a task that does not exist, and `options` that it would ignore."""
    if task not in TASKS:
        raise InputError(f"There is no task {task!r}. Choose from: {', '.join(TASKS)}.")
    trainer: Trainer[Any] = import_module(f"{__package__}.{TASKS[task].trainer}.commands").TRAINER
    if options:
        refuse_unused(options, ("config", "seed", *trainer.options), f"the task {task}")
    return trainer
