"""The graphs of a detector: the task's own, or that of pose."""

from collections.abc import Iterator

import numpy as np

from kinegrove.edge.detect.boxes import FARTHEST
from kinegrove.edge.detect.masks import WINDOW
from kinegrove.edge.detect.model import Component, DetectorModel, Regressor
from kinegrove.edge.detect.windows import Cascade, window_grid
from kinegrove.edge.models.boosted import Boosted
from kinegrove.export.onnx.graph import Graph
from kinegrove.export.onnx.linear import linear
from kinegrove.export.onnx.trees import boosted_sum, ensemble, leaf_trees, pair_differences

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


def _regressor(graph: Graph, component: Component, regressor: Regressor) -> Graph:
    moves = linear(graph, graph.input("patch", np.uint8, component.patch.shape, PATCH), regressor._asdict())
    doc = "What to add to left, top, right and bottom, in widths or heights of the box."
    graph.output("moves", graph.clip(moves, -FARTHEST, FARTHEST), np.float32, (4,), doc)
    return graph


def _rescorer(graph: Graph, component: Component) -> Graph:
    score = boosted_sum(graph, graph.input("patch", np.uint8, component.patch.shape, PATCH), component.rescorer)
    earlier = graph.input("cascade_score", np.int32, (), "That of the window from which the box came.")
    logit = graph.op(
        "Add", graph.op("Mul", graph.op("Add", score, graph.cast(earlier)), component.slope), component.bias
    )
    graph.output("score", score, np.int32, (), "The sum of the rescorer's trees.")
    graph.output("confidence", graph.op("Sigmoid", logit), np.float32, (), "The probability of an object.")
    return graph


def _mask_stage(graph: Graph, trees: Boosted) -> Graph:
    window = graph.input("window", np.uint8, WINDOW, "The planes round each cell inside the box: plane, row, column.")
    doc = "What to add to the cell's score, in 128ths of a logit."
    graph.output("change", boosted_sum(graph, window, trees), np.int32, (), doc)
    return graph


def detector_graphs(model: DetectorModel, prefix: str = "detector") -> Iterator[Graph]:
    shared = {"classes": model.classes, "category_ids": model.category_ids}
    for number, component in enumerate(model.components):
        name, facts = f"{prefix}-finder{number}", {**shared, "label": component.label}
        yield _cascade(Graph(f"{name}-cascade", "Scores and filters windows.", **facts), component.cascade)
        rough = Graph(f"{name}-rough", "Moves the boxes of passing windows.", **facts)
        yield _regressor(rough, component, component.rough)
        rescorer = Graph(f"{name}-judge", "Scores boxes moved once.", **facts, threshold=model.threshold)
        yield _rescorer(rescorer, component)
        yield _regressor(Graph(f"{name}-fine", "Moves rescored boxes again.", **facts), component, component.fine)
    for class_name, masks in model.masks.items():
        label = model.classes.index(class_name)
        for number, trees in enumerate(masks.stages):
            graph = Graph(f"{prefix}-mask{label}-stage{number}", "Mends an object's mask.", **shared, label=label)
            yield _mask_stage(graph, trees)
