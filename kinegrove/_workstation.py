"""The public names for training. Their heavy libraries load only when they are called."""

import os
from collections.abc import Sequence
from numbers import Integral
from pathlib import Path

from edge.errors import InputError
from kinegrove._install import PathLike, check_workstation

TASKS = ("action",)


def _paths(given: PathLike | Sequence[PathLike]) -> list[Path]:
    return [Path(given)] if isinstance(given, str | os.PathLike) else [Path(each) for each in given]


def check_seed(seed: object) -> int:
    if not isinstance(seed, Integral) or not 0 <= int(seed) < 1 << 63:
        raise InputError(f"The seed is {seed!r}. Give a whole number from 0 to 2**63 - 1.")
    return int(seed)


def train(
    task: str,
    data: PathLike | Sequence[PathLike],
    output: PathLike,
    *,
    preset: str = "default",
    config: PathLike | None = None,
    negatives: PathLike | None = None,
    gaps: bool = False,
    seed: int = 0,
    jobs: int | None = None,
) -> Path:
    """Fit a model to `data`, as `kinegrove train` does, and return the run folder `output`."""
    check_workstation()
    from export.run_folder import check_run_writable, save_run
    from trainer.action import commands
    from trainer.action.dataset import load_clips
    from trainer.action.recipe import load_recipe
    from trainer.workers import start_workers

    if task not in TASKS:
        raise InputError(f"There is no task {task!r}. Choose from: {', '.join(TASKS)}.")
    recipe = load_recipe(preset, None if config is None else Path(config))
    check_run_writable(Path(output))
    clips = load_clips(_paths(data), None if negatives is None else Path(negatives), gaps)
    with start_workers(jobs) as workers:
        checkpoint = commands.train(clips, recipe, check_seed(seed), workers)
    save_run(Path(output), checkpoint)
    return Path(output)


def export_bundle(runs: PathLike | Sequence[PathLike], output: PathLike) -> Path:
    """Make one bundle from run folders, as `kinegrove export` does, and return its path `output`."""
    check_workstation()
    from export import bundle

    bundle.export_bundle(_paths(runs), Path(output))
    return Path(output)
