"""For two classes: whether predicted risks come true, and whether acting on them does good."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes

from lidstone.errors import LidstoneError
from lidstone.evaluation.metrics import Scorecard
from lidstone.kernels.arrays import Array
from lidstone.plot import style
from lidstone.plot.inputs import labelled, noted, scored
from lidstone.plot.lettering import literal, short


def draw_dots(
    ax: Axes,
    stated: Array,
    seen: Array,
    rows: Array,
    bars: tuple[Array, Array],
    sides: tuple[str, str],
) -> None:
    """What any calibration plot shows. `sides` name the corners above and below the diagonal."""
    ax.axline((0, 0), slope=1, color=style.GREY, linewidth=1, linestyle="--")
    ax.vlines(stated, *bars, color=style.BLUE, alpha=0.35, linewidth=2)
    sizes = 30 + 260 * rows / rows.sum()
    ax.scatter(stated, seen, sizes, style.BLUE, edgecolors="white", zorder=3, clip_on=False)
    notes: dict[str, Any] = {"transform": ax.transAxes, "color": style.GREY, "size": "small"}
    ax.text(0.03, 0.96, sides[0], va="top", **notes)
    ax.text(0.97, 0.03, sides[1], ha="right", **notes)
    ax.grid(color=style.FAINT)
    style.percent(ax.xaxis, ax.yaxis)


def draw_risk(summary: dict[str, Any], ax: Axes | None) -> Axes:
    groups = summary["risk_groups"]
    risk, observed, rows = np.array([(g["risk"], g["observed"], g["rows"]) for g in groups]).T
    low, high = np.array([group["interval"] for group in groups]).T
    ax = style.axes(ax, 4.8, 4.4)
    draw_dots(ax, risk, observed, rows, (low, high), ("risk too low", "risk too high"))
    top = min(1.08 * max(risk.max(), high.max(), 1e-4), 1.02)
    ax.set(xlim=(0, top), ylim=(0, top), ylabel="Observed rate")
    literal(ax.set_xlabel(f"Predicted risk of {short(summary['positive'], 24)}"))
    return ax


class NetBenefit(NamedTuple):
    """Cases found for each row, less false alarms at the odds of the threshold."""

    thresholds: Array
    model: Array
    everyone: Array  # of acting on all rows. That of acting on none is 0

    @classmethod
    def of(cls, card: Scorecard, thresholds: Array) -> NetBenefit:
        falling, alarms, hits = card.curve()
        alarms, hits = (np.append(0, count) / (alarms[-1] + hits[-1]) for count in (alarms, hits))
        at, odds = np.searchsorted(-falling, -thresholds, "right"), thresholds / (1 - thresholds)
        return cls(thresholds, hits[at] - odds * alarms[at], hits[-1] - odds * alarms[-1])


def decision_curve(
    model: Any, X: Any, y: Any, *, positive: Any = None, ax: Axes | None = None
) -> Axes:
    """For two classes: the net benefit of acting from each risk upwards, on all rows, or on none.

    The risk is that of `positive`: by default the model's, or else the second class.
    """
    core, batch = labelled(model, X, y)
    if len(core.classes) != 2:
        raise LidstoneError(
            f"A decision curve is for two classes. The model has {len(core.classes)}."
        )
    card = scored(core, batch, positive, to_prior=True)
    return noted(draw_decision_curve(card, ax), card)


def draw_decision_curve(card: Scorecard, ax: Axes | None) -> Axes:
    falling, alarms, hits = card.curve()
    if not (alarms[-1] and hits[-1]):
        raise LidstoneError("A decision curve needs rows of both classes.")
    rows = alarms + hits
    rate = hits[-1] / rows[-1]
    # Thresholds that hardly any row reaches would squash the part where a choice is made.
    top = min(max(falling[np.searchsorted(rows, 0.005 * rows[-1])], 3 * rate), 0.99)
    thresholds, model, everyone = NetBenefit.of(card, np.linspace(0, top, 199))
    ax = style.axes(ax)
    lines = ax.plot(thresholds, model, color=style.BLUE, linewidth=2, zorder=3)
    lines += ax.plot(thresholds, everyone, color=style.RED, linewidth=1.2, linestyle="--")
    lines += ax.plot([0, top], [0, 0], color=style.INK, linewidth=1)
    style.legend(ax, lines, ["Follow the model", "Treat all", "Treat none"], loc="best")
    ax.set(xlim=(0, top), ylim=(-0.25 * rate, 1.1 * rate), ylabel="Net benefit")
    name = short(card.classes[card.positive], 24)
    literal(ax.set_xlabel(f"Threshold risk of {name}"))
    ax.grid(color=style.FAINT)
    style.percent(ax.xaxis)
    return ax
