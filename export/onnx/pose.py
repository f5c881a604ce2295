"""The graphs of the pose task."""

from collections.abc import Iterator

import numpy as np

from edge.boosted import Boosted
from edge.pose import elbows
from edge.pose.body import KINDS
from edge.pose.finder import LEAST_SWAY, MOST_SWAY
from edge.pose.joints import EVIDENCE, PART_SCORES
from edge.pose.limbs import WEIGHT
from edge.pose.max_marginals import MOST
from edge.pose.model import PoseModel
from edge.pose.search import Part
from edge.results import KEYPOINTS
from export.onnx.detect import detector_graphs
from export.onnx.graph import Graph
from export.onnx.linear import linear
from export.onnx.trees import boosted_sum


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
    sway = graph.reshape(linear(graph, evidence, {"weights": weights, "biases": model.presence[:1]}), -1)
    doc = "What to add to the logit of the detector's confidence."
    graph.output("presence", graph.clip(sway, LEAST_SWAY, MOST_SWAY), np.float32, (), doc)
    return graph


def pose_graphs(model: PoseModel) -> Iterator[Graph]:
    yield from detector_graphs(model.detector, "pose")
    facts = {"classes": model.detector.classes, "keypoints": KEYPOINTS}
    for number, level in enumerate(model.search.levels):
        for kind, part in zip(KINDS, level.parts, strict=True):
            yield _part(Graph(f"pose-level{number}-{kind}", "Scores states of one kind of part.", **facts), part)
    yield _elbows(Graph("pose-elbows", "Scores an upper and a lower arm together.", **facts), model.search.elbows)
    yield _confidence(Graph("pose-confidence", "Judges the poses that the search found.", **facts), model)
