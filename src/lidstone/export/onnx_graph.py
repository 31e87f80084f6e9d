"""Writes ONNX graphs as expressions: `graph.Add(a, 1.0)` adds a node and names its output."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

DOUBLE, LONG = onnx.TensorProto.DOUBLE, onnx.TensorProto.INT64


class Graph:
    """An argument that is a `str` names a tensor, and any other becomes a constant."""

    def __init__(self, names: Iterator[str]) -> None:
        self._names = names
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    @classmethod
    def beside(cls, taken: Sequence[str], prefix: str = "t") -> Graph:
        names, avoided = (f"{prefix}{n}" for n in itertools.count()), set(taken)
        return cls(name for name in names if name not in avoided)

    def __getattr__(self, operator: str) -> Callable[..., Any]:
        def add(*arguments: Any, outputs: int | Sequence[str] = 1, **attributes: Any) -> Any:
            names = (
                [next(self._names) for _ in range(outputs)] if isinstance(outputs, int) else outputs
            )
            inputs = list(map(self.tensor, arguments))
            self.nodes.append(helper.make_node(operator, inputs, names, names[0], **attributes))
            return names[0] if len(names) == 1 else names

        return add

    def tensor(self, value: Any) -> str:
        if isinstance(value, str):
            return value
        array = np.asarray(value)
        array = array.astype(object) if array.dtype.kind == "U" else array
        self.constants.append(numpy_helper.from_array(array, name := next(self._names)))
        return name

    def sum(self, values: str, axis: int) -> str:
        return str(self.ReduceSum(values, [axis], keepdims=0))

    def column(self, table: str, at: Any) -> str:
        return str(self.Gather(table, at, axis=1))

    def loop(
        self, times: str, state: str, step: Callable[[Graph, str, str], tuple[str, str]]
    ) -> str:
        """The stacked results of step(graph, index, state), which returns a state and a result."""
        body, names = Graph(self._names), [next(self._names) for _ in range(3)]
        results = [body.Identity(one) for one in (names[1], *step(body, names[0], names[2]))]
        kinds = onnx.TensorProto.BOOL, DOUBLE, DOUBLE
        shapes: tuple[Any, ...] = (), (None, None), (None,)
        describe = helper.make_tensor_value_info
        inputs = map(describe, names, (LONG, *kinds[:2]), ((), *shapes[:2]), strict=True)
        outputs = map(describe, results, kinds, shapes, strict=True)
        graph = helper.make_graph(body.nodes, "step", list(inputs), list(outputs), body.constants)
        return str(self.Loop(times, True, state, body=graph, outputs=2)[1])
