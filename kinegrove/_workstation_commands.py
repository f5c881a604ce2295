"""The commands that need the trainer: train, crossval, eval, export, pack and demo."""

import json
import os
import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from edge.container import BUNDLE, read_container
from edge.errors import InputError
from edge.pipeline import checked_duration, checked_options
from kinegrove import __version__, _workstation
from kinegrove._outputs import check_outputs

if TYPE_CHECKING:
    from trainer.report.page import Report


def _say(message: str) -> None:
    print(message, file=sys.stderr)


def _start_report(path: Path | None, task: str, data: list[Path], *inputs: Path | None) -> "Report | None":
    """Refuses a `path` that could not be saved, or that would harm a file."""
    from export.container import check_writable
    from trainer.report.page import Report

    if path is None:
        return None
    check_outputs([*data, *filter(None, inputs)], [path])
    if not all(name.lower().endswith((".html", ".htm")) for name in (path.name, os.path.realpath(path))):
        raise InputError(f"--report writes a web page, so {path} is the wrong name for it. End it in .html.")
    check_writable(path)
    return Report(task, path, {"Data": ", ".join(map(str, data))}, lambda files: check_outputs(files, [path]))


def _finish(summary: dict[str, Any], as_json: bool, page: "Report | None") -> None:
    """The page comes first, as a reader such as `head` may close the pipe."""
    if page:
        page.save()
        _say(f"Saved {page.path}. Open it in a browser.")
    write = json.dumps if as_json else _workstation.trainer_module(summary["task"], "accuracy").format_summary
    print(write(summary))


def train(**options: Any) -> None:
    folder = _workstation.train(**options)
    _say(f"Saved {folder}. Next: kinegrove export {shlex.quote(str(folder))} -o model.kgb")


def _tasks_in(bundle: Path) -> set[str]:
    try:
        return set(read_container(bundle, BUNDLE)["tasks"] if bundle.is_file() else ())
    except InputError:
        return set()


def export(runs: list[Path], output: Path, onnx: Path | None) -> None:
    check_outputs([], [], bundle=output)
    earlier = _tasks_in(output)
    _workstation.export_bundle(runs, output, onnx=onnx)
    graphs = f", and its ONNX graphs in {onnx}" if onnx else ""
    _say(f"Saved {output}, {output.stat().st_size / 1024:.0f} KB{graphs}.")
    if lost := earlier - _tasks_in(output):
        _say(f"It no longer holds {', '.join(sorted(lost))}. For several tasks, export their run folders together.")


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
    report: Path | None,
) -> None:
    from trainer.action import commands
    from trainer.options import Training
    from trainer.workers import start_workers

    page = _start_report(report, task, data, config)
    options = Training(preset, config, negatives, gaps, seed=_workstation.check_seed(seed))
    with start_workers(jobs, scheduler) as workers:
        summary = commands.crossval(data, folds, options, workers, page)
    _finish(summary, as_json, page)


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
    min_duration: float | None,
    report: Path | None,
) -> None:
    from export.bundle import load_model
    from trainer.options import Scoring, refuse_unused
    from trainer.suited_task import suited_task
    from trainer.workers import start_workers

    bundle = load_model(model)
    task = task or suited_task(bundle.models, data, _say)
    chosen, commands = bundle.model(task), _workstation.trainer_module(task, "commands")
    options = Scoring(gaps, images, boxes, *checked_options(min_height, threshold), checked_duration(min_duration))
    refuse_unused(task, options, commands)
    if page := _start_report(report, task, [data], model, boxes):
        page.facts, page.provenance = {"Model": str(model), **page.facts}, bundle.provenance
    with start_workers(None) as workers:
        summary = commands.evaluate(chosen, data, options, workers, page)
    _finish(summary, as_json, page)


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
    export([output / "run"], model, None)
    _say("4/4 Running on a figure that the model has not seen")
    results, log = output / "results.jsonl", output / "fps.jsonl"
    run_with(RunOptions(str(show), model, output=results, log=log, save_video=annotated))
    speed = json.loads(log.read_text(encoding="utf-8").splitlines()[-1])["compute_fps"]
    _say(f"Recognition ran at {speed:,.0f} frames a second. Watch {annotated}.")
    _say("results.jsonl and fps.jsonl lie beside it. Drawn figures are easy: they say nothing of real accuracy.")
