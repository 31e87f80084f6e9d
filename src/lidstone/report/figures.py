"""Plots as SVG to set in the page. Their words stay text, so the browser's fonts draw them."""

import io
import re
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from markupsafe import Markup, escape
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lidstone.errors import LidstoneError
from lidstone.evaluation.metrics import labels_of
from lidstone.plot.lettering import short
from lidstone.plot.quality import draw_confusion, draw_reliability
from lidstone.plot.risk import draw_decision_curve, draw_risk
from lidstone.plot.spread import draw_distributions
from lidstone.plot.thresholds import draw_cost, draw_roc
from lidstone.plot.variable import Variable
from lidstone.report.review import LabelReview, Review

_WIDTH = 4.3  # in inches: two fit across the page, and one is legible on a phone
_CLASSES = 12
_NO_METADATA = dict.fromkeys(["Creator", "Date", "Format", "Type"])


def confusion(found: Review) -> Markup:
    labels = labels_of(found.summary)
    count, longest = min(len(labels), _CLASSES), min(max(len(str(name)) for name in labels), 32)
    slant = 0.055 * longest * (count * longest > 30)
    size = max(_WIDTH, 1.6 + 0.3 * count + 0.07 * longest), max(2.6, 0.9 + 0.3 * count) + slant
    return _svg("Rows by true and predicted class", size, draw_confusion, found.summary, _CLASSES)


def reliability(found: Review) -> Markup:
    return _svg("Accuracy against confidence", (_WIDTH, 3.7), draw_reliability, found.summary)


def risk(found: Review) -> Markup:
    return _svg("Observed rate against predicted risk", (_WIDTH, 3.7), draw_risk, found.summary)


def decision_curve(found: Review) -> Markup:
    return _svg("Net benefit against threshold", (_WIDTH, 3.3), draw_decision_curve, found.card)


def label_reliability(found: LabelReview) -> Markup:
    def draw(ax: Axes) -> None:
        answers = found.summary["rows"] * len(found.model.labels)  # one for each row and label
        draw_reliability(found.summary | {"rows": answers}, ax)
        ax.set(xlabel="Probability given to a label", ylabel="How often the row had it")

    return _svg("Labels that were true, against their probability", (_WIDTH, 3.7), draw)


def roc(found: Review) -> Markup:
    return _svg("Cases found against false alarms", (_WIDTH, 3.3), draw_roc, [found.card])


def cost(found: Review) -> Markup:
    return _svg("Cost against threshold", (_WIDTH, 3.3), draw_cost, found.card)


def distributions(found: Review, names: list[str]) -> list[Markup]:
    model, sample, drawn = found.model, found.examined.sample, []
    size = _WIDTH, 2.9 if len(model.classes) <= 3 else 3.8
    for name in names:
        with suppress(LidstoneError):  # the column is empty in these rows
            given = model, Variable.of(model, sample.rows, name, most_levels=8), sample.y, 8
            drawn.append(_svg(f"{short(name)} by class", size, draw_distributions, *given))
    return drawn


def _svg(title: str, size: tuple[float, float], draw: Callable[..., Any], *given: Any) -> Markup:
    # The salt makes the page the same each time, and ids differ between its figures.
    settings = {"svg.fonttype": "none", "svg.hashsalt": title, "font.size": 9.5}
    with style.context(["default", settings]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure, out = Figure(size, layout="constrained"), io.StringIO()
        draw(*given, figure.subplots())
        figure.savefig(out, format="svg", metadata=_NO_METADATA, transparent=True)
    # Matplotlib has escaped the words, so these patterns can only match its own tags.
    box, body = re.findall(r'<svg [^>]*(viewBox="[^"]*")[^>]*>(.*)', out.getvalue(), re.S)[0]
    body = re.sub(r'<g id="[^"]*"', "<g", body)
    sized = f'style="--width:{size[0] * 100:.0f}px"'
    return Markup(f'<svg {box} {sized} role="img" aria-label="{escape(title)}">{body}')
