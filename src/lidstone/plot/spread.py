"""What each class looks like in one column."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from lidstone.kernels.arrays import Array, Floats, Ints
from lidstone.model.model import Model
from lidstone.plot import style
from lidstone.plot.inputs import labelled
from lidstone.plot.lettering import short
from lidstone.plot.variable import Variable

_BINS, _MOST_BARS = 30, 3
_ABOVE: dict[str, Any] = {"loc": "lower right", "bbox_to_anchor": (1, 1), "borderaxespad": 0}


def distributions(
    model: Any, X: Any, y: Any, column: str | int, *, top: int = 26, ax: Axes | None = None
) -> Axes:
    """A column's values in each of the `top` largest classes, with any Gaussian that was fitted."""
    core, batch = labelled(model, X, y)
    rows, truth = batch.rows, batch.labels.among(core.classes)
    return draw_distributions(core, Variable.of(core, rows, column), truth, top, ax)


def draw_distributions(
    model: Model, variable: Variable, truth: Ints, top: int, ax: Axes | None
) -> Axes:
    sizes = np.bincount(truth[truth >= 0])
    shown = np.sort(np.argsort(-sizes, kind="stable")[: min(top, np.count_nonzero(sizes))])
    edges, values = _edges(variable), [variable.values[truth == k] for k in shown]
    counts = np.array([np.histogram(some, edges)[0] for some in values])
    if variable.levels:
        return _shares(model, variable, shown, counts / sizes[shown, None], ax)
    present = np.array([[max(np.isfinite(some).sum(), 1)] for some in values])
    return _ridges(model, variable, shown, counts / present / np.diff(edges), ax)


def _shares(model: Model, variable: Variable, shown: Array, shares: Array, ax: Axes | None) -> Axes:
    """Bars side by side for a few classes, and a shaded table for more."""
    names, (count, levels) = model.classes[shown].tolist(), shares.shape
    if count > _MOST_BARS:
        ax = style.axes(ax, 3.4 + 0.38 * count, 2.2 + 0.3 * levels)
        texts = np.vectorize(lambda share: f"{share:.0%}" if share >= 0.005 else "")(shares.T)
        style.heat_map(ax, shares.T, texts, range(levels), names)
    else:
        ax, thickness = style.axes(ax, 6.4, 1.4 + 0.16 * count * levels), 0.8 / count
        tops, colours = np.arange(levels) - 0.4, _class_colours(model, shown)
        bars = [
            ax.barh(tops + i * thickness, shares[i], thickness, align="edge", color=colours[i])
            for i in range(count)
        ]
        style.legend(ax, bars, [short(name, 20) for name in names], ncols=count, **_ABOVE)
        ax.set_ylim(levels - 0.5, -0.5)
        ax.grid(axis="x", color=style.FAINT)
        style.percent(ax.xaxis)
    variable.label(ax.yaxis)
    ax.set_xlabel("Share of the class")
    return ax


def _ridges(
    model: Model, variable: Variable, shown: Array, density: Array, ax: Axes | None
) -> Axes:
    """Each class's histogram on a line of its own, the first at the top."""
    ax, edges = style.axes(ax, 6.4, max(3, 1 + 0.3 * len(shown))), _edges(variable)
    scale, fine = 0.9 / density.max(), np.linspace(edges[0], edges[-1], 200)
    bases = np.arange(len(shown)) + 0.45
    for base, heights, colour in zip(bases, density, _class_colours(model, shown), strict=True):
        ax.stairs(base - scale * heights, edges, baseline=base, fill=True, color=colour, alpha=0.8)
        ax.axhline(base, color=style.GREY, linewidth=0.5)
    if (bells := _bells(model, variable, fine)) is not None:
        curves = ax.plot(fine, bases - np.minimum(scale * bells[:, shown], 1), c=style.INK, lw=1)
        style.legend(ax, curves[:1], ["The model's Gaussian"], **_ABOVE)
    ax.set(xlim=edges[[0, -1]], ylim=(len(shown) - 0.55, -0.6))
    ax.spines["left"].set_visible(False)
    style.name_ticks(ax.yaxis, model.classes[shown].tolist())
    variable.label(ax.xaxis)
    return ax


def _class_colours(model: Model, shown: Array) -> list[str]:
    few = len(model.classes) <= len(style.PALETTE)
    return [
        style.PALETTE[k if few else i * (len(shown) <= _MOST_BARS)] for i, k in enumerate(shown)
    ]


def _edges(variable: Variable) -> Floats:
    """Whole numbers get bins of whole widths, or some would hold more of them than others."""
    low, high = variable.span()
    if variable.levels:
        return np.arange(low, high + 1)
    if not variable.whole or high - low > 1e6:
        return np.linspace(low, high, _BINS + 1)
    step = np.ceil((high - low) / _BINS)
    return np.arange(np.ceil(low) - 0.5, high + step, step)


def _bells(model: Model, variable: Variable, x: Floats) -> Array | None:
    """The fitted density, by x and class, if the column is Gaussian."""
    family = next(f for f in model.statistics.primary.values() if variable.column in f.columns)
    return family.density(family.columns.index(variable.column), x)
