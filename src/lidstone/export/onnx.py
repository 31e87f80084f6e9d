"""A table's model as an ONNX graph, with an input for each column."""

import json
import math
from typing import Any

import numpy as np
import onnx
from onnx import helper

from lidstone.errors import LidstoneError
from lidstone.export import onnx_scores
from lidstone.export.onnx_graph import DOUBLE, Graph
from lidstone.export.plain import Input, PlainModel
from lidstone.export.spellings import EMPTY, spellings
from lidstone.families.formulas import Curve, Distances, Table

_OUTPUTS = "label", "probabilities"
_OPSETS, _IR_VERSION = {"": 20, "ai.onnx.ml": 2}, 9
_STRING = onnx.TensorProto.STRING


def graph(model: PlainModel) -> bytes:
    model.require_table(".onnx")
    names = [column.name for column in model.inputs]
    for name in {*names} & {"", *_OUTPUTS}:
        raise LidstoneError(f"An ONNX input cannot be named {name!r}. Rename that column.")
    g = Graph.beside(names)
    cells = g.Concat(*(g.Unsqueeze(_cell(g, column), [1]) for column in model.inputs), axis=1)
    proba, (labels, places) = (
        probabilities(g, model, _decimals(g, model, cells)),
        zip(*model.outputs, strict=True),
    )
    g.Gather(g.Pad(proba, [0, 0, 0, 1]), places, axis=1, outputs=_OUTPUTS[1:])
    answers = np.array(model.answers)
    answers = answers if answers.dtype.kind in "bif" else answers.astype(str)
    g.Gather(answers, _chosen(g, model, proba), outputs=_OUTPUTS[:1])
    inputs = [
        helper.make_tensor_value_info(
            one.name, _STRING if one.cells == "categories" else DOUBLE, ["n"]
        )
        for one in model.inputs
    ]
    outputs = [
        helper.make_tensor_value_info(_OUTPUTS[0], g.constants[-1].data_type, ["n"]),
        helper.make_tensor_value_info(_OUTPUTS[1], DOUBLE, ["n", len(labels)]),
    ]
    whole = helper.make_model(
        helper.make_graph(g.nodes, "lidstone", inputs, outputs, g.constants),
        opset_imports=[helper.make_opsetid(*pair) for pair in _OPSETS.items()],
        ir_version=_IR_VERSION,
        producer_name="lidstone",
    )
    helper.set_model_props(whole, {"labels": json.dumps(labels, default=str)})
    return bytes(whole.SerializeToString())


def probabilities(g: Graph, model: PlainModel, given: str) -> str:
    """From a matrix with a column for each input, which has a category's place for its name."""
    places = {column.name: j for j, column in enumerate(model.inputs)}
    cells, scores = given, g.tensor(model.intercept)
    for rank in range(max(len(column.surrogates) for column in model.inputs)):
        own = [(*one.surrogates[rank:], (one.name, 0.0, 1.0))[0] for one in model.inputs]
        names, intercepts, slopes = zip(*own, strict=True)
        estimates = g.Add(
            g.Mul(g.column(given, [places[name] for name in names]), slopes), intercepts
        )
        cells = g.Where(g.IsNaN(cells), estimates, cells)
    if curves := model.of_kind(Curve):
        scores = g.Add(scores, onnx_scores.curves(g, curves, cells, places))
    if tables := model.of_kind(Table):
        scores = g.Add(scores, onnx_scores.tables(g, tables, cells, places))
    for formula in model.of_kind(Distances):
        scores = g.Add(scores, onnx_scores.distances(g, formula, given, places))
    return str(g.Softmax(scores, axis=1))


def _cell(g: Graph, column: Input) -> str:
    if column.cells != "categories":
        x = column.name
        for number in column.missing_numbers:
            x = g.Where(g.Equal(x, number), np.nan, x)
        return x
    # Splitting zero times trims spaces. The added cell keeps a batch of empty ones in shape.
    split = g.StringSplit(g.Concat(["x"], column.name, axis=0), maxsplit=0, outputs=2)[0]
    text, places = g.Slice(g.column(split, 0), [1], [2**62]), spellings(column)
    at = g.LabelEncoder(
        text,
        domain="ai.onnx.ml",
        keys_strings=list(places),
        values_int64s=list(places.values()),
        default_int64=len(column.categories),
    )
    return str(g.Where(g.Equal(at, EMPTY), np.nan, g.Cast(at, to=DOUBLE)))


def _decimals(g: Graph, model: PlainModel, x: str) -> str:
    """0.1, where a cell is what float32 makes of 0.1."""
    if not any(wanted := [column.decimals for column in model.inputs]):
        return x
    digits = g.Floor(g.Div(g.Log(g.Abs(x)), math.log(10)))
    scale = g.Pow(10.0, g.Sub(6.0, digits))
    rounded = g.Div(g.Round(g.Mul(x, scale)), scale)
    # Veltkamp's rounding to 24 bits, since a runtime may remove a pair of casts.
    spread = g.Mul(rounded, 2.0**29 + 1)
    single = g.Equal(g.Sub(spread, g.Sub(spread, rounded)), x)
    return str(g.Where(g.And(g.And(single, g.Greater(x, g.Floor(x))), wanted), rounded, x))


def _chosen(g: Graph, model: PlainModel, proba: str) -> Any:
    """Each row's place among the answers."""
    rule, n_classes, gains = model.rule, len(model.labels), proba
    if rule.costs:
        matrix = np.eye(n_classes)
        for true, said, cost in rule.costs:
            matrix[true, said] -= cost
        gains = g.MatMul(proba, matrix)
    chosen = g.ArgMax(gains, axis=1, keepdims=0)
    sure = g.GreaterOrEqual(g.ReduceMax(proba, [1], keepdims=0), rule.least)
    if rule.scales is not None:
        scaled = g.Mul(proba, rule.scales)
        own = g.column(g.GatherElements(scaled, g.Unsqueeze(chosen, [1]), axis=1), 0)
        sure = g.And(sure, g.GreaterOrEqual(own, g.Mul(g.sum(scaled, 1), rule.sure)))
        if n_classes > 2:
            sure = g.And(sure, g.Equal(own, g.ReduceMax(scaled, [1], keepdims=0)))
    if (positive := rule.positive) is None:
        return g.Where(sure, chosen, len(model.answers) - 1)
    found = g.GreaterOrEqual(g.column(proba, positive), rule.threshold)
    if rule.costs:
        found = g.Or(found, g.And(sure, g.Equal(chosen, positive)))
    return g.Where(found, positive, g.Where(sure, 1 - positive, len(model.answers) - 1))
