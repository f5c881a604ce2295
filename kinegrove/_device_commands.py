"""The commands that look at a bundle: bench and inspect."""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from edge.container import VERSION
from edge.errors import InputError
from edge.pipeline import Pipeline
from firmware_runner import loop
from firmware_runner.bench import looped, star_jumps
from firmware_runner.fps_log import FpsLog, readable
from firmware_runner.messages import say
from firmware_runner.video import read_frames
from kinegrove._runtime import load_bundle


def bench(
    source: str | None, model: Path, tasks: list[str] | None, min_height: float | None, fps: float | None, as_json: bool
) -> None:
    log = FpsLog(silent=True)
    pipeline = Pipeline(load_bundle(model), tasks, log.timer.lap, min_height).bind()
    if min_height is not None and not pipeline.detects:
        raise InputError("--min-height is for detection. Add --tasks detector or pose, or drop it.")
    if source is None and fps:
        raise InputError("--fps is the rate of a SOURCE. Give one, or drop it.")
    if source is None and "pose" in pipeline.tasks:
        say("the drawn figure is no person, so this times only the search for people. Give a SOURCE with some.")
    if source is None:
        frames = looped(star_jumps().copy)
    else:
        play = partial(read_frames, source, grey=not pipeline.uses_colour, fps=fps)
        frames = looped(play) if Path(source).is_file() else play()  # A pipe can be read only once.
    record = loop.run(frames, pipeline, [], log)
    print(json.dumps(record) if as_json else readable(record).replace(" | ", "\n"))


def _outline(record: dict[str, Any], indent: str = "") -> Iterator[str]:
    for key, value in record.items():
        if isinstance(value, dict) and len(indent) < 8 and any(isinstance(each, dict) for each in value.values()):
            yield f"{indent}{key}:"
            yield from _outline(value, indent + "  ")
        elif key != "confusion":
            yield f"{indent}{key}: {json.dumps(value, ensure_ascii=False)}"


def inspect(model: Path, size: tuple[int, int], as_json: bool) -> None:
    bundle = load_bundle(model)
    record = {
        "path": str(model),
        "bytes": model.stat().st_size,
        "format_version": VERSION,
        "frame_size": list(size),
        "tasks": {
            task: {**each.describe(), "working_bytes": Pipeline(bundle, task).working_bytes((size[1], size[0], 3))}
            for task, each in bundle.models.items()
        },
        "provenance": bundle.provenance,
    }
    print(json.dumps(record) if as_json else "\n".join(_outline(record)))
