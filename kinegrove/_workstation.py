"""The public names for training. Their heavy libraries load only when they are called."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from kinegrove._install import STARTER, PathLike, check_workstation, model_path
from kinegrove.edge.errors import InputError


def _listed(given: PathLike | Sequence[PathLike]) -> list[PathLike]:
    return [given] if isinstance(given, str | os.PathLike) else list(given)


def _place(path: PathLike, scheduler: str | None) -> Path:
    """A cluster's workers start in other folders."""
    return Path(path) if scheduler is None else Path(path).absolute()


def train(
    task: str,
    data: PathLike | Sequence[PathLike],
    output: PathLike,
    *,
    preset: str = "default",
    config: PathLike | None = None,
    negatives: PathLike | None = None,
    gaps: bool = False,
    images: PathLike | None = None,
    fps: float | None = None,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Path:
    """Fit a model to `data`, as `kinegrove train` does, and return the run folder `output`."""
    check_workstation()
    from kinegrove.export.run_folder import check_run_folder, save_run
    from kinegrove.trainer.data.split_folders import training_split
    from kinegrove.trainer.jobs.workers import start_workers
    from kinegrove.trainer.tasks.trainer import Training, trainer_of

    settings, empty, folder = (
        None if each is None else _place(each, scheduler) for each in (config, negatives, images)
    )
    options = Training(preset, settings, empty, gaps, folder, seed, fps)
    trainer = trainer_of(task, options)
    check_run_folder(Path(output), [task])
    if os.path.realpath(output) in map(os.path.realpath, _listed(data)):
        raise InputError(f"{output} holds the training data. Give the run a folder of its own, such as runs/{task}.")
    with start_workers(jobs, scheduler) as workers:
        sources = [_place(each, scheduler) for each in _listed(data)]
        if trainer.reads[0] != "boxes":  # Their formats have splits of their own.
            sources = [training_split(each, workers.say) for each in sources]
        save_run(Path(output), trainer.train(sources, options, workers))
    return Path(output)


def export_bundle(runs: PathLike | Sequence[PathLike], output: PathLike, *, onnx: PathLike | None = None) -> Path:
    """Make one bundle from run folders and bundles, as `kinegrove export` does, and return its path `output`.

    The string "starter" names the starter bundle. Of each task the first is kept, and with several `runs`, standard
    error says which. The folder `onnx` also gets the forests and heads as ONNX graphs.
    """
    check_workstation()
    from kinegrove.export.bundle import save_bundle
    from kinegrove.export.combination import Combination

    models = [(os.fspath(each), model_path(each)) for each in _listed(runs)]
    combination = Combination(models)
    if lost := combination.displaced(Path(output), STARTER):
        raise InputError(
            f"{output} would lose its own {' and '.join(lost)} to the starter's, since of each task the first is kept. "
            "Name starter last, or choose another output path."
        )
    save_bundle(combination.content(), Path(output), None if onnx is None else Path(onnx))
    if len(models) > 1:
        print(*combination.account(), sep="\n", file=sys.stderr)
    return Path(output)
