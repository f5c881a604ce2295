"""Linear heads."""

from collections.abc import Mapping
from typing import Any

from kinegrove.export.onnx.graph import Graph


def linear(graph: Graph, features: str, head: Mapping[str, Any]) -> str:
    """Float (N, outputs): `scales * (weights @ features) + biases`, with a head's tables. `scales` may be absent.

    Weights are stored narrow and multiplied as floats, since `MatMulInteger` may saturate on x86 without VNNI.
    """
    total = graph.op("MatMul", graph.cast(graph.op("Flatten", features)), graph.cast(head["weights"].T))
    return graph.op("Add", graph.op("Mul", total, head["scales"]) if "scales" in head else total, head["biases"])
