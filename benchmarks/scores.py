"""Scores of models on data sets, as Markdown."""

from functools import partial

from benchmarks import markdown
from benchmarks.run import Figures

Scores = dict[str, dict[str, Figures]]  # by data set, then by model

MEAN = "Mean"
METRICS = {"accuracy": "accuracy, %", "log_loss": "log loss", "ece": "calibration error"}
LABEL_METRICS = {
    "micro_f1": "micro F1, %",
    "macro_f1": "macro F1, %",
    "precision_at_1": "precision at 1, %",
}
_SHARES = ("accuracy", *LABEL_METRICS)  # shown as percentages; the others are losses


def shown(metric: str, value: float | None) -> str:
    return "" if value is None else f"{100 * value:.1f}" if metric in _SHARES else f"{value:.3f}"


def merit(metric: str, value: float) -> float:
    return value if metric in _SHARES else -value


def per_set(scores: Scores, metric: str) -> str:
    rows = []
    for name, models in scores.items():
        values = {model: figures.get(metric) for model, figures in models.items()}
        found = [value for value in values.values() if value is not None]
        best = shown(metric, max(found, key=partial(merit, metric), default=None))
        cells = {model: shown(metric, value) for model, value in values.items()}
        rows.append(
            {"Set": name} | {m: f"**{c}**" if c == best != "" else c for m, c in cells.items()}
        )
    return markdown.table(rows)
