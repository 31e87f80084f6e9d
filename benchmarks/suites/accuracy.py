"""Accuracy and calibration on every public set, with one setting of each model for all sets."""

from collections.abc import Callable, Iterator
from functools import partial
from statistics import fmean
from typing import Any

import numpy as np
import pandas as pd

from benchmarks import chart, markdown, measure, quality, tabular
from benchmarks.data import Split
from benchmarks.quality import DEFAULT, REFINED, Field, fitter, is_peer, score
from benchmarks.run import Figures, Run
from lidstone import NaiveBayes

Scores = dict[str, dict[str, Figures]]  # by data set, then by model

MEAN = "Mean"
METRICS = {"accuracy": "accuracy, %", "log_loss": "log loss", "ece": "calibration error"}
TIMED_ON = {"Text": "20newsgroups", "Tables": "adult"}
# The field, set, model and metric; the worst acceptable figure; and the aim.
TARGETS = (
    ("Text", MEAN, DEFAULT, "accuracy", 0.894, 0.900),
    ("Text", MEAN, REFINED, "accuracy", 0.904, 0.910),
    ("Text", "imdb", REFINED, "accuracy", 0.913, 0.919),
    ("Text", MEAN, DEFAULT, "ece", 0.021, None),
    ("Tables", MEAN, DEFAULT, "accuracy", 0.899, 0.907),
    ("Tables", MEAN, DEFAULT, "log_loss", 0.231, 0.210),
)


def report(run: Run) -> str:
    fields = quality.fields(run)
    scores = {field.title: _scores(run, field) for field in fields}
    sections = {"Targets": markdown.table([_target(scores, *target) for target in TARGETS])}
    for title, by_set in scores.items():
        for metric, label in METRICS.items():
            sections[f"{title}: {label}"] = _per_set(by_set, metric)
    sections["Text and columns together"] = markdown.table(list(_together(run)))
    panels = [_panel(run, field, scores[field.title][MEAN]) for field in fields]
    if all(panel.points for panel in panels):
        chart.draw(panels, (markdown.DOCS if run.write else run.scratch) / "speed-accuracy.svg")
    return "\n\n".join(f"### {title}\n\n{table}" for title, table in sections.items())


def _scores(run: Run, field: Field) -> Scores:
    scores: Scores = {name: {} for name in field.sets}
    for name in field.sets:
        for model, make in field.models(name).items():
            scoring = partial(score, fitter(make), partial(field.splits, name))
            scores[name][model] = run.figures(f"{name}: {model}", is_peer(model), scoring)
    means = {}
    for model in scores[field.sets[0]]:
        found = [scores[name][model] for name in field.sets]
        means[model] = {m: fmean(f[m] for f in found) for m in found[0]} if all(found) else {}
    return scores | {MEAN: means}


def _shown(metric: str, value: float | None) -> str:
    return "" if value is None else f"{100 * value:.1f}" if metric == "accuracy" else f"{value:.3f}"


def _merit(metric: str, value: float) -> float:
    return value if metric == "accuracy" else -value


def _per_set(scores: Scores, metric: str) -> str:
    rows = []
    for name, models in scores.items():
        values = {model: figures.get(metric) for model, figures in models.items()}
        found = [value for value in values.values() if value is not None]
        best = _shown(metric, max(found, key=partial(_merit, metric), default=None))
        cells = {model: _shown(metric, value) for model, value in values.items()}
        rows.append(
            {"Set": name} | {m: f"**{c}**" if c == best != "" else c for m, c in cells.items()}
        )
    return markdown.table(rows)


def _target(
    scores: dict[str, Scores], field: str, name: str, model: str, metric: str, *bars: float | None
) -> dict[str, str]:
    values = {m: figures[metric] for m, figures in scores[field][name].items() if metric in figures}
    ours, (least, aim) = values.get(model), bars
    peer = max(filter(is_peer, values), key=lambda m: _merit(metric, values[m]), default=None)
    met = None if ours is None else _merit(metric, ours) >= _merit(metric, least)
    return {
        "Figure": f"{field}, {name.lower()}: {METRICS[metric]}",
        "Model": model,
        "Ours": _shown(metric, ours),
        "Best peer": f"{_shown(metric, values[peer])} ({peer})" if peer else "",
        "Target": _shown(metric, least),
        "Met": markdown.VERDICTS[met],
        "Aim": _shown(metric, aim),
    }


def _cells(figures: Figures) -> dict[str, str]:
    return {label.capitalize(): _shown(m, figures.get(m)) for m, label in METRICS.items()}


def _together(run: Run) -> Iterator[dict[str, str]]:
    def fit(text: str, part: str, X: pd.DataFrame, y: np.ndarray) -> NaiveBayes:
        ignored = {"text": X.columns.drop(text), "columns": [text], "both": []}[part]
        return NaiveBayes(kinds={text: "text"} | dict.fromkeys(ignored, "ignore")).fit(X, y)

    for name, text, load in (
        ("20newsgroups", "body", partial(tabular.posts, run)),
        ("titanic", "Name", partial(tabular.splits, run, "titanic", text="Name")),
    ):
        found = {
            part: run.figures(
                f"{name}, {part}: {DEFAULT}", False, partial(score, partial(fit, text, part), load)
            )
            for part in ("text", "columns", "both")
        }
        *alone, both = found.values()
        better = (
            all(both["accuracy"] > f["accuracy"] for f in alone) if all(found.values()) else None
        )
        for part, figures in found.items():
            verdict = markdown.VERDICTS[better] if part == "both" else ""
            yield {"Set": name, "Given": part, **_cells(figures), "Beats either part": verdict}


def _pieces(X: Any, y: np.ndarray, count: int) -> list[tuple[Any, np.ndarray]]:
    """Equal shares of the rows, dealt in turn."""
    return [(getattr(X, "iloc", X)[start::count], y[start::count]) for start in range(count)]


def _panel(run: Run, field: Field, means: dict[str, Figures]) -> chart.Panel:
    """Times are jobs of their own, named "speed": unlike scores, they need a quiet machine."""
    name, points = TIMED_ON[field.title], {}

    def timed(make: Callable[[], Any], warm_up: bool) -> Figures:
        split: Split = field.splits(name)[0]

        def work() -> None:
            make().fit(split.X, split.y).predict(split.new)

        if warm_up:
            work()
        return measure.call(work)

    for model, make in field.models(name).items():
        peer = is_peer(model)
        time = run.figures(f"speed, {name}: {model}", peer, partial(timed, make, not peer))
        if time and means[model]:
            points[model] = chart.Point(time["seconds"], means[model]["accuracy"], peer)
    return chart.Panel(f"{field.title}: mean accuracy on {len(field.sets)} sets", name, points)
