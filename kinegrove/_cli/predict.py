"""The command `predict`."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from kinegrove._cli.shared import add_flags
from kinegrove._install import STARTER, PathLike, model_path
from kinegrove.edge.tasks import TASKS


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("source", type=Path, metavar="IMAGES", help="an image, a folder of them, COCO JSON or a data.yaml")
    add("--task", choices=[task.name for task in TASKS.values() if not task.temporal], required=True)
    words = "a file for COCO results, or for image, JSON lines; for segment, a folder for index PNGs"
    add("-o", "--output", type=Path, required=True, metavar="OUT", help=words)
    add("--overlays", type=Path, metavar="DIR", help="also save each image with its results drawn")
    add("--model", default=STARTER, help="a run folder or a bundle (default: the starter)")
    add_flags(parser, "images", "boxes", "min_height")


def main(
    source: Path, task: str, output: Path, overlays: Path | None, model: PathLike, images: Path | None, **settings: Any
) -> None:
    from kinegrove.export.bundle import load_model
    from kinegrove.trainer.jobs.workers import start_workers
    from kinegrove.trainer.tasks.prediction import Prediction
    from kinegrove.trainer.tasks.stills.segment.dataset import IMAGES, holds_masks
    from kinegrove.trainer.tasks.trainer import Scoring, trainer_of

    model, options = model_path(model), Scoring(**settings)
    trainer, chosen = trainer_of(task, options), load_model(model).model(TASKS[task])
    source = source / IMAGES if "photos" in trainer.reads and holds_masks(source) else source
    job = Prediction(task, source, images, output, overlays, [model, *filter(None, [options.boxes])])
    assert trainer.predict
    with start_workers(None) as workers:
        trainer.predict(chosen, job, options, workers)
