"""Run folders to bundles, and bundles to files."""

from pathlib import Path
from typing import Any

from kinegrove.edge.bundle.container import BUNDLE, damaged, read_container, signature, unpack_container
from kinegrove.edge.bundle.models import Bundle
from kinegrove.edge.errors import InputError
from kinegrove.edge.tasks import TASKS
from kinegrove.export.container import holding_only, pack_container, replace_file
from kinegrove.export.quantise import quantise_task
from kinegrove.export.run_folder import FILE, load_run
from kinegrove.firmware_runner.files.outputs import check_outputs, ends


def quantised(checkpoint: dict[str, Any], name: str) -> dict[str, Any]:
    """A checkpoint's content as a bundle holds it, checked as a device will check it."""
    try:
        tasks = {task: quantise_task(task, section) for task, section in checkpoint["tasks"].items()}
    except InputError as error:
        raise damaged(name, error) from None
    content = {"provenance": checkpoint["provenance"], "tasks": tasks}
    Bundle.check(content, name)
    return content


def as_shipped(checkpoint: dict[str, Any], name: str) -> Bundle:
    """What a device would load, through the very bytes of the file."""
    packed = pack_container(quantised(checkpoint, name), BUNDLE)
    return Bundle.check(unpack_container(packed, BUNDLE, name), name)


def is_model(path: Path) -> bool:
    """Whether this is a run folder or starts as a bundle does."""
    try:
        return ends(path)[0].startswith(signature(BUNDLE)) if path.is_file() else (path / FILE).exists()
    except OSError:
        return False


def tasks_in(bundle: Path) -> set[str]:
    """Empty if it is missing, or cannot be read as a bundle."""
    try:
        return set(read_container(bundle, BUNDLE)["tasks"] if bundle.is_file() else ())
    except (InputError, OSError):
        return set()


def load_model(path: Path) -> Bundle:
    """A bundle, or the one that a run folder would give."""
    return as_shipped(load_run(path), str(path)) if path.is_dir() else Bundle.load(path)


def read_model(path: Path) -> dict[str, Any]:
    """The checked content of a bundle, or of the one that a run folder would give."""
    if path.is_dir() or not (path.exists() or path.suffix):
        return quantised(load_run(path), str(path))
    content = read_container(path, BUNDLE)
    Bundle.check(content, str(path))
    return content


def save_bundle(content: dict[str, Any], output: Path, onnx: Path | None = None) -> None:
    packed, bundle = pack_container(content, BUNDLE), (output, holding_only(BUNDLE, TASKS))
    check_outputs([bundle])
    if onnx is None:
        replace_file(output, packed)
        return
    from kinegrove.export.onnx.folder import replacing_graphs

    with replacing_graphs(content, onnx, bundle):
        replace_file(output, packed)
