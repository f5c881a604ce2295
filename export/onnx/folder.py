"""The folder of graphs. It may hold the user's own files too."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import onnx
from google.protobuf.message import DecodeError

from kinegrove.edge.bundle.models import Bundle
from kinegrove.edge.tasks import TASKS
from kinegrove.export.container import replace_file
from kinegrove.export.onnx.graph import PRODUCER, Graph
from kinegrove.firmware_runner.files.outputs import Kind, check_outputs


def graph_files(content: dict[str, Any]) -> dict[str, bytes]:
    """Each graph of a bundle's content, by file name."""
    files: dict[str, bytes] = {}
    for name, model in Bundle.check(content, "The bundle").models.items():
        graphs: Iterator[Graph] = resolve_name(f"{__package__}.{TASKS[name].graphs}")(model)
        files |= {f"{graph.name}.onnx": graph.to_bytes() for graph in graphs}
    return files


def _graph(path: Path) -> str | None:
    """The kind of output. A graph that was renamed since its export is the user's."""
    if path.is_file() and path.stat().st_size <= onnx.checker.MAXIMUM_PROTOBUF:
        with suppress(DecodeError, OSError):
            model = onnx.load_model_from_string(path.read_bytes())
            if (model.producer_name, model.graph.name) == (PRODUCER, path.stem):
                return None
    return "is not a graph from `export`"


@contextmanager
def replacing_graphs(content: dict[str, Any], folder: Path, bundle: tuple[Path, Kind]) -> Iterator[None]:
    """Write the graphs aside, let the caller write `bundle`, then put them in place of an earlier export's.

    So a refusal or a full disk leaves the earlier bundle and graphs whole, and in agreement.
    """
    files, target = graph_files(content), folder.resolve()
    check_outputs([bundle, *((folder / name, _graph) for name in files)])
    earlier = {path.name for task in TASKS for path in target.glob(f"{task}-*.onnx") if not _graph(path)}
    target.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(".partial", ".kinegrove-", target) as aside:
        for name, graph in files.items():
            replace_file(Path(aside, name), graph)
        yield
        for name in earlier - files.keys():
            (target / name).unlink()
        for name in files:
            Path(aside, name).replace(target / name)
