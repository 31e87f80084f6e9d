"""What the model makes of two columns."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.patheffects import withStroke

from lidstone.columns.frames import FrameRows
from lidstone.columns.rows import Rows
from lidstone.errors import LidstoneError
from lidstone.insight.bands import plain_columns
from lidstone.kernels.arrays import Array, Floats
from lidstone.model import decisions
from lidstone.model.model import Model
from lidstone.plot import style
from lidstone.plot.inputs import labelled
from lidstone.plot.lettering import literal, short
from lidstone.plot.variable import Variable

_GRID, _MOST_POINTS = 300, 3000


def decision_regions(
    model: Any,
    X: Any,
    y: Any,
    columns: Sequence[str | int] | None = None,
    *,
    ax: Axes | None = None,
) -> Axes:
    """What the model predicts from two columns alone, paler where it is less sure, under the rows.

    `columns` are names or positions, by default the first two. The others are taken as missing.
    """
    core, batch = labelled(model, X, y)
    rows, truth = batch.rows, batch.labels.among(core.classes)
    columns = [column.name for column in plain_columns(core)[:2]] if columns is None else columns
    if isinstance(columns, str) or len(set(columns)) != 2:
        raise LidstoneError("Decision regions need two columns of numbers or categories.")
    across, up = variables = [Variable.of(core, rows, name) for name in columns]
    spans = [_padded(variable) for variable in variables]
    centres = [low + (np.arange(_GRID) + 0.5) * (high - low) / _GRID for low, high in spans]
    places = [side.ravel() for side in np.meshgrid(*centres)]
    decide, count = core.decider(), len(core.classes)

    def finish(scores: Array) -> Array:
        proba = decisions.probabilities(scores)
        return np.column_stack([decide(proba), proba.max(axis=1)])

    chosen, confidence = core.apply(_grid(core, variables, places), finish).T
    colours = np.vstack([style.colours(count), to_rgba(style.GREY)])  # -1 is unsure, or unknown
    image = colours[chosen.astype(int)]
    image[:, 3] = 0.08 + 0.27 * confidence**2
    ax = style.axes(ax, 6.4, 4.8)
    ax.imshow(image.reshape(_GRID, _GRID, 4), origin="lower", extent=(*spans[0], *spans[1]))
    random = np.random.default_rng(0)
    some = random.permutation(len(truth))[:_MOST_POINTS]
    # Rows with equal values would hide each other.
    points = [v.values[some] + v.whole * random.uniform(-0.3, 0.3, len(some)) for v in variables]
    size = np.clip(12_000 / len(some), 8, 24)
    ax.scatter(points[0], points[1], size, colours[truth[some]], edgecolors="white", linewidths=0.3)
    ax.set(xlim=spans[0], ylim=spans[1], aspect="auto")
    across.label(ax.xaxis)
    up.label(ax.yaxis)
    _name_regions(ax, core.classes, chosen.astype(int), places)
    return ax


def _padded(variable: Variable) -> tuple[float, float]:
    low, high = variable.span()
    half = 0.5 * variable.whole  # each whole number gets a band of its own
    margin = 0 if variable.levels else max(0.05 * (high - low), half)
    signed = low < 0 or variable.column.kind in ("gaussian", "histogram")
    return low - margin if signed else max(low - margin, -half), high + margin


def _grid(model: Model, variables: list[Variable], places: list[Floats]) -> Rows:
    given = {
        v.column.name: v.cells(np.rint(at) if v.whole else at)
        for v, at in zip(variables, places, strict=True)
    }
    blank = pl.repeat(None, _GRID**2, dtype=pl.Float64, eager=True)
    frame = pl.DataFrame({c.name: given.get(c.name, blank) for c in model.plan.columns})
    return FrameRows(frame)


def _name_regions(ax: Axes, classes: Array, chosen: Array, places: list[Floats]) -> None:
    """A legend for a few classes. With too many for colours, large regions are named."""
    if len(classes) <= len(style.PALETTE):
        dots = [ax.scatter([], [], color=colour) for colour in style.colours(len(classes))]
        style.legend(ax, dots, [short(label, 28) for label in classes])
        return
    halo = [withStroke(linewidth=3, foreground="white")]
    for k in np.flatnonzero(np.bincount(chosen[chosen >= 0]) > 0.012 * len(chosen)):
        x, y = (side[chosen == k] for side in places)
        offsets = [(side - side.mean()) / (side.std() or 1) for side in (x, y)]
        at = np.hypot(*offsets).argmin()  # inside the region, even if that is in pieces
        name = short(classes[k], 16)
        literal(
            ax.text(x[at], y[at], name, size="small", ha="center", va="center", path_effects=halo)
        )
