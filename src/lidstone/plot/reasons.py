"""One prediction, taken apart."""

from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes

from lidstone.errors import LidstoneError
from lidstone.insight.explain import BASELINE, OTHER, explain
from lidstone.insight.naming import item_names, word_columns
from lidstone.plot import style
from lidstone.plot.inputs import unwrap
from lidstone.plot.lettering import literal, rounded, short


def evidence(
    model: Any, X: Any, row: int = 0, *, top: int = 12, against: Any = None, ax: Axes | None = None
) -> Axes:
    """The `top` words or cells of a row of X, for its predicted class against the runner-up.

    The bars, with the baseline and the rest, add up to the log-odds. `against` names the rival.
    """
    core, rows = unwrap(model, [X] if isinstance(X, str) else X)
    if not -len(rows) <= row < len(rows):
        raise LidstoneError(f"X has {len(rows):,} rows, so there is no row {row}.")
    lines = explain(core, rows[np.array([row % len(rows)])], top, against)
    amounts, plain = lines["evidence"].to_numpy(), lines["column"].is_in([BASELINE, OTHER])
    names = item_names(word_columns(core.plan))
    items = lines.select(pl.when(plain).then("column").otherwise(names)).to_series()
    ax = style.axes(ax, 4.6 + 0.07 * min(max(map(len, items)), 60), 1.4 + 0.27 * len(lines))
    colours = np.where(plain, style.GREY, np.where(amounts > 0, style.BLUE, style.RED))
    finite = np.isfinite(amounts)  # a class with a prior of 0 is infinitely unlikely
    bars = ax.barh(range(len(lines)), np.where(finite, amounts, 0), 0.7, color=colours.tolist())
    size, texts = style.type_size(ax, len(lines)), [f"{x:+.2f}".replace("-", "−") for x in amounts]
    ax.bar_label(bars, texts, padding=3, fontsize=0.9 * size)
    style.name_ticks(ax.yaxis, [rounded(item) for item in items], 60)
    ax.axvline(0, color=style.GREY, linewidth=0.8)
    ax.spines["left"].set_visible(False)
    ax.use_sticky_edges = False
    ax.margins(x=0.2)
    ax.locator_params(axis="x", nbins=6)
    ax.set_ylim(len(lines) - 0.4, -0.6)
    ax.set_xlabel(f"Evidence, in log-odds: {amounts.sum():+.2f} in all")
    label, rival = short(lines["label"][0], 28), short(lines["against"][0], 28)
    space = "\n" if len(label + rival) > 24 else " "
    literal(ax.set_title(f"For “{label}”{space}against “{rival}”", fontsize="medium", loc="left"))
    return ax
