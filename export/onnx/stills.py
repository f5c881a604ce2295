"""The graphs of the image and segment tasks."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from kinegrove.edge.stills.model import ImageModel, SegmentModel
from kinegrove.edge.stills.planes import MARGIN, PLANES
from kinegrove.edge.stills.votes import MOST_AGAINST
from kinegrove.export.onnx.graph import Graph
from kinegrove.export.onnx.linear import linear
from kinegrove.export.onnx.trees import bag, differences, leaf_numbers, summed_rows

WINDOW = PLANES, 2 * MARGIN + 1, 2 * MARGIN + 1


def _textons(task: str, model: ImageModel | SegmentModel) -> tuple[Graph, str]:
    """The graph, and the name of its leaves."""
    graph = Graph(f"{task}-textons", "The texton forest, on the places of a picture.", classes=model.classes)
    window = graph.input("window", np.uint8, WINDOW, "The planes round each place: plane, row, column.")
    forest, (plane, dx, dy, weights) = model.textons.forest, np.moveaxis(model.textons.probes.astype(int), -1, 0)
    places = np.ravel_multi_index((plane, dy + MARGIN, dx + MARGIN), WINDOW)
    leaves = leaf_numbers(graph, differences(graph, window, places, weights), forest)
    graph.output("leaves", leaves, np.int64, (forest.trees,), "The leaf reached in each tree, numbered through all.")
    doc = "The picture's bag of textons, if the batch is all its places."
    graph.output("bag", bag(graph, leaves, forest.leaves), np.uint8, (forest.leaves,), doc, rows=1)
    return graph, leaves


def _logits(graph: Graph, head: Mapping[str, Any]) -> str:
    return linear(
        graph, graph.input("bag", np.uint8, head["weights"].shape[1:], "Each picture's bag of textons."), head
    )


def image_graphs(model: ImageModel) -> Iterator[Graph]:
    yield _textons("image", model)[0]
    graph = Graph("image-head", "Labels pictures.", **model.describe())
    scores = graph.op("Sigmoid" if model.several else "Softmax", _logits(graph, model.head.tables))
    if novelty := model.novelty:
        squares = graph.op("Sub", graph.op("Pow", graph.cast("bag"), 2.0), novelty.ceilings.astype(np.float32) ** 2)
        excess = graph.op(
            "Div", graph.sum(graph.op("Relu", squares), 1, keep=True), 255.0**2 * novelty.trees * novelty.limit
        )
        graph.output(
            "novelty", excess, np.float32, (1,), "Over 1, the picture is unknown, and its scores are all equal."
        )
        scores = graph.op("Where", graph.op("Greater", excess, 1.0), model.unknown_score, scores)
    graph.output("scores", scores, np.float32, (len(model.classes),), "Each class's probability.")
    yield graph


def segment_graphs(model: SegmentModel) -> Iterator[Graph]:
    (graph, leaves), shape = _textons("segment", model), (len(model.classes),)
    graph.output("votes", summed_rows(graph, leaves, model.votes), np.int32, shape, "For each class, 32 to a nat.")
    yield graph
    graph = Graph("segment-prior", "Votes against the classes that a picture lacks.", classes=model.classes)
    against = graph.clip(_logits(graph, model.prior.tables), -MOST_AGAINST, 0)
    graph.output("prior", against, np.float32, shape, "What to add to the votes at every place.")
    yield graph
