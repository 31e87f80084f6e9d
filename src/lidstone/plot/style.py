"""The look that all plots share, and the one chart that two of them draw."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import LinearSegmentedColormap, PowerNorm, to_rgba_array
from rich.cells import cell_len

from lidstone.kernels.arrays import Array, Floats2
from lidstone.plot.lettering import literal, short

# Okabe and Ito's palette, which colour-blind readers can tell apart.
PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7a5195", "#8c6d31")
BLUE, RED = PALETTE[:2]
GREY, FAINT, INK = "#78828c", "#e4e8ec", "#1c2733"
_SHADES = LinearSegmentedColormap.from_list("shades", ["#ffffff", "#8ec1e3", "#00568a"])


def axes(ax: Axes | None, width: float = 5.6, height: float = 4.0) -> Axes:
    """The given axes, or those of a new figure of this size in inches."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=(width, height), layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(GREY)
    ax.tick_params(color=GREY)
    ax.set_axisbelow(True)
    return ax


def colours(count: int) -> Array:
    """A colour for each class, as rows of red, green, blue and opacity."""
    if count <= len(PALETTE):
        return to_rgba_array(PALETTE[:count])
    return np.asarray(colormaps["turbo"](0.05 + 0.9 * (np.arange(count) * 0.618034 % 1)))


def percent(*sides: Axis) -> None:
    for side in sides:
        side.set_major_formatter(lambda share, _: f"{100 * share:g}%")


def legend(ax: Axes, handles: Sequence[Any], labels: Sequence[str], **options: Any) -> None:
    box = ax.legend(handles, labels, fontsize="small", edgecolor="none", framealpha=0.85, **options)
    literal(*box.get_texts())


def type_size(ax: Axes, lines: float, across: bool = False) -> float:
    """The size, in points, at which so many lines of type fit down the axes or across them."""
    return float(np.clip(0.62 * _room(ax, across) / max(lines, 1), 4, 10))


def _room(ax: Axes, across: bool) -> float:
    return float((ax.bbox.width if across else ax.bbox.height) * 72 / ax.figure.dpi)


def name_ticks(side: Axis, labels: Sequence[object], width: int = 32) -> None:
    """Label the positions 0, 1, 2, ... Along the bottom, labels slant unless they fit level."""
    ax, across = side.axes, side is side.axes.xaxis
    names, size = [short(label, width) for label in labels], type_size(ax, len(labels), across)
    side.set_ticks(range(len(names)), names, fontsize=size)
    side.set_tick_params(length=0)
    literal(*side.get_ticklabels())
    if across and max(map(cell_len, names)) * 0.65 * size * (len(names) + 1) > _room(ax, True):
        for text in side.get_ticklabels():
            text.set(rotation=50, horizontalalignment="right", rotation_mode="anchor")


def heat_map(
    ax: Axes, shares: Floats2, texts: Array, rows: Sequence[object], columns: Sequence[object]
) -> None:
    """A table, shaded by shares from 0 to 1. Cells show their texts, where there is room."""
    edges = (np.arange(size + 1) - 0.5 for size in shares.shape[::-1])
    # The curve keeps a share of a few percent visible.
    ax.pcolormesh(*edges, shares, cmap=_SHADES, norm=PowerNorm(0.6, 0, 1), ec=FAINT, lw=0.4)
    ax.set_ylim(len(rows) - 0.5, -0.5)
    ax.spines[:].set_visible(False)
    name_ticks(ax.yaxis, rows)
    name_ticks(ax.xaxis, columns)
    widest = max(map(len, texts.flat)) * 0.62
    size = min(type_size(ax, len(rows)), type_size(ax, len(columns) * widest, True))
    for i, j in np.argwhere(texts != "") if size > 4 else ():
        colour = "white" if shares[i, j] > 0.6 else INK
        ax.text(j, i, texts[i, j], ha="center", va="center", size=size, c=colour, in_layout=False)
