"""Builds one graph, node by node. A value in it is known by its name."""

import json
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike, DTypeLike
from onnx import helper, numpy_helper

PRODUCER = "kinegrove"
ML = "ai.onnx.ml"
OPSETS = {"": 21, ML: 5}
IR_VERSION = 10
BATCH = "N"


def _element(dtype: DTypeLike) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


class Graph:
    """`name` becomes the file's name, so it holds nothing of the user's. `metadata` is stored as JSON."""

    def __init__(self, name: str, doc: str, **metadata: object) -> None:
        self.name, self._doc, self._metadata = name, doc, metadata
        self._proto = helper.make_graph([], name, [], [], doc_string=doc)

    def input(self, name: str, dtype: DTypeLike, shape: tuple[int, ...], doc: str) -> str:
        """`shape` is that of one sample."""
        self._proto.input.append(helper.make_tensor_value_info(name, _element(dtype), (BATCH, *shape), doc))
        return name

    def output(
        self, name: str, value: str, dtype: DTypeLike, shape: tuple[int, ...], doc: str, rows: int | str = BATCH
    ) -> None:
        self._proto.node.append(helper.make_node("Cast", [value], [name], name, to=_element(dtype)))
        self._proto.output.append(helper.make_tensor_value_info(name, _element(dtype), (rows, *shape), doc))

    def constant(self, value: ArrayLike) -> str:
        """Integers keep their type. Floats become float32."""
        array, name = np.asarray(value), f"constant_{len(self._proto.initializer)}"
        narrow = array.astype(np.float32) if array.dtype.kind == "f" else array
        self._proto.initializer.append(numpy_helper.from_array(narrow, name))
        return name

    def op(self, kind: str, *inputs: ArrayLike, **attributes: Any) -> str:
        """Add a node. Inputs that are not names become constants."""
        names = [each if isinstance(each, str) else self.constant(each) for each in inputs]
        name = f"{kind}_{len(self._proto.node)}"
        self._proto.node.append(helper.make_node(kind, names, [name], name, **attributes))
        return name

    def cast(self, value: ArrayLike, dtype: DTypeLike = np.float32) -> str:
        return self.op("Cast", value, to=_element(dtype))

    def clip(self, value: str, low: float, high: float) -> str:
        return self.op("Clip", value, float(low), float(high))

    def reshape(self, value: str, *shape: int) -> str:
        """A length of 0 keeps the value's own."""
        return self.op("Reshape", value, np.array(shape, np.int64))

    def sum(self, value: str, *axes: int, keep: bool = False) -> str:
        return self.op("ReduceSum", value, np.array(axes, np.int64), keepdims=int(keep))

    def to_bytes(self) -> bytes:
        opsets = [helper.make_opsetid(*each) for each in OPSETS.items()]
        model = helper.make_model(
            self._proto, opset_imports=opsets, ir_version=IR_VERSION, producer_name=PRODUCER, doc_string=self._doc
        )
        helper.set_model_props(model, {key: json.dumps(value) for key, value in self._metadata.items()})
        packed: bytes = model.SerializeToString()
        onnx.checker.check_model(packed, full_check=True)
        return packed
