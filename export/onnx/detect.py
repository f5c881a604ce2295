"""The graphs of a detector: the task's own, or that of pose."""

from collections.abc import Iterator

import numpy as np

from edge.boosted import Boosted
from edge.detect.boxes import FARTHEST
from edge.detect.masks import WINDOW
from edge.detect.model import DetectorModel, Finder, Refiner
from edge.detect.windows import Cascade, window_grid
from export.onnx.graph import Graph
from export.onnx.linear import linear
from export.onnx.trees import boosted_sum, ensemble, leaf_trees, pair_differences

PATCH = "The channels of each box with three rings of cells round it: plane, row, column."


def _cascade(graph: Graph, cascade: Cascade) -> Graph:
    trees, (ends, least) = cascade.trees, cascade.stages.T
    doc = "The channels of each window, whose outer two rings lie outside its box: plane, row, column."
    window = graph.input("window", np.uint8, window_grid(cascade.width).shape, doc)
    stage = np.searchsorted(ends, leaf_trees(trees.forest), side="right")
    values = np.where(stage < len(ends), trees.values, 0)  # Trees after the last stage are never run.
    sums = ensemble(graph, pair_differences(graph, window, trees), trees.forest, values, stage.clip(0, len(ends) - 1))
    failed = graph.op("Less", graph.op("CumSum", sums, np.int64(1)), least.astype(float))
    graph.output("cascade_score", graph.sum(sums, 1), np.int32, (), "The sum of the trees of all stages.")
    passes = graph.op("Equal", graph.sum(graph.cast(failed), 1), 0.0)
    graph.output("passes", passes, np.bool_, (), "Whether the window passes every stage.")
    return graph


def _refiner(graph: Graph, finder: Finder, refiner: Refiner) -> Graph:
    moves = linear(graph, graph.input("patch", np.uint8, finder.patch.shape, PATCH), refiner._asdict())
    doc = "What to add to left, top, right and bottom, in widths or heights of the box."
    graph.output("moves", graph.clip(moves, -FARTHEST, FARTHEST), np.float32, (4,), doc)
    return graph


def _judge(graph: Graph, finder: Finder) -> Graph:
    score = boosted_sum(graph, graph.input("patch", np.uint8, finder.patch.shape, PATCH), finder.judge)
    earlier = graph.input("cascade_score", np.int32, (), "That of the window from which the box came.")
    logit = graph.op("Add", graph.op("Mul", graph.op("Add", score, graph.cast(earlier)), finder.slope), finder.bias)
    graph.output("score", score, np.int32, (), "The sum of the judge's trees.")
    graph.output("confidence", graph.op("Sigmoid", logit), np.float32, (), "The probability of an object.")
    return graph


def _mask_stage(graph: Graph, trees: Boosted) -> Graph:
    window = graph.input("window", np.uint8, WINDOW, "The planes round each cell inside the box: plane, row, column.")
    doc = "What to add to the cell's score, in 128ths of a logit."
    graph.output("change", boosted_sum(graph, window, trees), np.int32, (), doc)
    return graph


def detector_graphs(model: DetectorModel, prefix: str = "detector") -> Iterator[Graph]:
    shared = {"classes": model.classes, "category_ids": model.category_ids}
    for number, finder in enumerate(model.finders):
        name, facts = f"{prefix}-finder{number}", {**shared, "label": finder.label}
        yield _cascade(Graph(f"{name}-cascade", "Scores and filters windows.", **facts), finder.cascade)
        yield _refiner(Graph(f"{name}-rough", "Moves the boxes of passing windows.", **facts), finder, finder.rough)
        yield _judge(Graph(f"{name}-judge", "Scores boxes moved once.", **facts, threshold=model.threshold), finder)
        yield _refiner(Graph(f"{name}-fine", "Moves judged boxes again.", **facts), finder, finder.fine)
    for class_name, masks in model.masks.items():
        label = model.classes.index(class_name)
        for number, trees in enumerate(masks.stages):
            graph = Graph(f"{prefix}-mask{label}-stage{number}", "Mends an object's mask.", **shared, label=label)
            yield _mask_stage(graph, trees)
