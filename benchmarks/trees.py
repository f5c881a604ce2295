"""Times our tree kernel beside onnxruntime, on the same forests and samples, on one thread.

Our kernel computes each feature as it walks. The exported graph does that too, from windows that are cut out for it.
The bare node is handed finished features.
"""

import argparse
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
import onnxruntime
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from benchmarks.timing import time_rounds, use_one_core
from kinegrove import read_frames
from kinegrove._install import STARTER
from kinegrove.edge.action.model import ActionModel
from kinegrove.edge.action.snippets import Snippets, Window
from kinegrove.edge.bundle.container import BUNDLE, read_container
from kinegrove.edge.bundle.models import Bundle
from kinegrove.edge.detect.detector import MAX_PROPOSALS
from kinegrove.edge.detect.model import Component
from kinegrove.edge.imaging.channels import UNIT, ChannelReader
from kinegrove.edge.imaging.pyramid import Pyramid
from kinegrove.edge.models.trees import Forest, walk, walk_ring
from kinegrove.edge.stills.planes import MARGIN, PLANES, STRIDE, Planes
from kinegrove.edge.tasks import ACTION, DETECTOR, TASKS
from kinegrove.export.onnx.folder import graph_files
from kinegrove.export.onnx.stills import WINDOW

FRAMES = 48
REPEATS = 4  # Calls in a row, so that no contestant is timed only on the caches that another has emptied.


class Batch(NamedTuple):
    """The graph's input. Where the runtime cuts out no windows, `in_place` walks the same samples as it does."""

    samples: NDArray[np.uint8]
    in_place: Callable[..., None] | None = None


class Case(NamedTuple):
    graph: str
    forest: Forest
    taps: NDArray[np.int32]  # For one flat sample.
    values: NDArray[np.int8] | None  # Of the leaves, if the node sums them.
    batches: list[Batch]


def probe_taps(probes: NDArray[np.int8], offsets: NDArray[np.intp]) -> NDArray[np.int32]:
    return np.stack([offsets, probes[..., -1]], axis=-1).reshape(-1, 4).astype(np.int32)


def action_case(model: ActionModel, clip: Path) -> Case:
    """The cuboids of each actor's interest points, frame by frame."""
    settings, side, batches = model.settings, 2 * model.settings.reach + 1, []
    shape = settings.history + 4, 3 if settings.motion_planes else 1, side, side
    dt, plane, dy, dx = np.indices(shape)
    voxels = np.stack([plane, dx - settings.reach, dy - settings.reach, dt - settings.history], axis=-1)

    class Sampler(Window):
        def encode(self) -> None:
            if (stream := self.points).count:
                ring, places, cuboid = (
                    stream.voxels.copy(),
                    stream.places[: stream.count].copy(),
                    stream.offsets(voxels),
                )
                in_place = partial(walk_ring.bind(), *model.textons.steps(stream), ring, places, len(places))
                batches.append(Batch(np.array([ring[place + cuboid] for place in places]), in_place))

    snippets = Snippets(settings, partial(Sampler, settings, model.textons, True))
    for frame in islice(read_frames(clip, grey=True), FRAMES):
        list(snippets.push(frame.image, frame.time))
    plane, dx, dy, dt, _ = np.moveaxis(model.textons.probes.astype(int), -1, 0)
    offsets = np.ravel_multi_index((dt + settings.history, plane, dy + settings.reach, dx + settings.reach), shape)
    return Case("action-textons", model.textons.forest, probe_taps(model.textons.probes, offsets), None, batches)


def pyramids(clip: Path) -> Iterator[Pyramid]:
    return (Pyramid(frame.image.shape).load(frame.image) for frame in islice(read_frames(clip), 0, FRAMES, 3))


def rescorer_case(component: Component, clip: Path) -> Case:
    """The patches of as many boxes as a frame can have, placed at random."""
    rng, read, batches = np.random.default_rng(0), ChannelReader(component.patch), []
    for pyramid in pyramids(clip):
        size = UNIT * np.array(pyramid.size[::-1])
        corners = rng.random((MAX_PROPOSALS, 2)) * size / 2
        boxes = np.hstack([corners, corners + size / (4, 2)]).astype(np.int32)
        batches.append(Batch(read(pyramid, boxes).reshape(-1, *component.patch.shape).copy()))
    rescorer = component.rescorer
    return Case("detector-finder0-judge", rescorer.forest, rescorer.taps(), rescorer.values, batches)


def stills_case(task: str, model: Any, clip: Path) -> Case:
    """The windows of each frame's places."""
    batches = []
    for pyramid in pyramids(clip):
        planes = Planes(pyramid.size).load(pyramid)
        cells = planes.data.reshape(PLANES, STRIDE * planes.shape[0] + 2 * MARGIN, -1)
        steps = model.textons.forest.steps(planes.taps(model.textons.probes))
        in_place = partial(walk.bind(), steps[0], steps[1], planes.data.ravel(), planes.places, len(planes.places))
        batches.append(Batch(sliding_window_view(cells, WINDOW)[0, ::STRIDE, ::STRIDE].reshape(-1, *WINDOW), in_place))
    plane, dx, dy, _ = np.moveaxis(model.textons.probes.astype(int), -1, 0)
    taps = probe_taps(model.textons.probes, np.ravel_multi_index((plane, dy + MARGIN, dx + MARGIN), WINDOW))
    return Case(f"{task}-textons", model.textons.forest, taps, None, batches)


def sessions(packed: bytes) -> list[Any]:
    """The whole graph, the part before its `TreeEnsemble`, and that node alone."""
    whole = onnx.shape_inference.infer_shapes(onnx.load_model_from_string(packed))
    node = next(each for each in whole.graph.node if each.op_type == "TreeEnsemble")
    cut = onnx.utils.Extractor(whole).extract_model
    parts = whole, cut([whole.graph.input[0].name], list(node.input)), cut(list(node.input), list(node.output))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    return [onnxruntime.InferenceSession(each.SerializeToString(), options) for each in parts]


def compare(packed: bytes, case: Case, batches: list[Batch]) -> None:
    (whole, before, node), steps = sessions(packed), case.forest.steps(case.taps)
    first, *others = (each.name for each in whole.get_inputs())
    inputs = []
    for samples, in_place in batches:
        count, calls = len(samples), dict[str, Callable[[], object]]()
        features = {node.get_inputs()[0].name: before.run(None, {first: samples})[0]}
        places, theirs = np.arange(count, dtype=np.int32) * samples[0].size, node.run(None, features)[0].T
        for name, kernel in {
            "in place": in_place,
            "walk": partial(walk.bind(), *steps, samples.ravel(), places, count),
        }.items():
            if kernel:
                kernel(leaves := np.zeros((case.forest.trees, count), np.int32))
                if not np.array_equal(theirs, leaves if case.values is None else [case.values[leaves].sum(axis=0)]):
                    raise SystemExit(f"onnxruntime and our kernel disagree on {case.graph}.")
                calls[name] = partial(kernel, leaves)
        calls["node"] = partial(node.run, None, features)
        calls["graph"] = partial(whole.run, None, {first: samples, **dict.fromkeys(others, np.zeros(count, np.int32))})
        inputs.append(calls)
    times = time_rounds({name: partial(repeat, name) for name in inputs[0]}, inputs)
    print(f"{case.graph}, {case.forest.trees} trees, {np.mean([len(each.samples) for each in batches]):.0f} samples")
    for name, seconds in times.items():
        ratios = f"node {times['node'] / seconds:.1f}x, graph {times['graph'] / seconds:.1f}x"
        print(f"  {name}: {1000 * seconds / REPEATS:.3f} ms", "" if name in ("node", "graph") else f"({ratios})")


def repeat(name: str, calls: dict[str, Callable[[], object]]) -> None:
    for _ in range(REPEATS):
        calls[name]()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clip", type=Path, help="a video in which someone moves")
    parser.add_argument("--model", type=Path, default=STARTER, help="a bundle; the starter by default")
    options = parser.parse_args()
    use_one_core()
    files, bundle = graph_files(read_container(options.model, BUNDLE)), Bundle.load(options.model)
    held = bundle.models.keys()
    cases = [action_case(bundle.model(ACTION), options.clip)] if ACTION.name in held else []
    cases += [rescorer_case(bundle.model(DETECTOR).components[0], options.clip)] if DETECTOR.name in held else []
    cases += [
        stills_case(task, bundle.model(TASKS[task]), options.clip) for task in ("image", "segment") if task in held
    ]
    print(f"onnxruntime {onnxruntime.__version__}")
    for case in cases:
        packed = files[f"{case.graph}.onnx"]
        compare(packed, case, case.batches)
        if case.values is not None:
            compare(packed, case, [Batch(np.concatenate([each.samples for each in case.batches]))])


if __name__ == "__main__":
    main()
