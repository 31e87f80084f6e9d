"""Lets skl2onnx convert an estimator, alone or in a pipeline, with no call from the user."""

import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any

_OPTIONS = {
    "zipmap": [True, False, "columns"],
    "output_class_labels": [False, True],
    "nocl": [True, False],
}


class Registration:
    """skl2onnx has no entry points and takes a second to import, so this waits for its import."""

    def __init__(self, classes: Sequence[type], read: Callable[[Any, Any], Any]) -> None:
        """read(estimator, work) gives work(model)."""
        self._classes, self._read = classes, read

    def install(self) -> None:
        if "skl2onnx" in sys.modules:
            self._register()
        else:
            sys.meta_path.insert(0, self)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        spec: Any = PathFinder.find_spec(name) if name == "skl2onnx" else None
        if spec:
            run = spec.loader.exec_module

            def run_and_register(module: Any) -> None:
                run(module)
                self._register()

            spec.loader.exec_module = run_and_register
        return spec  # type: ignore[no-any-return]

    def _register(self) -> None:
        from skl2onnx import update_registered_converter
        from skl2onnx.common.shape_calculator import calculate_linear_classifier_output_shapes

        shapes = calculate_linear_classifier_output_shapes
        for one in self._classes:
            update_registered_converter(
                one, f"Lidstone{one.__name__}", shapes, self._convert, options=_OPTIONS
            )

    def _convert(self, scope: Any, operator: Any, container: Any) -> None:
        import numpy as np
        from skl2onnx.common.data_types import guess_proto_type

        from lidstone.export.onnx import probabilities
        from lidstone.export.onnx_graph import DOUBLE, Graph
        from lidstone.export.plain import plain

        model, (label, shares) = self._read(operator.raw_operator, plain), operator.outputs
        g = Graph(
            iter(
                lambda: scope.get_unique_variable_name(f"lidstone{len(scope.onnx_variable_names)}"),
                None,
            )
        )
        proba = probabilities(g, model, g.Cast(operator.inputs[0].full_name, to=DOUBLE))
        g.Cast(proba, to=guess_proto_type(shares.type), outputs=[shares.full_name])
        labels = np.array(model.labels)
        labels = labels.astype(np.int64 if labels.dtype.kind in "bif" else str)
        g.Gather(labels, g.ArgMax(proba, axis=1, keepdims=0), outputs=[label.full_name])
        container.initializers.extend(g.constants)
        container.nodes.extend(g.nodes)
        container.node_domain_version_pair_sets.add(("", 12))
