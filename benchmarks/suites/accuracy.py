"""Accuracy and calibration on every public set, with one setting of each model for all sets."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from statistics import fmean
from typing import Any

import numpy as np
import pandas as pd

from benchmarks import (
    accuracy_targets,
    chart,
    few_labels,
    markdown,
    measure,
    quality,
    several_labels,
    tabular,
)
from benchmarks.data import Split
from benchmarks.quality import DEFAULT, Field, is_peer, score
from benchmarks.run import Figures, Run
from benchmarks.scores import MEAN, METRICS, Scores, per_set, shown
from lidstone import NaiveBayes

TIMED_ON = {"Text": "20newsgroups", "Tables": "adult"}


def report(run: Run) -> str:
    fields = (*quality.fields(run), *few_labels.fields(run))
    scores = _scores(run, fields)
    several = several_labels.scores(run), several_labels.times(run)
    sections = {"Targets": accuracy_targets.table(run, scores, *several)}
    for title, by_set in scores.items():
        for metric, label in METRICS.items():
            if metric != "ece" or title in TIMED_ON:
                sections[f"{title}: {label}"] = per_set(by_set, metric)
    sections["Text and columns together"] = markdown.table(list(_together(run)))
    sections |= several_labels.sections(*several)
    panels = [_panel(run, f, scores[f.title][MEAN]) for f in fields if f.title in TIMED_ON]
    if all({point.peer for point in panel.points.values()} == {False, True} for panel in panels):
        chart.draw(panels, (markdown.DOCS if run.write else run.scratch) / "speed-accuracy.svg")
    return "\n\n".join(f"### {title}\n\n{table}" for title, table in sections.items())


def _scores(run: Run, fields: Sequence[Field]) -> dict[str, Scores]:
    """Set by set, so that the encoder still remembers its texts. Fields may share a job."""
    scores: dict[str, Scores] = {f.title: {name: {} for name in f.sets} for f in fields}
    done: dict[str, Figures] = {}
    for name in dict.fromkeys(name for field in fields for name in field.sets):
        for field in (field for field in fields if name in field.sets):
            for model in field.models(name):
                job = f"{name}{field.variant}: {model}"
                if job not in done:
                    done[job] = run.figures(job, is_peer(model), partial(field.score, name, model))
                scores[field.title][name][model] = done[job]
    return {title: by_set | {MEAN: _means(by_set)} for title, by_set in scores.items()}


def _means(scores: Scores) -> dict[str, Figures]:
    means = {}
    for model in next(iter(scores.values())):
        found = [models[model] for models in scores.values()]
        means[model] = {m: fmean(f[m] for f in found) for m in found[0]} if all(found) else {}
    return means


def _cells(figures: Figures) -> dict[str, str]:
    return {label.capitalize(): shown(m, figures.get(m)) for m, label in METRICS.items()}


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
