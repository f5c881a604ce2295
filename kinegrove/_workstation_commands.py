"""The commands that need the trainer: train, crossval, eval, export, pack and demo."""

import json
import shlex
import sys
from pathlib import Path
from typing import Any

from edge.pipeline import checked_duration, checked_options
from kinegrove import __version__, _workstation
from kinegrove._outputs import check_outputs


def _say(message: str) -> None:
    print(message, file=sys.stderr)


def _print_summary(summary: dict[str, Any], as_json: bool) -> None:
    write = json.dumps if as_json else _workstation.trainer_module(summary["task"], "accuracy").format_summary
    print(write(summary))


def train(**options: Any) -> None:
    folder = _workstation.train(**options)
    _say(f"Saved {folder}. Next: kinegrove export {shlex.quote(str(folder))} -o model.kgb")


def export(runs: list[Path], output: Path, onnx: Path | None = None) -> None:
    check_outputs([], [], bundle=output)
    _workstation.export_bundle(runs, output, onnx=onnx)
    graphs = f", and its ONNX graphs in {onnx}" if onnx else ""
    _say(f"Saved {output}, {output.stat().st_size / 1024:.0f} KB{graphs}.")


def pack(model: Path, target: str, output: Path, offline: bool) -> None:
    from export.kit.folder import write_kit

    write_kit(model, target, output, offline, __version__, _say)
    _say(f"Saved {output}. Copy it to the board, and run `sh install.sh` there.")


def crossval(
    task: str,
    data: list[Path],
    folds: int | None,
    preset: str,
    config: Path | None,
    negatives: Path | None,
    gaps: bool,
    seed: int,
    jobs: int | None,
    scheduler: str | None,
    as_json: bool,
) -> None:
    from trainer.action import commands
    from trainer.action.dataset import find_clips
    from trainer.action.recipe import load_recipe
    from trainer.workers import start_workers

    recipe, clips = load_recipe(preset, config), find_clips(data, negatives, gaps)
    with start_workers(jobs, scheduler) as workers:
        summary = commands.crossval(clips, folds, recipe, _workstation.check_seed(seed), workers)
    _print_summary(summary, as_json)


def evaluate(
    model: Path,
    data: Path,
    task: str | None,
    gaps: bool,
    images: Path | None,
    boxes: Path | None,
    min_height: float | None,
    threshold: float | None,
    as_json: bool,
    min_duration: float | None = None,
) -> None:
    from export.bundle import load_model
    from trainer.suited_task import suited_task
    from trainer.workers import start_workers

    bundle = load_model(model)
    task = task or suited_task(bundle.models, data, _say)
    chosen = bundle.model(task)
    with start_workers(None) as workers:
        if task == "action":
            from trainer.action import commands
            from trainer.action.dataset import load_clips

            _workstation.refuse_options(task, images=images, boxes=boxes, min_height=min_height, threshold=threshold)
            summary = commands.evaluate(chosen, load_clips([data], gaps=gaps), checked_duration(min_duration), workers)
        elif task in _workstation.WHOLE_IMAGE_TASKS:
            _workstation.refuse_options(task, gaps=gaps, min_duration=min_duration)
            _workstation.refuse_options(task, images=images, boxes=boxes, min_height=min_height, threshold=threshold)
            summary = _workstation.trainer_module(task, "commands").evaluate(chosen, data, workers)
        elif task == "pose":
            from trainer.pose.commands import evaluate as evaluate_pose

            _workstation.refuse_options(task, gaps=gaps, min_duration=min_duration)
            summary = evaluate_pose(chosen, data, images, boxes, *checked_options(min_height, threshold), workers)
        else:
            from trainer.detect.commands import evaluate as evaluate_detector

            _workstation.refuse_options(task, gaps=gaps, boxes=boxes, min_duration=min_duration)
            summary = evaluate_detector(chosen, data, images, *checked_options(min_height, threshold), workers)
    _print_summary(summary, as_json)


def demo(output: Path) -> None:
    from export.container import check_writable
    from kinegrove._run import run_with
    from kinegrove._run_options import RunOptions
    from trainer.action.figures import write_data_set, write_show

    model, show, annotated = output / "model.kgb", output / "new-person.mp4", output / "annotated.mp4"
    check_writable(model)
    _say(f"1/4 Drawing clips of moving figures in {output / 'clips'}")
    manifest = write_data_set(output / "clips")
    write_show(show)
    _say("2/4 Training")
    _workstation.train("action", manifest, output / "run")
    _say("3/4 Exporting")
    export([output / "run"], model)
    _say("4/4 Running on a figure that the model has not seen")
    results, log = output / "results.jsonl", output / "fps.jsonl"
    run_with(RunOptions(str(show), model, output=results, log=log, save_video=annotated))
    speed = json.loads(log.read_text(encoding="utf-8").splitlines()[-1])["compute_fps"]
    _say(f"Recognition ran at {speed:,.0f} frames a second. Watch {annotated}.")
    _say("results.jsonl and fps.jsonl lie beside it. Drawn figures are easy: they say nothing of real accuracy.")
