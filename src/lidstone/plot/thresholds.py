"""What moving the threshold for one class trades: hits against false alarms, and their cost."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from lidstone.corpus.corpus import InMemory
from lidstone.errors import LidstoneError
from lidstone.evaluation.evaluate import evaluate
from lidstone.evaluation.metrics import Scorecard
from lidstone.kernels.arrays import Array, Floats2, Ints
from lidstone.model import decisions
from lidstone.plot import style
from lidstone.plot.inputs import labelled, noted, scored
from lidstone.plot.lettering import literal, short

_NAMED = 5  # curves in a legend


def roc(model: Any, X: Any, y: Any, *, positive: Any = None, ax: Axes | None = None) -> Axes:
    """The ROC curve of `positive` against the rest: by default the second of two classes.

    With more classes and no `positive`, each has a curve, and the five weakest are named.
    """
    core, batch = labelled(model, X, y)
    truth = batch.labels.among(core.classes)
    if positive is not None:
        wanted = [decisions.class_index(positive, core.classes, "positive")]
    else:
        wanted = [1] if len(core.classes) == 2 else np.unique(truth[truth >= 0]).tolist()
    parts: list[Floats2] = []
    evaluate(core, InMemory(batch), to_prior=False, watch=lambda a: parts.append(a.log_proba))
    log_proba = np.concatenate(parts)
    return draw_roc([_against_rest(core.classes, k, truth, log_proba) for k in wanted], ax)


def _against_rest(classes: Array, k: int, truth: Ints, log_proba: Floats2) -> Scorecard:
    rest = np.logaddexp.reduce(np.delete(log_proba, k, axis=1), axis=1)
    card = Scorecard([None, classes[k]])
    card.add((truth == k).astype(np.int32), np.column_stack([rest, log_proba[:, k]]))
    return card


def draw_roc(cards: Sequence[Scorecard], ax: Axes | None) -> Axes:
    ranked = [(card.summary(), card) for card in cards]
    if any(summary["roc_auc"] is None for summary, _ in ranked):
        raise LidstoneError("A ROC curve needs rows of the positive class, and rows of others.")
    ranked.sort(key=lambda pair: pair[0]["roc_auc"])
    ax, lines, names = style.axes(ax, 4.8, 4.4), [], []
    ax.axline((0, 0), slope=1, color=style.GREY, linewidth=1, linestyle="--")
    for rank, (summary, card) in enumerate(ranked):
        alarms, hits = (np.append(0, counts / counts[-1]) for counts in card.curve()[1:])
        if rank < _NAMED:
            lines += ax.plot(alarms, hits, color=style.PALETTE[rank], linewidth=2, zorder=3)
            names.append(f"{short(summary['positive'], 28)} (AUC {summary['roc_auc']:.3f})")
        else:
            ax.plot(alarms, hits, color=style.GREY, linewidth=0.6, alpha=0.4)
    title = f"The weakest of {len(cards)} classes" if len(cards) > _NAMED else None
    style.legend(ax, lines, names, loc="lower right", title=title, title_fontsize="small")
    ax.set(xlim=(-0.01, 1), ylim=(0, 1.01))
    ax.set(xlabel="False alarms (1 − specificity)", ylabel="Cases found (sensitivity)")
    ax.grid(color=style.FAINT)
    style.percent(ax.xaxis, ax.yaxis)
    return ax


def cost(
    model: Any,
    X: Any,
    y: Any,
    *,
    costs: Mapping[tuple[Any, Any], float] | None = None,
    positive: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """For two classes: the cost per row of saying `positive` from each probability upwards.

    `costs` are the model's unless given, and a mistake that they leave out costs 1.
    """
    core, batch = labelled(model, X, y)
    if len(core.classes) != 2:
        raise LidstoneError(f"A threshold parts two classes. The model has {len(core.classes)}.")
    if costs is not None:
        core = core.with_settings(costs=costs)
    card = scored(core, batch, positive, to_prior=True)
    return noted(draw_cost(card, ax), card)


def draw_cost(card: Scorecard, ax: Axes | None) -> Axes:
    order = [1 - card.positive, card.positive]
    costs = 1 - np.eye(2) if card.costs is None else card.costs[np.ix_(order, order)]
    alarm, miss = costs[0, 1] - costs[0, 0], costs[1, 0] - costs[1, 1]  # beyond a right answer's
    falling, alarms, hits = card.curve()
    if_never = costs[0, 0] * alarms[-1] + costs[1, 0] * hits[-1]
    totals = if_never + np.append(0, alarm * alarms - miss * hits)
    implied = np.clip(alarm / (alarm + miss), 0, 1) if alarm + miss > 0 else 0.5
    thresholds = np.union1d(np.linspace(0, 1, 501), implied)
    means = totals[np.searchsorted(-falling, -thresholds, "right")] / (alarms[-1] + hits[-1])
    ax, plain = style.axes(ax), bool((costs == 1 - np.eye(2)).all())
    ax.plot(thresholds, means, color=style.BLUE, linewidth=2)
    used, best = int(np.searchsorted(thresholds, implied)), int(means.argmin())
    marks = ax.plot(implied, means[used], "o", color=style.RED, markersize=8, clip_on=False)
    marks += ax.plot(thresholds[best], means[best], "x", color=style.INK, clip_on=False)
    names = f"Set by the costs: {implied:.0%}", f"Best on these rows: {thresholds[best]:.0%}"
    style.legend(ax, marks, names, loc="upper center")
    ax.set(xlim=(0, 1), ylabel="Share of rows wrong" if plain else "Cost per row")
    # The spikes at either end would flatten the part where a choice is made.
    if means.min() > 0:
        ax.set_ylim(0, 1.3 * max(means[25:-25].max(), means[used]))
    literal(ax.set_xlabel(f"Threshold for saying {short(card.classes[card.positive], 24)}"))
    ax.grid(color=style.FAINT)
    style.percent(ax.xaxis, *[ax.yaxis] * plain)
    return ax
