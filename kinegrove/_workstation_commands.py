"""The commands that need the trainer: train, crossval, eval, export, pack and demo."""

import json
import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from edge.container import BUNDLE, read_container
from edge.errors import InputError
from edge.outputs import check_outputs, is_stream
from edge.pipeline import checked_duration, checked_options
from kinegrove import __version__, _workstation
from kinegrove._output_names import check_name

if TYPE_CHECKING:
    from trainer.report.page import Report


def _say(message: str) -> None:
    print(message, file=sys.stderr)


def _start_report(path: Path | None, task: str, data: list[Path]) -> "Report | None":
    """Refuses a `path` that could not be saved, or that would harm a file."""
    from trainer.report.page import Report, report_page

    if path is None:
        return None
    check_outputs([(path, report_page)])
    if path.suffix.lower() not in (".html", ".htm") and not is_stream(path):
        raise InputError(f"--report writes a web page, so {path} is the wrong name for it. End it in .html.")
    return Report(task, path, {"Data": ", ".join(map(str, data))})


def _finish(summary: dict[str, Any], as_json: bool, page: "Report | None") -> None:
    """The page comes first, as a reader such as `head` may close the pipe."""
    from trainer.training_overlap import format_apart

    if page:
        page.save()
        _say(f"Saved {page.path}. Open it in a browser.")
    table = _workstation.trainer_module(summary["task"], "accuracy").format_summary
    print(json.dumps(summary) if as_json else format_apart(summary, table) if "held_out" in summary else table(summary))


def train(**options: Any) -> None:
    folder = _workstation.train(**options)
    _say(f"Saved {folder}. Next: kinegrove export {shlex.quote(str(folder))} -o model.kgb")


def _tasks_in(bundle: Path) -> set[str]:
    try:
        return set(read_container(bundle, BUNDLE)["tasks"] if bundle.is_file() else ())
    except InputError:
        return set()


def export(runs: list[Path], output: Path, onnx: Path | None) -> None:
    check_name(output, ".kgb", hint=", and use --onnx DIR for graphs")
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
    fps: float | None,
    seed: int,
    jobs: int | None,
    scheduler: str | None,
    as_json: bool,
    report: Path | None,
) -> None:
    from trainer.action import commands
    from trainer.options import Training
    from trainer.split_folders import training_split
    from trainer.workers import start_workers

    page = _start_report(report, task, data)
    options = Training(preset, config, negatives, gaps, seed=_workstation.check_seed(seed), fps=fps)
    with start_workers(jobs, scheduler) as workers:
        summary = commands.crossval([training_split(each, workers.say) for each in data], folds, options, workers, page)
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
    fps: float | None,
    report: Path | None,
) -> None:
    from export.bundle import load_model
    from trainer.options import Scoring, refuse_unused
    from trainer.split_folders import scoring_split
    from trainer.suited_task import suited_task
    from trainer.workers import start_workers

    bundle, data = load_model(model), scoring_split(data, _say)
    task = task or suited_task(bundle.models, data, _say)
    chosen, commands = bundle.model(task), _workstation.trainer_module(task, "commands")
    options = Scoring(gaps, images, boxes, *checked_options(min_height, threshold), checked_duration(min_duration), fps)
    refuse_unused(task, options, commands)
    if page := _start_report(report, task, [data]):
        page.facts, page.provenance = {"Model": str(model), **page.facts}, bundle.provenance
    with start_workers(None) as workers:
        summary = commands.evaluate(chosen, data, options, workers, page)
    _finish(summary, as_json, page)


def demo(output: Path) -> None:
    from kinegrove import _demo

    _demo.demo(output)
