"""The folder of graphs. It may hold the user's own files too."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import onnx
from google.protobuf.message import DecodeError

from edge.bundle import MODELS, Bundle
from edge.outputs import Kind, check_outputs
from export.container import replace_file
from export.onnx.action import action_graphs
from export.onnx.detect import detector_graphs
from export.onnx.graph import PRODUCER
from export.onnx.pose import pose_graphs
from export.onnx.stills import image_graphs, segment_graphs


def graph_files(content: dict[str, Any]) -> dict[str, bytes]:
    """Each graph of a bundle's content, by file name."""
    tasks = content["tasks"]
    builders: dict[str, Any] = {
        "action": action_graphs,
        "pose": pose_graphs,
        "detector": detector_graphs,
        "image": lambda model: image_graphs(model, tasks["image"]["head"]),
        "segment": lambda model: segment_graphs(model, tasks["segment"]["prior"]),
    }
    models = Bundle.check(content, "The bundle").models
    return {f"{graph.name}.onnx": graph.to_bytes() for task in models for graph in builders[task](models[task])}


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
    earlier = {path.name for task in MODELS for path in target.glob(f"{task}-*.onnx") if not _graph(path)}
    target.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(".partial", ".kinegrove-", target) as aside:
        for name, graph in files.items():
            replace_file(Path(aside, name), graph)
        yield
        for name in earlier - files.keys():
            (target / name).unlink()
        for name in files:
            Path(aside, name).replace(target / name)
