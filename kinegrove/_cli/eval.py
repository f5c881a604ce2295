"""The command `eval`."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from kinegrove._cli.shared import DATA_HELP, add_flags, print_scores, say, start_report
from kinegrove.edge.tasks import TASKS


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL", help="a run folder or a bundle")
    parser.add_argument("data", type=Path, metavar="DATA", help=DATA_HELP)
    parser.add_argument("--task", choices=TASKS, help="default: the model's first that suits DATA")
    add_flags(parser, "gaps", "images", "boxes", "json", "report", "min_height", "threshold", "min_duration", "fps")


def main(model: Path, data: Path, task: str | None, as_json: bool, report: Path | None, **settings: Any) -> None:
    from kinegrove.export.bundle import load_model
    from kinegrove.trainer.data.split_folders import scoring_split
    from kinegrove.trainer.jobs.workers import start_workers
    from kinegrove.trainer.report.training_overlap import format_apart
    from kinegrove.trainer.tasks.suited_task import suited_task
    from kinegrove.trainer.tasks.trainer import Scoring, trainer_of

    bundle, data, options = load_model(model), scoring_split(data, say), Scoring(**settings)
    task = task or suited_task(list(bundle.models), data, say)
    chosen, trainer = bundle.model(TASKS[task]), trainer_of(task, options)
    if page := start_report(report, task, [data]):
        page.facts, page.provenance = {"Model": str(model), **page.facts}, bundle.provenance
    with start_workers(None) as workers:
        summary = trainer.evaluate(chosen, data, options, workers, page)
    print_scores(summary, None if as_json else format_apart(summary, trainer.format_summary), page)
