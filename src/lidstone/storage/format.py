"""A model as a description and named arrays, and back. docs/model-file.md has the layout."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from lidstone.columns.column import CODE_RUNS, WORD_RUNS, Column
from lidstone.columns.labels import Labels, restored, stored
from lidstone.columns.vectors import LONGEST
from lidstone.families.axes import Axis
from lidstone.families.counts import State, checked, finite, require
from lidstone.families.interactions import MOST_PARTS, Interactions
from lidstone.families.kinds import cells_by_kind
from lidstone.families.text.corrections import Corrections, ngram_sets
from lidstone.families.vectors.correlated import Correlated
from lidstone.model.estimate import OUTCOME_TYPES, Estimate, Outcomes
from lidstone.model.fingerprints import KEYS, Fingerprints
from lidstone.model.head import Head, biases
from lidstone.model.missing import MissingCells, Surrogate
from lidstone.model.model import Model
from lidstone.model.plan import Plan
from lidstone.model.posterior import Checkpoint, Posterior, Quadratic
from lidstone.model.settings import Settings
from lidstone.model.statistics import CORRELATED, INTERACTIONS, Statistics, under
from lidstone.model.suggested import Suggested
from lidstone.model.typicality import Usual
from lidstone.storage import labels
from lidstone.storage.migrations import Description
from lidstone.text.encoder import EncoderId
from lidstone.text.lexicon import NO_WORDS, Grams

_COUNTERS = "taught", "surplus", "changed", "clock"


def disassemble(model: Model) -> tuple[Description, State]:
    """Some arrays are the model's own, so it must not change while they are in use."""
    model = model.without_disabled_corrections()
    statistics, head, posterior = model.statistics, model.head, model.posterior
    arrays = statistics.state()
    if posterior:
        heads = [head, *(checkpoint.head for checkpoint in model.checkpoints)]
        arrays["head/bias"] = np.array([one.bias for one in heads])
        arrays["head/weights"] = np.array([one.flat for one in heads])
        learning = {
            "free": posterior.free,
            "class_weight": posterior.class_weight,
            "arrived": posterior.arrived,
            "offsets": posterior.offsets,
        }
        for name in ("earlier", "window"):
            slope, curvature = getattr(posterior, name)
            learning |= {f"{name}.slope": slope, f"{name}.curvature": np.triu(curvature)}
        arrays |= {f"posterior/{name}": array for name, array in learning.items()}
        arrays |= {f"outcomes/{name}": array for name, array in model.outcomes._asdict().items()}
    if not model.plan.textbook:
        arrays["fingerprints/keys"] = np.diff(model.fingerprints.keys, prepend=np.uint64(0))
        arrays["fingerprints/counts"] = model.fingerprints.counts
    arrays |= labels.disassemble(model)
    arrays |= {f"usual/{name}": own for name, own in model.usual.signs.items()}
    for family, corrections in model.corrections.items():
        arrays |= {f"corrections/{family}/{name}": a for name, a in corrections.state().items()}
    arrays["suggested"], correlated = model.suggested.rows.keys, statistics.correlated
    crosses = statistics.interactions.crosses if statistics.interactions else []
    return {
        "settings": {name: _as_json(value) for name, value in vars(model.settings).items()},
        "textbook": model.plan.textbook,
        "columns": [{k: v for k, v in vars(c).items() if k != "cells"} for c in model.plan.columns],
        "grams": model.plan.grams,
        "interactions": [[(axis.column.position, axis.cuts) for axis in c] for c in crosses],
        "encoder": model.plan.encoder,
        "correlated": [c.position for c in correlated.columns] if correlated else [],
        "unlabelled": statistics.twinned,
        "suggested": [model.suggested.rows.limit, model.suggested.share],
        "labels": [model.plan.several, model.plan.label_matrix, model.plan.label_columns],
        "faded": model.faded,
        "journal": model.journal,
        "classes": stored(statistics.classes)[0],
        "class_type": stored(statistics.classes)[1],
        "corrections": list(model.corrections),
        "candidates": model.plan.candidates,
        "posterior": posterior and {name: getattr(posterior, name) for name in _COUNTERS},
        "fingerprints": [model.fingerprints.limit, model.fingerprints.digest],
        "checkpoints": [
            (c.estimate and c.estimate._asdict(), c.before, c.update, c.clock)
            for c in model.checkpoints
        ],
        "missing": head.missing,
        "estimate_note": model.estimate_note,
        "alpha": head.alpha,
        "estimate": model.last_estimate and model.last_estimate._asdict(),
        "declared": None if model.declared is None else stored(model.declared),
        "label": model.label,
        "groups": model.groups,
        "shard": model.shard,
    }, arrays


def assemble(description: Description, arrays: State) -> Model:
    """The inverse of `disassemble`. It trusts nothing that a kernel would index with."""
    plan = _plan(description)
    statistics = _statistics(plan, description, arrays)
    texts = ngram_sets(statistics.families)
    corrections = {
        name: Corrections.restored(texts[name], under(f"corrections/{name}", arrays))
        for name in description["corrections"]
    }
    settings = Settings(**{k: _from_json(v) for k, v in description["settings"].items()})
    model = Model(
        settings,
        plan,
        statistics,
        Head.default(statistics)._replace(alpha=float(description["alpha"])),
        last_estimate=_estimate(description["estimate"]),
        corrections=corrections,
        label=description["label"],
        groups=description["groups"] and str(description["groups"]),
        usual=_usual(under("usual", arrays)),
        faded=float(description["faded"]),
        journal=(str(description["journal"][0]), int(description["journal"][1])),
        shard=bool(description["shard"]),
        estimate_note=str(description["estimate_note"]),
        suggested=_suggested(arrays, *description["suggested"]),
    )
    if (declared := description["declared"]) is not None:
        model = model.declaring(Labels.of(restored(*declared)).classes)
    if plan.textbook:
        return model
    model = model.replace(
        fingerprints=_fingerprints(arrays, *map(int, description["fingerprints"]))
    )
    if plan.several:
        return labels.assemble(model, arrays)
    return _with_tuning(model, description, arrays)


def _fingerprints(arrays: State, limit: int, digest: int) -> Fingerprints:
    keys = np.cumsum(checked(arrays, "fingerprints/keys", np.uint64, -1))
    counts = checked(arrays, "fingerprints/counts", np.int64, len(keys), below=1 << 62)
    require(0 <= limit < KEYS, "fingerprints")
    return Fingerprints(keys, counts, limit, digest)


def _usual(state: State) -> Usual:
    size = len(Usual(state))
    return Usual({name: finite(state, name, size) for name in sorted(state)})


def _suggested(arrays: State, limit: int, share: float) -> Suggested:
    keys = checked(arrays, "suggested", np.uint64, -1)
    require(0 <= limit < KEYS and 0 <= share <= 1, "suggested rows")
    return Suggested(Fingerprints(keys, np.ones(len(keys), np.int64), int(limit)), float(share))


def _estimate(saved: Any) -> Estimate | None:
    if not saved:
        return None
    found = Estimate(**saved)
    return found._replace(
        model_rows=int(found.model_rows), model_mix=[float(share) for share in found.model_mix]
    )


def _with_tuning(model: Model, description: Description, arrays: State) -> Model:
    count, n_classes = 1 + len(description["checkpoints"]), len(model.classes)
    weights = finite(arrays, "head/weights", count, len(model.head.flat))
    shares, surrogates = description["missing"]
    missing = MissingCells(
        {name: float(share) for name, share in shares.items()},
        {
            name: [Surrogate(int(j), float(a), float(b)) for j, a, b in own]
            for name, own in surrogates.items()
        },
    )
    sound = (
        model.plan.columns[s.position].cells == "numbers"
        for own in missing.surrogates.values()
        for s in own
    )
    require(
        all(sound) and all(0 <= share <= 1 for share in missing.bias_shares.values()),
        "missing cells",
    )
    blank = model.head._replace(missing=missing)
    head, *earlier = map(
        blank.with_flat, weights, finite(arrays, "head/bias", count, n_classes), strict=True
    )
    checkpoints = zip(earlier, description["checkpoints"], strict=True)
    return model.replace(
        head=head,
        posterior=_posterior(under("posterior", arrays), head, description["posterior"]),
        outcomes=_outcomes(under("outcomes", arrays), n_classes),
        checkpoints=tuple(
            Checkpoint(one, _estimate(e), *map(int, rest)) for one, (e, *rest) in checkpoints
        ),
    )


def _as_json(setting: Any) -> Any:
    """JSON would turn a dict's keys into text."""
    if isinstance(setting, Mapping):
        return {"pairs": list(setting.items())}
    if isinstance(setting, os.PathLike):
        return os.fspath(setting)
    return list(setting) if isinstance(setting, set | frozenset) else setting


def _from_json(setting: Any) -> Any:
    if isinstance(setting, dict):
        return {_from_json(key): value for key, value in setting["pairs"]}
    return tuple(setting) if isinstance(setting, list) else setting


def _plan(description: Description) -> Plan:
    cells = cells_by_kind()
    columns = tuple(
        Column(**{key: _from_json(value) for key, value in c.items()}, cells=cells[c["kind"]])
        for c in description["columns"]
    )
    sound = (
        c.position == j
        and 0 <= c.width < (1 << 31 if len(columns) == 1 else 1)
        and all(type(text) is str for text in (c.name, c.spelling, c.dtype, c.reason, *c.missing))
        and all(type(flag) is bool for flag in (c.informative_missing, c.format_1))
        and c.characters in (None, CODE_RUNS, WORD_RUNS)
        and (c.cells != "vector" or (0 < c.size <= LONGEST and c.width in (0, c.size)))
        for j, c in enumerate(columns)
    )
    require(columns and all(sound) and len({c.name for c in columns}) == len(columns), "columns")
    words, characters, min_df, most, stop_words = Grams(*description["grams"])
    phrases: Any = tuple(words) != NO_WORDS and words
    limits = Settings(
        ngram_range=phrases,
        char_ngrams=characters,
        min_df=min_df,
        max_features=most,
        stop_words=stop_words,
    )
    if encoder := description["encoder"]:
        encoder = EncoderId(str(encoder[0]), str(encoder[1]), int(encoder[2]))
        require(0 < encoder.size <= LONGEST, "encoder")
    several, matrix, names = description["labels"]
    require(not (several and description["textbook"]), "labels")
    textbook, candidates = bool(description["textbook"]), bool(description["candidates"])
    return Plan(
        textbook,
        columns,
        limits.grams,
        candidates,
        encoder,
        bool(several),
        bool(matrix),
        tuple(map(str, names)),
    )


def _statistics(plan: Plan, description: Description, arrays: State) -> Statistics:
    classes = restored(description["classes"], description["class_type"])
    families = plan.families(len(classes))
    if numbers := [plan.columns[position] for position in description["correlated"]]:
        require(len(numbers) <= LONGEST and {c.cells for c in numbers} == {"numbers"}, "columns")
        families[CORRELATED] = Correlated(numbers, len(classes))
    if crosses := [[_axis(plan, *axis) for axis in axes] for axes in description["interactions"]]:
        require(all(2 <= len(cross) <= MOST_PARTS for cross in crosses), "interactions")
        families[INTERACTIONS] = Interactions(crosses, len(classes))
    statistics = Statistics(classes, families).with_twins(description["unlabelled"])
    statistics.restore(arrays)
    require(
        statistics.class_weight.all() and bool(len(classes)) == bool(statistics.rows), "classes"
    )
    return statistics


def _axis(plan: Plan, position: int, cuts: list[Any]) -> Axis:
    types = {int} if plan.columns[position].cells == "categories" else {float}
    require(0 < len(cuts) < 16 and types.issuperset(map(type, cuts)), "interactions")
    return Axis(plan.columns[position], tuple(cuts))


def _posterior(state: State, head: Head, counters: Description) -> Posterior:
    free, n_classes = checked(state, "free", np.int64, -1, below=len(head.flat)), len(head.bias)
    size, losses = len(free) + biases(n_classes), []
    for name in ("earlier", "window"):
        curvature = finite(state, f"{name}.curvature", size, size)
        curvature = np.triu(curvature) + np.triu(curvature, 1).T
        require((curvature.diagonal() >= 0).all(), "curvature")
        losses.append(Quadratic(finite(state, f"{name}.slope", size), curvature))
    then, arrived = (
        checked(state, name, float, n_classes, below=1e30) for name in ("class_weight", "arrived")
    )
    taught, surplus, changed, clock = (counters[name] for name in _COUNTERS)
    require(all(abs(number) < 1 << 62 for number in (taught, surplus, changed, clock)), "counters")
    offsets = finite(state, "offsets", n_classes * bool(len(state["offsets"])))
    window = losses[1], arrived, surplus, int(changed)
    return Posterior(free, losses[0], taught, then, *window, int(clock), offsets)


def _outcomes(state: State, n_classes: int) -> Outcomes:
    size = len(state["y"])
    limits = n_classes, n_classes, 1.001, 1e3, 1e30, 1 << 32, 1 << 62, 1 << 62
    fields = zip(Outcomes._fields, OUTCOME_TYPES, limits, strict=True)
    return Outcomes(
        *(checked(state, name, dtype, size, below=most) for name, dtype, most in fields)
    )
