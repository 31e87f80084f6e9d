"""How each of `evaluate`'s metrics is named and written, wherever the page shows it."""

from typing import Any

from lidstone.evaluation.metrics import labels_of
from lidstone.report.points import Figure
from lidstone.report.wording import quoted

# By key: its name, what it means, and its decimal places unless it is a percentage.
MEASURES: dict[str, tuple[str, str, int | None]] = {
    "accuracy": ("Accuracy", "of rows get the right answer", None),
    "macro_f1": ("Macro F1", "when every class counts equally (macro F1)", None),
    "micro_precision": ("Precision", "of the labels given are right (precision)", None),
    "micro_recall": ("Recall", "of the true labels are found (recall)", None),
    "micro_f1": ("Micro F1", "for right and found together (micro F1)", None),
    "answered": ("Answered", "of rows are answered", None),
    "precision": ("Right when answered", "of its answers are right (precision)", None),
    "sensitivity": ("Sensitivity", "of {it} rows are found (sensitivity)", None),
    "specificity": ("Specificity", "of {other} rows are cleared (specificity)", None),
    "ppv": ("Positive predictive value", "of {it} answers are right (precision)", None),
    "npv": ("Negative predictive value", "of {other} answers are right", None),
    "roc_auc": ("AUC", "for ranking rows by risk (AUC): 0.5 is chance, 1 is perfect", 2),
    "observed_over_expected": ("Observed / expected", "{it} rows for each one predicted", 2),
    "calibration_slope": ("Calibration slope", "is the calibration slope: 1 is ideal", 2),
    "brier": ("Brier score", "is the mean squared error of its risks (Brier score)", 3),
    "lr_positive": ("Positive likelihood ratio", "times the odds, after the answer {it}", 2),
    "lr_negative": ("Negative likelihood ratio", "times the odds, after the answer {other}", 2),
}


def pair_of(summary: dict[str, Any]) -> tuple[str, str]:
    """Of two classes, the positive one and the other, quoted."""
    labels = labels_of(summary)
    k = labels.index(summary["positive"])
    return quoted(labels[k]), quoted(labels[1 - k])


def measured(summary: dict[str, Any], key: str, group: dict[str, Any] | None = None) -> Figure:
    """A metric with its interval, of all the rows or of one subgroup."""
    _, meaning, places = MEASURES[key]
    if "positive" in summary:
        it, other = pair_of(summary)
        meaning = meaning.format(it=it, other=other)
    scores = group or summary
    ends = scores.get("intervals", {}).get(key)
    return Figure(scores.get(key), meaning, ends if ends and None not in ends else None, places)
