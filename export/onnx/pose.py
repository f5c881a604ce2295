"""The graphs of the pose task."""

from collections.abc import Iterator

import numpy as np

from kinegrove.edge.models.boosted import Boosted
from kinegrove.edge.pose import elbows
from kinegrove.edge.pose.body import KINDS
from kinegrove.edge.pose.estimator import LEAST_SHIFT, MOST_SHIFT
from kinegrove.edge.pose.joints import EVIDENCE, PART_SCORES
from kinegrove.edge.pose.limbs import WEIGHT
from kinegrove.edge.pose.max_marginals import MOST
from kinegrove.edge.pose.model import PoseModel
from kinegrove.edge.pose.search import Part
from kinegrove.edge.results import KEYPOINTS
from kinegrove.export.onnx.detect import detector_graphs
from kinegrove.export.onnx.graph import Graph
from kinegrove.export.onnx.linear import linear
from kinegrove.export.onnx.trees import boosted_sum


def _part(graph: Graph, part: Part) -> Graph:
    doc = "The patch of each state, by channel, row and column, and then its cues if it has any."
    total = boosted_sum(graph, graph.input("cells", np.uint8, (part.patch.cells,), doc), part.trees)
    score = graph.clip(graph.op("Floor", graph.op("Mul", total, part.weight / WEIGHT)), -MOST, MOST)
    graph.output("score", score, np.int32, (), "The state's unary score.")
    return graph


def _elbows(graph: Graph, trees: Boosted) -> Graph:
    cells = graph.input("cells", np.uint8, (elbows.CELLS,), "The geometry, scores and cues of each pair of limbs.")
    score = graph.op("Floor", graph.op("Mul", boosted_sum(graph, cells, trees), 0.25))
    graph.output("score", score, np.int32, (), "What to add to the score of the elbow link.")
    return graph


def _confidence(graph: Graph, model: PoseModel) -> Graph:
    doc = "For each part of a pose in turn, the share of its weight that was averaged, and its score / 1,024."
    evidence, joints = graph.input("evidence", np.float32, (EVIDENCE,), doc), model.search.confidence
    logits = linear(graph, evidence, {"weights": joints[:, 1:], "biases": joints[:, 0]})
    graph.output("confidence", graph.op("Sigmoid", logits), np.float32, (len(KEYPOINTS),), "That of each joint.")
    weights = np.zeros((1, EVIDENCE))
    weights[0, PART_SCORES] = model.presence[1:]
    shift = graph.reshape(linear(graph, evidence, {"weights": weights, "biases": model.presence[:1]}), -1)
    doc = "What to add to the logit of the detector's confidence."
    graph.output("presence", graph.clip(shift, LEAST_SHIFT, MOST_SHIFT), np.float32, (), doc)
    return graph


def pose_graphs(model: PoseModel) -> Iterator[Graph]:
    yield from detector_graphs(model.detector, "pose")
    facts = {"classes": model.detector.classes, "keypoints": KEYPOINTS}
    for number, level in enumerate(model.search.levels):
        for kind, part in zip(KINDS, level.parts, strict=True):
            yield _part(Graph(f"pose-level{number}-{kind}", "Scores states of one kind of part.", **facts), part)
    yield _elbows(Graph("pose-elbows", "Scores an upper and a lower arm together.", **facts), model.search.elbows)
    yield _confidence(Graph("pose-confidence", "Scores the poses that the search found.", **facts), model)
