"""The command `review`."""

import os
from argparse import ArgumentParser
from importlib.util import find_spec
from pathlib import Path

from kinegrove._cli.shared import add_flags, say
from kinegrove._install import STARTER, model_path
from kinegrove.edge.errors import InputError
from kinegrove.firmware_runner.messages import pip_command

PORT = 8765


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "paths",
        type=Path,
        nargs="+",
        metavar="CLIPS_OR_VIDEOS",
        help="videos, or a folder from `run --clips` or `autolabel`",
    )
    add("--model", metavar="MODEL.kgb", help="the model whose events are shown, and which is trained again")
    add("--port", type=int, default=PORT, help=f"on this computer only; 0 takes a free one (default: {PORT})")
    add("--data", type=Path, nargs="+", default=[], help="the model's data, if it has moved or was trained elsewhere")
    add("--negatives", type=Path, metavar="DIR", help="with --data, as it was given to `train`")
    add_flags(parser, "gaps", "fps")


def main(
    paths: list[Path],
    model: str | None,
    port: int,
    data: list[Path],
    negatives: Path | None,
    gaps: bool,
    fps: float | None,
) -> None:
    if not find_spec("flask"):
        raise InputError(f"review needs the extra `review`. Run: {pip_command('flask')}")
    if not 0 <= port <= 65535:
        raise InputError(f"--port is {port}. Give 0 to 65535.")
    from kinegrove.trainer.review.server import open_server
    from kinegrove.trainer.tasks.action.origin import Origin

    old = None if model is None else model_path(model)
    output = old if old and old.is_file() and old != STARTER else None
    server = open_server(paths, old, Origin(tuple(data), negatives, gaps, fps), output, port)
    say(f"Open http://127.0.0.1:{server.port}/ in a browser. Each decision is saved at once; Ctrl-C stops.")
    server.serve_forever()
    os._exit(0)  # Threads may be deep in a kernel or a codec, where an orderly exit would wait or crash.
