"""Write an ONNX graph as arithmetic on tensors."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
from onnx import NodeProto, OperatorSetIdProto, TensorProto, ValueInfoProto, helper, numpy_helper

_OPSETS = {"": 20, "ai.onnx.ml": 2, "com.microsoft": 1}  # 20 brought operations on strings.
IR_VERSION = 9


class Graph:
    """Nodes and constants, in the order of their making. None takes one of the `reserved` names."""

    def __init__(self, reserved: Iterable[str]):
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []
        self.types: list[ValueInfoProto] = []  # Of the values whose types ONNX cannot infer.
        taken = set(reserved)
        self._names = (name for n in count() if (name := f"t{n}") not in taken)

    def constant(self, values: Any) -> "Tensor":
        """These values as a constant of the graph. A tensor is passed through."""
        if isinstance(values, Tensor):
            return values
        array, name = np.asarray(values), next(self._names)
        array = array.astype(np.int64) if array.dtype.kind in "iu" else array
        self.constants.append(numpy_helper.from_array(array, name))
        return Tensor(self, name)

    def op(self, kind: str, *inputs: Any, outputs: int = 1, **attributes: Any) -> list["Tensor"]:
        given = [self.constant(part).name for part in inputs]
        made = [next(self._names) for _ in range(outputs)]
        self.nodes.append(helper.make_node(kind, given, made, **attributes))
        return [Tensor(self, name) for name in made]

    def opsets(self) -> list[OperatorSetIdProto]:
        """Those in use alone, since a runtime may refuse a file that names one which it lacks."""
        used = {node.domain for node in self.nodes}
        return [helper.make_opsetid(*opset) for opset in _OPSETS.items() if opset[0] in used]

    def name(self, tensor: "Tensor", name: str) -> None:
        self.nodes.append(helper.make_node("Identity", [tensor.name], [name]))


@dataclass(frozen=True)
class Tensor:
    """A value in a graph. Operators broadcast as NumPy's do, but never mix types."""

    graph: Graph
    name: str

    def op(self, kind: str, *others: Any, **attributes: Any) -> "Tensor":
        return self.graph.op(kind, self, *others, **attributes)[0]

    def __add__(self, other: Any) -> "Tensor":
        return self.op("Add", other)

    def __sub__(self, other: Any) -> "Tensor":
        return self.op("Sub", other)

    def __mul__(self, other: Any) -> "Tensor":
        return self.op("Mul", other)

    def __truediv__(self, other: Any) -> "Tensor":
        return self.op("Div", other)

    def __matmul__(self, other: Any) -> "Tensor":
        return self.op("MatMul", other)

    def doubles(self) -> "Tensor":
        return self.op("Cast", to=TensorProto.DOUBLE)

    def integers(self) -> "Tensor":
        return self.op("Cast", to=TensorProto.INT64)

    def sum(self, axis: int = 1, keep: bool = True) -> "Tensor":
        return self.op("ReduceSum", [axis], keepdims=int(keep))

    def max(self) -> "Tensor":
        """Each row's maximum, as a column."""
        return self.op("ReduceMax", [1])

    def shares(self) -> "Tensor":
        """Each row divided by its sum."""
        return self / self.sum()

    def columns(self, places: Any) -> "Tensor":
        return self.op("Gather", places, axis=1)

    def look_up(self, table: Any) -> "Tensor":
        """table[self]"""
        return self.graph.constant(table).op("Gather", self)

    def coded(self, codes: Mapping[str, int], otherwise: int = 0) -> "Tensor":
        """Each string's code."""
        table = {"keys_strings": list(codes), "values_int64s": list(codes.values())}
        return self.op("LabelEncoder", domain="ai.onnx.ml", default_int64=otherwise, **table)

    def smallest(self, count: int) -> list["Tensor"]:
        """Each row's smallest values, ascending, and their places."""
        return self.graph.op("TopK", self, [count], outputs=2, axis=1, largest=0)

    def for_each_row(self, row: Any) -> "Tensor":
        """A matrix with as many rows as this one, each a copy of `row`."""
        shape = self.op("Shape", end=1).op("Concat", [len(row)], axis=0)
        return self.graph.constant(row).op("Expand", shape)


def side_by_side(parts: list[Tensor]) -> Tensor:
    return parts[0].op("Concat", *parts[1:], axis=1)
