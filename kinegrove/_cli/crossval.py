"""The command `crossval`."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from kinegrove._cli.shared import add_flags, add_training, print_scores, start_report
from kinegrove.edge.tasks import ACTION


def add_arguments(parser: ArgumentParser) -> None:
    add_training(parser, [ACTION.name], ACTION.data)
    parser.add_argument("--folds", type=int, metavar="N", help="default: one a group, or 5 if there are over 25")
    add_flags(parser, "json", "report", "min_duration", "sensitivity")


def main(
    task: str,
    data: list[Path],
    folds: int | None,
    jobs: int | None,
    scheduler: str | None,
    as_json: bool,
    report: Path | None,
    min_duration: float | None,
    sensitivity: float | None,
    **settings: Any,
) -> None:
    from kinegrove.edge.pipeline import Options
    from kinegrove.trainer.data.split_folders import training_split
    from kinegrove.trainer.jobs.workers import start_workers
    from kinegrove.trainer.tasks.action.commands import TRAINER, crossval
    from kinegrove.trainer.tasks.trainer import Training

    page, options = start_report(report, task, data), Training(**settings)
    rule = Options(min_duration=min_duration, sensitivity=sensitivity)
    with start_workers(jobs, scheduler) as workers:
        summary = crossval([training_split(each, workers.say) for each in data], folds, options, workers, page, rule)
    print_scores(summary, None if as_json else TRAINER.format_summary(summary), page)
