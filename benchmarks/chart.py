"""The chart of speed against accuracy."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator, PercentFormatter
from matplotlib.transforms import Bbox

from benchmarks import markdown

_OURS, _THEIRS = "#0b62c4", "#5d6670"
_STYLE = {"font.size": 10, "svg.hashsalt": "", "axes.spines.top": False, "axes.spines.right": False}
# Where a label may go, in order of preference: its offset in points, and its alignment.
_PLACES = (
    ((8, 0), "left", "center"),
    ((-8, 0), "right", "center"),
    *(((0, 7), side, "bottom") for side in ("center", "right", "left")),
    *(((0, -8), side, "top") for side in ("center", "right", "left")),
)


class Point(NamedTuple):
    seconds: float
    accuracy: float
    peer: bool


class Panel(NamedTuple):
    title: str
    timed_on: str
    points: dict[str, Point]


def draw(panels: Sequence[Panel], path: Path) -> None:
    with matplotlib.rc_context(_STYLE):
        figure = Figure(figsize=(10, 3.9), layout="constrained")
        FigureCanvasAgg(figure)
        pairs = list(zip(figure.subplots(1, 2, width_ratios=(4, 3)), panels, strict=True))
        for axes, panel in pairs:
            _plot(axes, panel)
        figure.draw_without_rendering()  # labels are placed against the final layout
        for axes, panel in pairs:
            _label(axes, panel.points)
        figure.savefig(path, metadata={"Date": None})


def _plot(axes: Axes, panel: Panel) -> None:
    for point in panel.points.values():
        axes.scatter(*point[:2], s=50, color=_THEIRS if point.peer else _OURS, zorder=2)
    axes.set_title(panel.title, loc="left", fontweight="bold")
    axes.set(xscale="log", xlabel=f"Time to fit and predict {panel.timed_on} (left is faster)")
    decades = np.log10([point.seconds for point in panel.points.values()])
    axes.set_xlim(10 ** np.floor(decades.min() - 0.05), 10 ** np.ceil(decades.max() + 0.05))
    axes.margins(y=0.15)
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: markdown.duration(value)))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5]))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.grid(color="#e8eaed")
    axes.set_axisbelow(True)


def _label(axes: Axes, points: dict[str, Point]) -> None:
    """Name each point, in the first place that is inside the axes and covers nothing."""
    centres = axes.transData.transform([point[:2] for point in points.values()])
    taken = [Bbox([centre - 5, centre + 5]) for centre in centres]
    for name, point in points.items():
        style = {"color": _THEIRS} if point.peer else {"color": _OURS, "fontweight": "bold"}
        label = axes.annotate(name.replace("`", ""), point[:2], (0, 0), textcoords="offset points")
        for offset, across, up in _PLACES:
            label.set(position=offset, ha=across, va=up, in_layout=False, **style)
            box = label.get_window_extent()
            if axes.bbox.x0 < box.x0 and box.x1 < axes.bbox.x1 and not box.count_overlaps(taken):
                break
        taken.append(box)
