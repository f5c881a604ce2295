"""The graphs of the action task."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinegrove.edge.action.bands import BANDS, SCALE, band_bins
from kinegrove.edge.action.familiarity import TINY, WEIGHT, Familiarity, Novelty
from kinegrove.edge.action.fusion import FLOOR
from kinegrove.edge.action.hsrm import pair_bins
from kinegrove.edge.action.model import ActionModel
from kinegrove.edge.action.motion import AT_REST
from kinegrove.edge.action.vfast import RADIUS
from kinegrove.edge.models.trees import Forest
from kinegrove.export.onnx.graph import Graph
from kinegrove.export.onnx.kmeans import kmeans_leaves
from kinegrove.export.onnx.linear import linear
from kinegrove.export.onnx.trees import bag, differences, leaf_numbers, leaf_trees, summed_rows


def _textons(graph: Graph, model: ActionModel) -> Graph:
    settings, forest, probes = model.settings, model.textons.forest, model.textons.probes.astype(int)
    side = 2 * settings.reach + 1
    shape = settings.history + RADIUS + 1, len(AT_REST) if settings.motion_planes else 1, side, side
    voxels = graph.input("voxels", np.uint8, shape, "The cuboid round each interest point: frame, plane, row, column.")
    plane, dx, dy, dt, weights = np.moveaxis(probes, -1, 0)
    places = np.ravel_multi_index((dt + settings.history, plane, dy + settings.reach, dx + settings.reach), shape)
    leaves = leaf_numbers(graph, differences(graph, voxels, places, weights), forest)
    graph.output("leaves", leaves, np.int64, (forest.trees,), "The leaf reached in each tree, numbered through all.")
    first = graph.op("Gather", leaves, np.arange(settings.pair_trees, dtype=np.int64), axis=1)
    codewords = graph.op("Gather", model.textons.codes(settings.pair_depth), first)
    graph.output("codewords", codewords, np.uint8, (settings.pair_trees,), "The codeword in each tree that HSRM uses.")
    return graph


def _paths(forest: Forest) -> NDArray[np.int32]:
    """(leaves, depth): the BOST bins on the way to each leaf, padded with the number of bins."""
    children = forest.children().ravel()
    entered = np.full(len(forest.nodes) + forest.leaves, len(children), np.int32)
    entered[children] = np.arange(len(children))
    steps = [entered[len(forest.nodes) :]]
    above = np.append(entered[: len(forest.nodes)].repeat(2), len(children))
    while (above[steps[-1]] < len(children)).any():
        steps.append(above[steps[-1]])
    return np.column_stack(steps).astype(np.int32)


def _bands(graph: Graph, leaves: str, model: ActionModel) -> str:
    settings, forest, words = model.settings, model.textons.forest, 1 << model.settings.band_depth
    bands = graph.input("bands", np.uint8, (), "Where each point lies on its actor: 0 high, 1 in the middle, 2 low.")
    upper = (leaf_trees(forest) * BANDS * words + model.textons.codes(settings.band_depth)).astype(np.int32)
    down = graph.op("Mul", graph.cast(graph.reshape(bands, 0, 1), np.int32), np.int32(words))
    cells = graph.op("Add", graph.op("Gather", upper, leaves), down)
    return graph.op("Min", bag(graph, cells, band_bins(settings, forest.trees), settings.prior_points, SCALE), 255.0)


def _bag(graph: Graph, model: ActionModel) -> Graph:
    settings, forest = model.settings, model.textons.forest
    leaves = graph.input("leaves", np.int64, (forest.trees,), "Those of all the points of one snippet.")
    bost = bag(graph, graph.op("Gather", _paths(forest), leaves), 2 * len(forest.nodes), settings.prior_points)
    if settings.band_depth:
        bost = graph.op("Concat", bost, _bands(graph, leaves, model), axis=1)
    graph.output("bost", bost, np.uint8, (model.textons.bins(settings),), "The snippet's bag of textons.", rows=1)
    return graph


def _head(graph: Graph, bins: str, head: Mapping[str, Any], words: int) -> tuple[str, str | None]:
    """Probabilities, and the logits of a head that has them."""
    if head["kind"] == "linear":
        logits = linear(graph, bins, head)
        return graph.op("Softmax", logits), logits
    if head["kind"] == "forest":
        leaves = leaf_numbers(graph, graph.cast(bins), Forest(head["nodes"], head["roots"]))
    else:
        leaves = kmeans_leaves(graph, bins, head, words)
    sums = summed_rows(graph, leaves, head["posteriors"])
    sums = graph.op("Where", graph.op("Equal", graph.sum(sums, 1, keep=True), 0.0), 1.0, sums)
    return graph.op("Div", sums, graph.sum(sums, 1, keep=True)), None


def _columns(graph: Graph, rows: str, start: int, stop: int) -> str:
    return graph.op("Slice", rows, *np.array([[start], [stop], [1]], np.int64))


def _shares(graph: Graph, scores: str, model: ActionModel) -> str:
    """As `class_shares`."""
    classes = len(model.classes)
    if not model.clutter:
        return scores
    doubt = graph.op("Div", _columns(graph, scores, classes, model.outputs), float(classes))
    return graph.op("Add", _columns(graph, scores, 0, classes), doubt)


def _ridge_outputs(graph: Graph, logs: str, sharpening: float, outputs: int) -> str:
    """From the logarithms of BOST's probabilities."""
    scaled = graph.op("Div", graph.op("Max", logs, math.log(TINY)), sharpening)
    spare = graph.op("Div", graph.op("Sub", 1.0, graph.sum(scaled, 1, keep=True)), float(outputs))
    return graph.op("Add", scaled, spare)


def _misses(graph: Graph, ridge: str, novelty: Novelty, outputs: int) -> str:
    """1 - familiarity, (N, classes)."""
    misses = graph.op("Sub", graph.reshape(ridge, 0, 1, outputs), np.eye(len(novelty.limits), outputs))
    return graph.op("Div", graph.op("Sqrt", graph.sum(graph.op("Mul", misses, misses), 2)), novelty.limits)


def _strangeness(graph: Graph, ridge: str, bost: str, familiarity: Familiarity, bins: int) -> str:
    """1 - familiarity, (N, classes)."""
    classes, bands = familiarity.means.shape
    seen = graph.cast(_columns(graph, bost, bins - bands, bins))
    away = graph.op("Sub", seen, graph.cast(familiarity.means[:, None]))  # Class, snippet, bin.
    along = graph.op("MatMul", away, graph.cast(familiarity.axes.swapaxes(1, 2)))
    along = graph.op("Mul", along, familiarity.scales[:, None])
    left = graph.op("Sub", *(graph.sum(graph.op("Mul", each, each), 2) for each in (away, along)))
    distances = graph.op("Sqrt", graph.op("Floor", graph.op("Max", graph.op("Transpose", left), 1.0)))
    far = graph.op("Mul", graph.op("Log", graph.op("Div", distances, familiarity.typical)), WEIGHT)
    return graph.op("Add", graph.op("Max", graph.op("Sub", 1.0, _columns(graph, ridge, 0, classes)), 0.0), far)


def _novelty(graph: Graph, logs: str, bost: str, familiarity: Familiarity | Novelty, model: ActionModel) -> str:
    """1 + each class's threshold - familiarity."""
    ridge = _ridge_outputs(graph, logs, familiarity.sharpening, model.outputs)
    if isinstance(familiarity, Novelty):
        lacking = _misses(graph, ridge, familiarity, model.outputs)
    else:
        lacking = _strangeness(graph, ridge, bost, familiarity, model.textons.bins(model.settings))
    return graph.op("Add", lacking, [model.rule.thresholds.get(name, 0.0) for name in model.classes])


def _heads(graph: Graph, model: ActionModel) -> Graph:
    words, shape = 1 << model.settings.pair_depth, (len(model.classes),)
    bins = model.textons.bins(model.settings), len(pair_bins(model.settings, model.hsrm_kind == "linear"))
    bag_bins = graph.input("bost", np.uint8, bins[:1], "Each snippet's bag of semantic textons.")
    relations = graph.input("hsrm", np.uint8, bins[1:], "Each snippet's histograms of pairs of codewords.")
    bost, logits = _head(graph, bag_bins, model.bost.content, words)
    hsrm, _ = _head(graph, relations, model.hsrm.content, words)
    mixed = graph.op("Add", bost, graph.op("Mul", graph.op("Sub", hsrm, bost), model.fusion.alphas))
    # The power is taken through logarithms, since it can underflow float32 for every class.
    raised = graph.op("Mul", graph.op("Log", graph.op("Add", mixed, FLOOR)), model.fusion.sharpness)
    for name, scores, doc in (
        ("scores", graph.op("Softmax", raised), "Each class's fused probability."),
        ("bost_scores", bost, "Each class's probability from the BOST head."),
        ("hsrm_scores", hsrm, "Each class's probability from the HSRM head."),
    ):
        graph.output(name, _shares(graph, scores, model), np.float32, shape, doc)
    if model.familiarity:
        logs = graph.op("LogSoftmax", logits) if logits else graph.op("Log", bost)
        doc = "How unlike each class's training snippets this one is. Over 1 is unfamiliar."
        graph.output("novelty", _novelty(graph, logs, bag_bins, model.familiarity, model), np.float32, shape, doc)
    return graph


def action_graphs(model: ActionModel) -> Iterator[Graph]:
    facts = {"classes": model.classes, "settings": asdict(model.settings)}
    yield _textons(Graph("action-textons", "The texton forest, on interest points.", **facts), model)
    yield _bag(Graph("action-bag", "Counts a snippet's points at each branch of the texton forest.", **facts), model)
    doc = "The BOST and HSRM heads and their fusion, on snippets."
    yield _heads(Graph("action-heads", doc, **facts, threshold=model.fusion.threshold), model)
