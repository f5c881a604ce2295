"""The graphs of the action task."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from typing import Any

import numpy as np
from kinegrove.edge.action.novelty import TINY, Novelty
from numpy.typing import NDArray

from kinegrove.edge.action.fusion import FLOOR
from kinegrove.edge.action.hsrm import pair_bins
from kinegrove.edge.action.model import ActionModel
from kinegrove.edge.action.motion import AT_REST
from kinegrove.edge.action.vfast import RADIUS
from kinegrove.edge.models.trees import Forest
from kinegrove.export.onnx.graph import Graph
from kinegrove.export.onnx.kmeans import kmeans_leaves
from kinegrove.export.onnx.linear import linear
from kinegrove.export.onnx.trees import bag, differences, leaf_numbers, summed_rows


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


def _bag(graph: Graph, model: ActionModel) -> Graph:
    forest = model.textons.forest
    leaves = graph.input("leaves", np.int64, (forest.trees,), "Those of all the points of one snippet.")
    bins = 2 * len(forest.nodes)
    bost = bag(graph, graph.op("Gather", _paths(forest), leaves), bins, model.settings.prior_points)
    graph.output("bost", bost, np.uint8, (bins,), "The snippet's bag of semantic textons.", rows=1)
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


def _novelty(graph: Graph, logs: str, novelty: Novelty) -> str:
    """From the logarithms of BOST's probabilities, (N, classes)."""
    classes = len(novelty.limits)
    scaled = graph.op("Div", graph.op("Max", logs, math.log(TINY)), novelty.sharpening)
    spare = graph.op("Div", graph.op("Sub", 1.0, graph.sum(scaled, 1, keep=True)), float(classes))
    misses = graph.op("Sub", graph.reshape(graph.op("Add", scaled, spare), 0, 1, classes), np.eye(classes))
    return graph.op("Div", graph.op("Sqrt", graph.sum(graph.op("Mul", misses, misses), 2)), novelty.limits)


def _heads(graph: Graph, model: ActionModel) -> Graph:
    words, shape = 1 << model.settings.pair_depth, (len(model.classes),)
    bins = 2 * len(model.textons.forest.nodes), len(pair_bins(model.settings, model.hsrm_kind == "linear"))
    bag_bins = graph.input("bost", np.uint8, bins[:1], "Each snippet's bag of semantic textons.")
    relations = graph.input("hsrm", np.uint8, bins[1:], "Each snippet's histograms of pairs of codewords.")
    bost, logits = _head(graph, bag_bins, model.bost.content, words)
    hsrm, _ = _head(graph, relations, model.hsrm.content, words)
    mixed = graph.op("Add", bost, graph.op("Mul", graph.op("Sub", hsrm, bost), model.fusion.alphas))
    # The power is taken through logarithms, since it can underflow float32 for every class.
    raised = graph.op("Mul", graph.op("Log", graph.op("Add", mixed, FLOOR)), model.fusion.sharpness)
    graph.output("scores", graph.op("Softmax", raised), np.float32, shape, "Each class's fused probability.")
    graph.output("bost_scores", bost, np.float32, shape, "Each class's probability from the BOST head.")
    graph.output("hsrm_scores", hsrm, np.float32, shape, "Each class's probability from the HSRM head.")
    if model.novelty:
        logs = graph.op("LogSoftmax", logits) if logits else graph.op("Log", bost)
        doc = "How unlike each class's training snippets this one is. Over 1 is unfamiliar."
        graph.output("novelty", _novelty(graph, logs, model.novelty), np.float32, shape, doc)
    return graph


def action_graphs(model: ActionModel) -> Iterator[Graph]:
    facts = {"classes": model.classes, "settings": asdict(model.settings)}
    yield _textons(Graph("action-textons", "The texton forest, on interest points.", **facts), model)
    yield _bag(Graph("action-bag", "Counts a snippet's points at each branch of the texton forest.", **facts), model)
    doc = "The BOST and HSRM heads and their fusion, on snippets."
    yield _heads(Graph("action-heads", doc, **facts, threshold=model.fusion.threshold), model)
