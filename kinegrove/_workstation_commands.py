"""The commands that need the trainer: train, crossval, eval, export, pack and demo."""

import json
import shlex
import sys
from pathlib import Path
from typing import Any

from kinegrove import __version__, _workstation
from kinegrove._outputs import check_outputs


def _say(message: str) -> None:
    print(message, file=sys.stderr)


def _print_summary(summary: dict[str, Any], as_json: bool) -> None:
    from trainer.action.accuracy import format_summary

    print(json.dumps(summary) if as_json else format_summary(summary))


def train(**options: Any) -> None:
    folder = _workstation.train(**options)
    _say(f"Saved {folder}. Next: kinegrove export {shlex.quote(str(folder))} -o model.kgb")


def export(runs: list[Path], output: Path) -> None:
    check_outputs([], [output])
    _workstation.export_bundle(runs, output)
    _say(f"Saved {output}, {output.stat().st_size / 1024:.0f} KB.")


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
    as_json: bool,
) -> None:
    from trainer.action import commands
    from trainer.action.dataset import load_clips
    from trainer.action.recipe import load_recipe
    from trainer.workers import start_workers

    recipe, clips = load_recipe(preset, config), load_clips(data, negatives, gaps)
    with start_workers(jobs) as workers:
        summary = commands.crossval(clips, folds, recipe, _workstation.check_seed(seed), workers)
    _print_summary(summary, as_json)


def evaluate(model: Path, data: Path, task: str | None, gaps: bool, as_json: bool) -> None:
    from export.bundle import load_model
    from trainer.action import commands
    from trainer.action.dataset import load_clips
    from trainer.workers import start_workers

    bundle = load_model(model)
    chosen, clips = bundle.model(task or next(iter(bundle.models))), load_clips([data], gaps=gaps)
    with start_workers(None) as workers:
        summary = commands.evaluate(chosen, clips, workers)
    _print_summary(summary, as_json)


def demo(output: Path) -> None:
    from export.container import check_writable
    from kinegrove._device_commands import run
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
    run(str(show), model, None, output / "results.jsonl", output / "fps.jsonl", annotated)
    speed = json.loads((output / "fps.jsonl").read_text(encoding="utf-8").splitlines()[-1])["compute_fps"]
    _say(f"Recognition ran at {speed:,.0f} frames a second. Watch {annotated}.")
    _say("results.jsonl and fps.jsonl lie beside it. Drawn figures are easy: they say nothing of real accuracy.")
