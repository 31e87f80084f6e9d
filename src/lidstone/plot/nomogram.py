"""The whole model in one picture: each column's evidence against its value."""

import textwrap
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from lidstone.columns import cells
from lidstone.columns.column import Column
from lidstone.columns.rows import Rows
from lidstone.errors import LidstoneError, require_count
from lidstone.insight.bands import Cells, plain_columns
from lidstone.insight.by_column import usual_side
from lidstone.insight.explain import named_classes
from lidstone.kernels.arrays import Floats
from lidstone.model.model import Model
from lidstone.model.statistics import CORRELATED, INTERACTIONS, UNLABELLED
from lidstone.plot import style
from lidstone.plot.inputs import unwrap
from lidstone.plot.lettering import literal, short
from lidstone.plot.variable import Variable

_ROWS, _ACROSS, _LEVELS = 4000, 3, 8
_FAINTEST = 0.05  # log-odds
_PANEL, _GAP, _HEAD, _FOOT = 1.45, 0.9, 0.55, 0.1  # heights, in inches


def nomogram(
    model: Any,
    X: Any,
    *,
    top: int = 12,
    toward: Any = None,
    against: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """The evidence of the `top` strongest columns, over their values in X, on one shared scale.

    It is for the class `toward`, `against` another. Of two classes, it is for the positive one
    unless you say otherwise. A note names what is not shown. The panels are `ax.child_axes`.
    """
    require_count("top", top)
    core, rows = unwrap(model, X)
    sides = _sides(core, toward, against)
    rows = rows[np.linspace(0, len(rows) - 1, min(len(rows), _ROWS)).astype(int)]
    evidence = _evidence(core, rows, sides) if len(rows) else {}
    varied = [column for column, own in evidence.items() if np.ptp(own)]
    if not (shown := sorted(varied, key=lambda column: -evidence[column].std())[:top]):
        raise LidstoneError(
            "A nomogram needs a column of numbers or categories whose evidence varies. "
            "Give a model of a table, and more of its rows."
        )
    down = -(-len(shown) // _ACROSS)
    height = down * (_PANEL + _GAP) + _HEAD + _FOOT
    ax = style.axes(ax, 9, height)
    ax.set_axis_off()
    panels: list[Axes] = []
    for at, column in enumerate(shown):
        line, place = divmod(at, _ACROSS)
        bottom = height - _HEAD - _PANEL - line * (_PANEL + _GAP)
        box = 0.06 + place * 0.94 / _ACROSS, bottom / height, 0.85 / _ACROSS, _PANEL / height
        panels.append(panel := ax.inset_axes(box, sharey=panels[0] if panels else None))
        _draw(panel, Variable.of(core, rows, column.name, _LEVELS), evidence[column])
        _mark_empty(panel, evidence[column][np.isnan(Cells.of(rows, column).values)])
        panel.tick_params(labelleft=not place, labelsize="small")
        panel.set_ylabel("" if place else "Log-odds")
    label, rival = (short(core.labels.tolist()[k], 28) for k in sides)
    title = ax.text(0, 1, f"Evidence for “{label}” against “{rival}”", va="top", size="large")
    note = ax.text(0, 0, textwrap.fill(_note(core, shown, sides), 135), size="small", c=style.GREY)
    literal(title, note)
    return ax


def _sides(model: Model, toward: Any, against: Any) -> tuple[int, int]:
    toward = usual_side(model, against) if toward is None else toward
    first, second = named_classes(model, toward, against)
    if first is not None and len(model.labels) == 2:
        second = 1 - first
    if first is None or second is None:
        raise LidstoneError(
            "A nomogram compares two classes. Name them with `toward` and `against`."
        )
    return first, second


def _evidence(model: Model, rows: Rows, sides: tuple[int, int]) -> dict[Column, Floats]:
    """What each column says alone, with what unlabelled rows taught about it."""
    pairs = np.repeat(np.array(sides, np.int32)[:, None], len(rows), axis=1)
    evidence = {column: np.zeros(len(rows)) for column in plain_columns(model)}
    for name, scorer in zip(model.statistics.families, model.scorer.families, strict=True):
        columns = scorer.family.columns
        if name.removeprefix(UNLABELLED) in model.statistics.primary and columns[0] in evidence:
            amounts = scorer.differences(scorer.read(rows), pairs)
            for column, own in zip(columns, amounts.T, strict=True):
                evidence[column] += own
    return evidence


def _draw(ax: Axes, variable: Variable, evidence: Floats) -> None:
    style.axes(ax).axhline(0, color=style.GREY, linewidth=0.6)
    ax.grid(axis="y", color=style.FAINT)
    low, high = variable.span()
    inside = np.flatnonzero((variable.values >= low) & (variable.values <= high))
    x, firsts = np.unique(variable.values[inside], return_index=True)
    y = evidence[inside[firsts]]
    if variable.levels:
        ax.bar(x, y, 0.6, color=np.where(y > 0, style.BLUE, style.RED).tolist())
        ax.use_sticky_edges = False
    else:
        ax.plot(x, y, color=style.BLUE, marker="o" * (len(x) <= _LEVELS), markersize=4)
    variable.label(ax.xaxis)
    # The name goes above, and categories slant less, or they would run into the next panel.
    ax.set_xlabel("")
    literal(ax.set_title(short(variable.column.name, 30), size="medium", pad=3))
    if variable.levels:
        for text in ax.get_xticklabels():
            text.set_rotation(min(text.get_rotation(), 22))
    elif not cells.is_date(variable.column.spelling):
        ax.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=variable.whole))


def _mark_empty(ax: Axes, evidence: Floats) -> None:
    if len(evidence) and abs(evidence[0]) >= _FAINTEST:
        line = ax.axhline(evidence[0], color=style.INK, linewidth=0.8, linestyle="--")
        style.legend(ax, [line], ["empty"], loc="lower right")


def _note(model: Model, shown: list[Column], sides: tuple[int, int]) -> str:
    families, start = model.statistics.families, model.scorer.intercept()
    hidden = []
    if others := [short(c.name, 20) for c in model.plan.used if c not in shown]:
        hidden.append(f"other columns ({_some(others)})")
    if (pairs := families.get(INTERACTIONS)) and model.head.weights[INTERACTIONS].any():
        weights = model.head.weights[INTERACTIONS]
        order = np.argsort(-weights)[: np.count_nonzero(weights)]
        hidden.append(f"pairs ({_some([short(pairs.name_of(j), 30) for j in order])})")
    if CORRELATED in families:
        hidden.append("what correlated numbers say together, which may outweigh their own curves")
    baseline = start[sides[0]] - start[sides[1]]
    rest = f" Not shown: {'; '.join(hidden)}." if hidden else ""
    return f"Evidence adds to a baseline of {baseline:+.2f}.{rest}"


def _some(names: list[str]) -> str:
    return ", ".join(names[:3]) + f" and {len(names) - 3:,} more" * (len(names) > 3)
