"""How well a model does: which classes it confuses, how honest it is, and what alpha changes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import NullFormatter, StrMethodFormatter

from lidstone.corpus.corpus import InMemory
from lidstone.corpus.sample import Sample
from lidstone.errors import LidstoneError
from lidstone.evaluation.evaluate import Scoring, evaluate, scorecard
from lidstone.evaluation.metrics import MAX_CONFUSION_CLASSES, wilson
from lidstone.kernels.arrays import Array
from lidstone.model.decisions import UNSURE
from lidstone.model.leave_out import has_learned
from lidstone.plot import style
from lidstone.plot.inputs import labelled, noted, scored
from lidstone.plot.risk import draw_dots, draw_risk
from lidstone.tuning.smoothing import ALPHAS

_LEAST_ROWS = 15


def confusion(model: Any, X: Any, y: Any, *, top: int = 26, ax: Axes | None = None) -> Axes:
    """Rows by true and predicted class. Of more than `top` classes, the most confused are shown."""
    return draw_confusion(scored(*labelled(model, X, y)).summary(), top, ax)


def draw_confusion(summary: dict[str, Any], top: int, ax: Axes | None) -> Axes:
    if summary["confusion"] is None:
        raise LidstoneError(f"A confusion matrix has at most {MAX_CONFUSION_CLASSES:,} classes.")
    table, classes = np.array(summary["confusion"]), summary["per_class"]
    shown = np.arange(len(table)) if len(table) <= top else _most_confused(table, max(top, 2))
    names = [classes[k]["label"] for k in shown]
    support = np.array([classes[k]["support"] for k in shown])
    counts, decided = table[np.ix_(shown, shown)], table[shown].sum(axis=1)
    rest = {"(others)": decided - counts.sum(axis=1), UNSURE: support - decided}
    rest = {name: column for name, column in rest.items() if (column > 1e-6).any()}
    counts = np.column_stack([counts, *rest.values()])
    side = 2.6 + 0.22 * len(shown) + 0.06 * min(max(len(str(name)) for name in names), 32)
    ax = style.axes(ax, side + 0.6, side)
    texts = np.vectorize(lambda count: f"{count:,.0f}" if count > 1e-6 else "")(counts)
    shares = counts / np.where(support, support, 1)[:, None]
    style.heat_map(ax, shares, texts, names, [*names, *rest])
    which = f" (the {len(shown)} most confused of {len(table)})" * (len(shown) < len(table))
    ax.set(xlabel="Predicted", ylabel=f"True class{which}")
    return ax


def _most_confused(table: Array, top: int) -> Array:
    """Both classes of the commonest mistakes, side by side."""
    mistakes = np.triu(table + table.T, 1)
    pairs = np.unravel_index(np.argsort(-mistakes, axis=None, kind="stable"), table.shape)
    classes, first = np.unique(np.column_stack(pairs), return_index=True)
    return classes[np.argsort(first)][:top]


def reliability(
    model: Any, X: Any, y: Any, *, positive: Any = None, ax: Axes | None = None
) -> Axes:
    """How often the likeliest class is right, against its probability, with 95% intervals.

    For two classes: the observed rate of `positive` against its predicted risk, from 0.
    """
    core, batch = labelled(model, X, y)
    scoring = evaluate(core, InMemory(batch), positive)
    draw = draw_risk if len(core.classes) == 2 else draw_reliability
    return noted(draw(scoring.summary(), ax), scoring.card)


def draw_reliability(summary: dict[str, Any], ax: Axes | None) -> Axes:
    ax, (stated, right, rows) = style.axes(ax, 4.8, 4.4), _pooled(summary)
    low, high = np.array([wilson(a, 0, n) for a, n in zip(right, rows, strict=True)]).T
    draw_dots(ax, stated, right, rows, (low, high), ("too modest", "too sure"))
    left = min(np.floor(min(stated.min(), right.min()) * 10 - 0.2) / 10, 0.5)
    ax.set(xlim=(max(left, 0), 1.02), ylim=(max(left, 0), 1.02))
    ax.set(xlabel="How sure the model was", ylabel="How often it was right")
    return ax


def _pooled(summary: dict[str, Any]) -> Array:
    """Confidence, accuracy and rows by bin. One too small to say anything joins the next."""
    table = np.array([(b["confidence"], b["accuracy"], b["rows"]) for b in summary["reliability"]])
    sizes = table[:, 2] * summary["rows"] / table[:, 2].sum()  # weights add no certainty
    pools = [np.zeros(3)]
    for (stated, right, _), size in zip(table, sizes, strict=True):
        if pools[-1][2] >= _LEAST_ROWS:
            pools.append(np.zeros(3))
        pools[-1] += size * stated, size * right, size
    stated, right, rows = np.transpose(pools)
    return np.array([stated / rows, right / rows, rows])


def smoothing(
    model: Any,
    X: Any,
    y: Any,
    *,
    alphas: Sequence[float] = ALPHAS,
    leave_one_out: bool = False,
    ax: Axes | None = None,
) -> Axes:
    """Accuracy and macro F1 against a textbook model's alpha. Nothing is refitted.

    X is a test set or, with `leave_one_out`, rows that the model has learned.
    """
    core, batch = labelled(model, X, y)
    if not core.plan.textbook or not any(f.uses_alpha for f in core.statistics.families.values()):
        raise LidstoneError(
            "alpha smooths a textbook model's counts, and does nothing to this one."
        )
    if not (len(alphas) and all(alpha > 0 for alpha in alphas)):
        raise LidstoneError(f"alphas must be above 0, to fit a logarithmic axis, not {alphas!r}.")
    if leave_one_out and not has_learned(core.statistics, batch, None):
        raise LidstoneError("leave_one_out needs rows that the model has learned.")

    def summary(alpha: float) -> dict[str, Any]:
        twin = core.with_settings(alpha=alpha)
        if not leave_one_out:
            return scored(twin, batch).summary()
        numbers = np.arange(len(batch.rows))
        sample = Sample.of(batch, numbers, np.zeros(len(numbers), np.uint64))  # none is a copy
        scoring = Scoring(twin, scorecard(twin))
        scoring.leave_out(sample.for_classes(core.classes))
        return scoring.card.summary()

    alphas, ax = sorted(alphas), style.axes(ax)
    summaries = list(map(summary, alphas))
    ax.plot(alphas, [s["accuracy"] for s in summaries], "o-", c=style.BLUE, label="Accuracy")
    ax.plot(alphas, [s["macro_f1"] for s in summaries], "s--", c=style.RED, ms=4, label="Macro F1")
    ax.set(xscale="log", xlabel="α, the pseudocount")
    ax.set_ylabel("Leave-one-out score" if leave_one_out else "Score")
    ax.xaxis.set(major_formatter=StrMethodFormatter("{x:g}"), minor_formatter=NullFormatter())
    ax.grid(color=style.FAINT)
    style.legend(ax, *ax.get_legend_handles_labels())
    return ax
