"""A run folder holds one checkpoint: the content of a bundle, before quantisation."""

from pathlib import Path
from typing import Any

from edge.container import CHECKPOINT, read_container
from edge.errors import InputError
from export.container import check_writable, pack_container, replace_file

FILE = "checkpoint.msgpack"


def check_run_writable(folder: Path) -> None:
    check_writable(folder / FILE)


def save_run(folder: Path, content: dict[str, Any]) -> None:
    replace_file(folder / FILE, pack_container(content, CHECKPOINT))


def load_run(folder: Path) -> dict[str, Any]:
    if not (folder / FILE).exists():
        inside = min(folder.glob(f"*/{FILE}"), default=None)
        fix = f"Did you mean {inside.parent}?" if inside else "`kinegrove train -o` makes one."
        raise InputError(f"{folder} is not a run folder: it has no {FILE}. {fix}")
    return read_container(folder / FILE, CHECKPOINT)
