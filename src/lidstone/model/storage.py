"""A model as a description and named arrays, and back. docs/model-file.md has the layout."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np

from lidstone.columns.column import KINDS, Column
from lidstone.columns.labels import MOST_CLASSES
from lidstone.families.family import Family, State, checked, require
from lidstone.families.interactions import MOST_PARTS, Axis, Interactions
from lidstone.families.residual import Residual
from lidstone.model.head import Head, biases
from lidstone.model.model import INTERACTIONS, REFINEMENT, Model
from lidstone.model.plan import Plan
from lidstone.model.settings import Settings
from lidstone.model.statistics import Statistics
from lidstone.text.lexicon import Grams

_PAIRS = ("kinds", "priors", "costs")  # dicts whose keys JSON would turn into text


def disassemble(model: Model) -> tuple[dict[str, Any], State]:
    from lidstone.tuning.online import absorbed

    return model.gate.reading(lambda: _disassemble(model, absorbed(model) if model.head else None))


def _disassemble(model: Model, head: Head | None) -> tuple[dict[str, Any], State]:
    statistics, settings = model.statistics, vars(model.settings).copy()
    for name in _PAIRS:
        if isinstance(settings[name], Mapping):
            settings[name] = {"pairs": list(settings[name].items())}
    arrays = {"class_weight": statistics.class_weight}
    for name, family in statistics.families.items():
        state = family.state() | {"class_weight": family.class_weight}
        if head:
            state["weights"] = family.weights
        arrays |= {f"{name}/{key}": array for key, array in state.items()}
    if head:
        arrays |= {
            f"head/{key}": getattr(head, key)
            for key in ("bias", "free", "mean", "curvature", "recent", "anchor", "anchor_weight")
        }
    interactions = statistics.families.get(INTERACTIONS)
    groups = interactions.groups if isinstance(interactions, Interactions) else []
    return {
        "settings": settings | {"missing": list(settings["missing"])},
        "textbook": model.plan.textbook,
        "columns": [vars(column) for column in model.plan.columns],
        "grams": model.plan.grams,
        "interactions": [[(axis.column.position, axis.cuts) for axis in group] for group in groups],
        "classes": statistics.classes.tolist(),
        "class_type": statistics.classes.dtype.str,
        "rows": statistics.rows,
        "families": {name: family.rows for name, family in statistics.families.items()},
        "absorbed": head.absorbed if head else 0,
        "alpha": model.chosen_alpha,
        "estimate": model.measured,
        "label": model.label,
        "shard": model.shard,
    }, arrays


def assemble(description: dict[str, Any], arrays: State) -> Model:
    """The inverse of `disassemble`. It trusts nothing that a kernel would index with."""
    plan = _plan(description)
    classes = np.array(description["classes"], _class_type(description["class_type"]))
    n_classes = len(classes)
    require(
        classes.ndim == 1 and len(set(classes.tolist())) == n_classes <= MOST_CLASSES, "classes"
    )
    families = plan.families(n_classes)
    if description["interactions"]:
        groups = [[_axis(plan, *axis) for axis in group] for group in description["interactions"]]
        require(all(2 <= len(group) <= MOST_PARTS for group in groups), "interactions")
        families[INTERACTIONS] = Interactions(groups, n_classes)
    for name in description["families"]:
        if name.startswith(REFINEMENT):
            families[name] = Residual(families[name.partition(".")[2]], n_classes)  # type: ignore[arg-type]
    statistics = Statistics(classes, families)
    counted = description["rows"], *description["families"].values()
    require(all(0 <= rows < 1 << 62 for rows in counted), "rows")
    statistics.rows = int(description["rows"])
    statistics.class_weight = checked(arrays, "class_weight", float, n_classes)
    require(statistics.class_weight.all() and bool(n_classes) == bool(statistics.rows), "classes")
    for name, family in families.items():
        _restore(family, _under(name, arrays), int(description["families"][name]), plan.textbook)
    model = Model(_settings(description["settings"]), plan, statistics)
    model.chosen_alpha, model.label = float(description["alpha"]), description["label"]
    model.measured, model.shard = description["estimate"], bool(description["shard"])
    if not plan.textbook:
        model.head = _head(_under("head", arrays), n_classes, len(model.weights))
        model.head.absorbed = int(description["absorbed"])
    return model


def _under(prefix: str, arrays: State) -> State:
    start = len(prefix) + 1
    return {name[start:]: array for name, array in arrays.items() if name[:start] == prefix + "/"}


def _class_type(name: str) -> Any:
    """Text is as wide as its longest label, whatever width the description claims."""
    dtype = np.dtype(name)
    return dtype.kind if dtype.kind in "US" else dtype


def _plan(description: dict[str, Any]) -> Plan:
    columns = tuple(Column(**c | {"missing": tuple(c["missing"])}) for c in description["columns"])
    sound = (
        c.kind in KINDS
        and c.position == j
        and 0 <= c.width < 1 << 31
        and all(type(text) is str for text in (c.name, c.spelling, c.dtype, c.reason, *c.missing))
        for j, c in enumerate(columns)
    )
    require(columns and all(sound) and not any(c.width for c in columns[1:]), "columns")
    require(
        len({c.name for c in columns}) == len(columns)
        and (len(columns) == 1 or not columns[0].width),
        "columns",
    )
    words, characters, min_df, max_features = Grams(*description["grams"])
    limits = Settings(
        ngram_range=words, char_ngrams=characters, min_df=min_df, max_features=max_features
    )
    return Plan(bool(description["textbook"]), columns, limits.grams)


def _axis(plan: Plan, position: int, cuts: list[Any]) -> Axis:
    kinds = {str, type(None)} if plan.columns[position].kind == "categorical" else {float}
    require(0 < len(cuts) < 16 and kinds.issuperset(map(type, cuts)), "interactions")
    return Axis(plan.columns[position], tuple(cuts))


def _settings(saved: dict[str, Any]) -> Settings:
    values = {field.name: saved[field.name] for field in dataclasses.fields(Settings)}
    for name, value in values.items():
        if isinstance(value, dict):
            values[name] = {tuple(k) if isinstance(k, list) else k: v for k, v in value["pairs"]}
        elif isinstance(value, list):
            values[name] = tuple(value)
    return Settings(**values)


def _restore(family: Family[Any], state: State, rows: int, textbook: bool) -> None:
    family.class_weight = checked(state, "class_weight", float, len(family.class_weight))
    family.rows = rows
    family.restore(state)
    if not textbook:
        family.weights = _numbers(state, "weights", len(family.weights))


def _head(state: State, n_classes: int, n_terms: int) -> Head:
    free = checked(state, "free", np.int64, -1, below=n_terms)
    size = len(free) + biases(n_classes)
    mean, curvature = _numbers(state, "mean", size), _numbers(state, "curvature", size, size)
    require(np.allclose(curvature, curvature.T) and (curvature.diagonal() >= 0).all(), "curvature")
    recent, then = (checked(state, name, float, n_classes) for name in ("recent", "anchor_weight"))
    bias, anchor = _numbers(state, "bias", n_classes), _numbers(state, "anchor", size)
    return Head(bias, free, mean, curvature, recent, anchor, then)


def _numbers(state: State, name: str, *shape: int) -> Any:
    require(state[name].shape == shape and (np.abs(state[name]) < 1e30).all(), name)
    return np.array(state[name], float)
