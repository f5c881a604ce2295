"""A run folder holds one checkpoint: the content of a bundle, before quantisation."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

from kinegrove.edge.bundle.container import CHECKPOINT, read_container
from kinegrove.edge.errors import InputError
from kinegrove.export.container import holding_only, pack_container, replace_file
from kinegrove.firmware_runner.files.outputs import check_outputs

FILE = "checkpoint.msgpack"


def check_run_folder(folder: Path, tasks: Collection[str]) -> None:
    check_outputs([(folder / FILE, holding_only(CHECKPOINT, tasks))])


def save_run(folder: Path, content: dict[str, Any]) -> None:
    check_run_folder(folder, content["tasks"])  # Again, as another training may have ended meanwhile.
    replace_file(folder / FILE, pack_container(content, CHECKPOINT))


def load_run(folder: Path) -> dict[str, Any]:
    if not (folder / FILE).exists():
        inside = min(folder.glob(f"*/{FILE}"), default=None)
        fix = f"Did you mean {inside.parent}?" if inside else "`kinegrove train -o` makes one."
        raise InputError(f"{folder} is not a run folder: it has no {FILE}. {fix}")
    return read_container(folder / FILE, CHECKPOINT)
