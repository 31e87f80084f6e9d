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
from lidstone.model.model import Model
from lidstone.plot.variable import plottable
from lidstone.report import figures, wording
from lidstone.report.label_verdict import label_verdict, weakest_first
from lidstone.report.review import LabelReview, Review
from lidstone.report.verdict import FEW_OF_A_CLASS, verdict

_THRESHOLDS = (0.05, 0.1, 0.25, 0.5, 0.75, 0.9)
_PLOTTED, _MIX_UPS = 4, 6
_MOST_LABELS = 200


def render(found: Review | LabelReview, title: str, data: str = "") -> str:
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
    shared: dict[str, Any] = {
        "title": title,
        "data": data,
        "version": __version__,
        "figures": figures,
    }
    shared |= {"found": found, "summary": found.summary, "inspection": inspection}
    if isinstance(found, LabelReview):
        return templates.get_template("labels.html").render(shared | _of_labels(found, inspection))
    return templates.get_template("page.html").render(shared | _of_classes(found, inspection))


def _of_classes(found: Review, inspection: Inspection) -> dict[str, Any]:
    several = len(found.model.plan.used) > 1
    influence = found.influence().rows() if several else []
    columns = [column.name for column in plottable(found.model)]
    ranked = [name for name, _ in influence] if several else columns
    return {
        "verdict": verdict(found),
        "influence": influence,
        "telling": _telling(found.model, inspection),
        "plotted": figures.distributions(found, [n for n in ranked if n in columns][:_PLOTTED]),
        "thresholds": _thresholds(found.card) if found.summary.get("roc_auc") is not None else [],
        "mix_ups": mix_ups(found.summary)[:_MIX_UPS],
    }


def _of_labels(found: LabelReview, inspection: Inspection) -> dict[str, Any]:
    listed, telling = weakest_first(found.summary)[:_MOST_LABELS], _telling(found.model, inspection)
    names = {row["label"] for row in listed}
    return {
        "verdict": label_verdict(found),
        "listed": listed,
        "few": FEW_OF_A_CLASS,
        "telling": telling[:10] + [signs for signs in telling[10:] if signs[0] in names],
        "influence": [],
        "plotted": [],
    }


def _shown(value: Any) -> Any:
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _telling(model: Model, inspection: Inspection) -> list[tuple[Any, list[str]]]:
    """Each class's most telling words and values, from the largest class down."""
    items = defaultdict(list)
    for label, column, value, *_ in inspection.telling.iter_rows():
        items[label].append(wording.item_name(model, column, value))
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
