"""Fills the templates. Whatever is not a figure is escaped on its way in."""

from collections import defaultdict
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from lidstone import __version__
from lidstone.evaluation.metrics import Scorecard, mix_ups
from lidstone.files import printable
from lidstone.insight.inspect import Inspection, inspect
from lidstone.insight.layout import brief
from lidstone.plot.variable import plottable
from lidstone.report import figures, wording
from lidstone.report.review import Review
from lidstone.report.verdict import verdict

_THRESHOLDS = (0.05, 0.1, 0.25, 0.5, 0.75, 0.9)
_PLOTTED, _MIX_UPS = 4, 6


def render(found: Review, title: str, data: str = "") -> str:
    """`data` names the rows' source."""
    templates = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_shown,
    )
    templates.filters |= {"percent": wording.percent, "rows": wording.rows, "brief": brief}
    templates.filters |= {"quoted": wording.quoted, "label": wording.breakable}
    model = found.model
    inspection = inspect(model, 12 if len(model.classes) <= 4 else 8)
    several = len(model.plan.used) > 1
    influence = found.influence().rows() if several else []
    columns = [column.name for column in plottable(model)]
    ranked = [name for name, _ in influence] if several else columns
    return templates.get_template("page.html").render(
        title=title,
        data=data,
        version=__version__,
        found=found,
        summary=found.summary,
        verdict=verdict(found),
        inspection=inspection,
        influence=influence,
        telling=_telling(found, inspection),
        plotted=figures.distributions(found, [n for n in ranked if n in columns][:_PLOTTED]),
        thresholds=_thresholds(found.card) if found.summary.get("roc_auc") is not None else [],
        mix_ups=mix_ups(found.summary)[:_MIX_UPS],
        figures=figures,
    )


def _shown(value: Any) -> Any:
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _telling(found: Review, inspection: Inspection) -> list[tuple[Any, list[str]]]:
    """Each class's most telling words and values, from the largest class down."""
    items = defaultdict(list)
    for label, column, value, *_ in inspection.telling.iter_rows():
        items[label].append(wording.item_name(found.model, column, value))
    largest = inspection.classes.sort("rows", descending=True, maintain_order=True)["label"]
    return [(label, items[label]) for label in largest if items[label]]


def _thresholds(card: Scorecard) -> list[tuple[float, float, float, float | None]]:
    """Sensitivity, specificity and precision at a few thresholds."""
    falling, alarms, hits = card.curve()
    at = np.searchsorted(-falling, np.negative(_THRESHOLDS), "right")
    hits_at, alarms_at = np.append(0, hits)[at], np.append(0, alarms)[at]
    return [
        (t, hit / hits[-1], 1 - alarm / alarms[-1], hit / (hit + alarm) if hit + alarm else None)
        for t, hit, alarm in zip(_THRESHOLDS, hits_at, alarms_at, strict=True)
    ]
