"""The command `inspect`."""

import json
from argparse import ArgumentParser
from collections.abc import Iterator
from typing import Any

import msgpack

from kinegrove._cli.run_options import size
from kinegrove._cli.shared import add_flags
from kinegrove._install import STARTER, PathLike, model_path
from kinegrove._runtime import load_bundle
from kinegrove.edge.pipeline import Pipeline


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("model", nargs="?", default=STARTER, metavar="MODEL.kgb", help="default: the starter bundle")
    add("--size", type=size, default=(640, 480), metavar="WxH", help="the frame size for working_bytes (640x480)")
    add_flags(parser, "json")


def _outline(record: dict[str, Any], indent: str = "") -> Iterator[str]:
    for key, value in record.items():
        if isinstance(value, dict) and len(indent) < 8 and any(isinstance(each, dict) for each in value.values()):
            yield f"{indent}{key}:"
            yield from _outline(value, indent + "  ")
        elif key != "confusion":
            yield f"{indent}{key}: {json.dumps(value, ensure_ascii=False)}"


def main(model: PathLike, size: tuple[int, int], as_json: bool) -> None:
    path = model_path(model)
    bundle = load_bundle(path)
    record = {
        "path": str(path),
        "bytes": path.stat().st_size,
        "format_version": msgpack.unpackb(path.read_bytes())["version"],
        "frame_size": list(size),
        "tasks": {
            task: {**each.describe(), "working_bytes": Pipeline(bundle, task).working_bytes((size[1], size[0], 3))}
            for task, each in bundle.models.items()
        },
        "provenance": bundle.provenance,
    }
    print(json.dumps(record) if as_json else "\n".join(_outline(record)))
