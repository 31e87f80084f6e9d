"""Fills the templates. Whatever is not a figure is escaped on its way in."""

from collections import defaultdict
from functools import partial
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from lidstone import __version__
from lidstone.evaluation.metrics import Scorecard, mix_ups, supports
from lidstone.files import printable
from lidstone.insight.bands import plain_columns
from lidstone.insight.inspect import Inspection, inspect
from lidstone.insight.layout import brief
from lidstone.model.model import Model
from lidstone.plot.risk import NetBenefit
from lidstone.report import figures, wording
from lidstone.report.jobs import Job, job_of
from lidstone.report.label_verdict import label_verdict, weakest_first
from lidstone.report.measures import MEASURES, measured
from lidstone.report.points import FEW_OF_A_CLASS
from lidstone.report.review import LabelReview, Review
from lidstone.report.risk_verdict import flat_brier
from lidstone.report.verdict import verdict

_THRESHOLDS = (0.05, 0.1, 0.25, 0.5, 0.75, 0.9)
_LOW_THRESHOLDS = (0.01, 0.02, 0.05, 0.1, 0.25, 0.5)  # for a class that is rarer than _RARE
_RARE = 0.1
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
    templates.filters["number"] = wording.number
    model = found.model
    inspection = inspect(model, 12 if len(model.classes) <= 4 else 8)
    shared: dict[str, Any] = {
        "title": title,
        "data": data,
        "version": __version__,
        "figures": figures,
        "measures": MEASURES,
        "measured": partial(measured, found.summary),
        "subgroups": found.summary["by"]["groups"] if "by" in found.summary else [],
    }
    shared |= {"found": found, "summary": found.summary, "inspection": inspection}
    if isinstance(found, LabelReview):
        return templates.get_template("labels.html").render(shared | _of_labels(found, inspection))
    return templates.get_template("page.html").render(shared | _of_classes(found, inspection))


def _of_classes(found: Review, inspection: Inspection) -> dict[str, Any]:
    several = len(found.model.plan.used) > 1
    influence = found.influence().rows() if several else []
    columns = [column.name for column in plain_columns(found.model)]
    ranked = [name for name, _ in influence] if several else columns
    summary, job = found.summary, job_of(found)
    both = summary.get("roc_auc") is not None
    rare = both and summary["observed"] < _RARE * supports(summary).sum()
    levels = _LOW_THRESHOLDS if rare else _THRESHOLDS
    return {
        "job": job,
        "verdict": verdict(found, job),
        "flat_brier": flat_brier(summary),
        "target": found.model.decider().summary(),
        "compared": _compared(summary, job),
        "benefits": zip(*NetBenefit.of(found.card, np.array(levels)), strict=True) if both else [],
        "influence": influence,
        "telling": _telling(found.model, inspection),
        "plotted": figures.distributions(found, [n for n in ranked if n in columns][:_PLOTTED]),
        "thresholds": _thresholds(found.card, levels) if both else [],
        "mix_ups": mix_ups(found.summary)[:_MIX_UPS],
    }


def _of_labels(found: LabelReview, inspection: Inspection) -> dict[str, Any]:
    listed, telling = weakest_first(found.summary)[:_MOST_LABELS], _telling(found.model, inspection)
    names = {row["label"] for row in listed}
    return {
        "verdict": label_verdict(found),
        "listed": listed,
        "compared": ("micro_precision", "micro_recall", "micro_f1"),
        "few": FEW_OF_A_CLASS,
        "telling": telling[:10] + [signs for signs in telling[10:] if signs[0] in names],
        "influence": [],
        "plotted": [],
    }


def _compared(summary: dict[str, Any], job: Job) -> tuple[str, ...]:
    """The metrics that are shown for each subgroup."""
    if job == "router":
        return "answered", "precision"
    if "positive" not in summary:
        return "accuracy", "macro_f1"
    own = ("calibration_slope",) if job == "risk" else ("sensitivity", "specificity")
    return "roc_auc", "observed_over_expected", *own


def _shown(value: Any) -> Any:
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _telling(model: Model, inspection: Inspection) -> list[tuple[Any, list[str]]]:
    """Each class's most telling words and values, from the largest class down."""
    items = defaultdict(list)
    for label, column, value, *_ in inspection.telling.iter_rows():
        items[label].append(wording.item_name(model, column, value))
    largest = inspection.classes.sort("rows", descending=True, maintain_order=True)["label"]
    return [(label, items[label]) for label in largest if items[label]]


def _thresholds(
    card: Scorecard, levels: tuple[float, ...]
) -> list[tuple[float, float, float, float | None]]:
    """Sensitivity, specificity and precision at a few thresholds."""
    falling, alarms, hits = card.curve()
    at = np.searchsorted(-falling, np.negative(levels), "right")
    hits_at, alarms_at = np.append(0, hits)[at], np.append(0, alarms)[at]
    return [
        (t, hit / hits[-1], 1 - alarm / alarms[-1], hit / (hit + alarm) if hit + alarm else None)
        for t, hit, alarm in zip(levels, hits_at, alarms_at, strict=True)
    ]
