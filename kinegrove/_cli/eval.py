"""The command `eval`."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from kinegrove._cli.shared import DATA_HELP, add_flags, print_scores, say, start_report
from kinegrove._install import model_path
from kinegrove.edge.errors import InputError
from kinegrove.edge.tasks import DETECTOR, TASKS


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help="a run folder, a bundle, or the word starter")
    add("data", type=Path, metavar="DATA", help=f"{DATA_HELP}; for a detector's tracks, a MOTChallenge file or folder")
    add("--task", choices=TASKS, help="default: the model's first that suits DATA")
    add("--video", type=Path, help="the video or folder of frames that tracks label (default: the one beside DATA)")
    add_flags(parser, "gaps", "images", "boxes", "json", "report", "min_height", "threshold", "fps")
    add_flags(parser, "min_duration", "sensitivity")


def main(
    model: str, data: Path, task: str | None, video: Path | None, as_json: bool, report: Path | None, **settings: Any
) -> None:
    from kinegrove.export.bundle import load_model
    from kinegrove.trainer.data.mot.footage import holds_tracks
    from kinegrove.trainer.data.split_folders import scoring_split
    from kinegrove.trainer.jobs.workers import start_workers
    from kinegrove.trainer.report.training_overlap import format_apart
    from kinegrove.trainer.tasks.suited_task import suited_task, suits_detector
    from kinegrove.trainer.tasks.trainer import Scoring, trainer_of

    bundle, options = load_model(model_path(model)), Scoring(**settings)
    data = data if suits_detector([task] if task else list(bundle.models), data) else scoring_split(data, say)
    if video or holds_tracks(data):
        from kinegrove.trainer.tasks.detect.track_accuracy import format_tracks
        from kinegrove.trainer.tasks.detect.tracks import evaluate_tracks

        if task not in (None, DETECTOR.name):
            raise InputError(f"Tracks are scored for the detector, not for {task}. Leave out --task.")
        if report:
            raise InputError("There is no --report for tracks. `kinegrove run --save-video` shows what went wrong.")
        with start_workers(None) as workers:
            summary = evaluate_tracks(bundle, data, video, options, workers)
        print_scores(summary, None if as_json else format_tracks(summary), None)
        return
    task = task or suited_task(list(bundle.models), data, say, options.fps)
    chosen, trainer = bundle.model(TASKS[task]), trainer_of(task, options)
    if page := start_report(report, task, [data]):
        page.facts, page.provenance = {"Model": model, **page.facts}, bundle.provenance
        page.model = model_path(model)
    with start_workers(None) as workers:
        summary = trainer.evaluate(chosen, data, options, workers, page)
    print_scores(summary, None if as_json else format_apart(summary, trainer.format_summary), page)
