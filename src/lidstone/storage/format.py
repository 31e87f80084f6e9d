"""A model as a description and named arrays, and back. docs/model-file.md has the layout."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from lidstone.columns.column import Column
from lidstone.families.counts import State, checked, require
from lidstone.families.interactions import MOST_PARTS, Axis, Interactions
from lidstone.families.kinds import cells_by_kind
from lidstone.families.text.corrections import Corrections, correctable
from lidstone.model.estimate import Estimate
from lidstone.model.head import Head, Posterior, biases
from lidstone.model.model import Model
from lidstone.model.plan import Plan
from lidstone.model.settings import Settings
from lidstone.model.statistics import INTERACTIONS, Statistics, under
from lidstone.storage.migrations import Description
from lidstone.text.lexicon import Grams

_POSTERIOR = "free", "mean", "curvature", "recent", "anchor", "anchor_weight"


def disassemble(model: Model) -> tuple[Description, State]:
    """Some arrays are the model's own, so it must not change while they are in use."""
    model = model.without_disabled_corrections()
    statistics, head, posterior = model.statistics, model.head, model.posterior
    arrays = statistics.state()
    if posterior:
        arrays["head/bias"] = head.bias
        arrays |= {f"head/weights/{name}": weights for name, weights in head.weights.items()}
        arrays |= {f"posterior/{name}": getattr(posterior, name) for name in _POSTERIOR}
    for family, corrections in model.corrections.items():
        arrays |= {f"corrections/{family}/{name}": a for name, a in corrections.state().items()}
    crosses = statistics.interactions.crosses if statistics.interactions else []
    return {
        "settings": {name: _as_json(value) for name, value in vars(model.settings).items()},
        "textbook": model.plan.textbook,
        "columns": [{k: v for k, v in vars(c).items() if k != "cells"} for c in model.plan.columns],
        "grams": model.plan.grams,
        "interactions": [[(axis.column.position, axis.cuts) for axis in c] for c in crosses],
        "classes": statistics.classes.tolist(),
        "class_type": statistics.classes.dtype.str,
        "corrections": list(model.corrections),
        "lag": posterior.lag if posterior else 0,
        "alpha": head.alpha,
        "estimate": model.last_estimate and model.last_estimate._asdict(),
        "label": model.label,
        "shard": model.shard,
    }, arrays


def assemble(description: Description, arrays: State) -> Model:
    """The inverse of `disassemble`. It trusts nothing that a kernel would index with."""
    plan = _plan(description)
    statistics = _statistics(plan, description, arrays)
    head, posterior = Head.default(statistics)._replace(alpha=float(description["alpha"])), None
    if not plan.textbook:
        weights = {n: _finite(arrays, f"head/weights/{n}", len(w)) for n, w in head.weights.items()}
        head = head._replace(weights=weights, bias=_finite(arrays, "head/bias", len(head.bias)))
        posterior = _posterior(under("posterior", arrays), head, int(description["lag"]))
    texts = correctable(statistics.families)
    corrections = {
        name: Corrections.restored(texts[name], under(f"corrections/{name}", arrays))
        for name in description["corrections"]
    }
    estimate = Estimate(**description["estimate"]) if description["estimate"] else None
    settings = Settings(**{k: _from_json(v) for k, v in description["settings"].items()})
    label, shard = description["label"], bool(description["shard"])
    return Model(settings, plan, statistics, head, posterior, estimate, corrections, label, shard)


def _as_json(setting: Any) -> Any:
    """JSON would turn a dict's keys into text."""
    if isinstance(setting, Mapping):
        return {"pairs": list(setting.items())}
    return list(setting) if isinstance(setting, set) else setting


def _from_json(setting: Any) -> Any:
    if isinstance(setting, dict):
        return {_from_json(key): value for key, value in setting["pairs"]}
    return tuple(setting) if isinstance(setting, list) else setting


def _plan(description: Description) -> Plan:
    cells = cells_by_kind()
    columns = tuple(
        Column(**c | {"missing": tuple(c["missing"]), "cells": cells[c["kind"]]})
        for c in description["columns"]
    )
    sound = (
        c.position == j
        and 0 <= c.width < (1 << 31 if len(columns) == 1 else 1)
        and all(type(text) is str for text in (c.name, c.spelling, c.dtype, c.reason, *c.missing))
        for j, c in enumerate(columns)
    )
    require(columns and all(sound) and len({c.name for c in columns}) == len(columns), "columns")
    words, characters, min_df, most = Grams(*description["grams"])
    limits = Settings(ngram_range=words, char_ngrams=characters, min_df=min_df, max_features=most)
    return Plan(bool(description["textbook"]), columns, limits.grams)


def _statistics(plan: Plan, description: Description, arrays: State) -> Statistics:
    dtype = np.dtype(description["class_type"])
    # Text is as wide as its longest label, whatever width the description claims.
    classes = np.array(description["classes"], dtype.kind if dtype.kind in "US" else dtype)
    families = plan.families(len(classes))
    if crosses := [[_axis(plan, *axis) for axis in axes] for axes in description["interactions"]]:
        require(all(2 <= len(cross) <= MOST_PARTS for cross in crosses), "interactions")
        families[INTERACTIONS] = Interactions(crosses, len(classes))
    statistics = Statistics(classes, families)
    statistics.restore(arrays)
    require(
        statistics.class_weight.all() and bool(len(classes)) == bool(statistics.rows), "classes"
    )
    return statistics


def _axis(plan: Plan, position: int, cuts: list[Any]) -> Axis:
    types = {str, type(None)} if plan.columns[position].cells == "categories" else {float}
    require(0 < len(cuts) < 16 and types.issuperset(map(type, cuts)), "interactions")
    return Axis(plan.columns[position], tuple(cuts))


def _posterior(state: State, head: Head, lag: int) -> Posterior:
    free, n_classes = checked(state, "free", np.int64, -1, below=len(head.flat)), len(head.bias)
    size = len(free) + biases(n_classes)
    mean, anchor = (_finite(state, name, size) for name in ("mean", "anchor"))
    curvature = _finite(state, "curvature", size, size)
    require(np.allclose(curvature, curvature.T) and (curvature.diagonal() >= 0).all(), "curvature")
    recent, then = (checked(state, name, float, n_classes) for name in ("recent", "anchor_weight"))
    return Posterior(free, mean, curvature, recent, anchor, then, lag)


def _finite(state: State, name: str, *shape: int) -> Any:
    require(state[name].shape == shape and (np.abs(state[name]) < 1e30).all(), name)
    return np.array(state[name], float)
