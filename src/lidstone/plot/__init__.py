"""Plots of a fitted model. Each draws on `ax`, or on a new figure, and returns the axes.

`model` is a `NaiveBayes`, a drop-in, or a scikit-learn pipeline that ends in one. `y` holds a
label for each row of `X`, or names a column of it.
"""

from lidstone.errors import needs_extra

with needs_extra("plot"):
    import matplotlib  # noqa: F401

from lidstone.plot.nomogram import nomogram
from lidstone.plot.quality import confusion, reliability, smoothing
from lidstone.plot.reasons import evidence
from lidstone.plot.regions import decision_regions
from lidstone.plot.risk import decision_curve
from lidstone.plot.spread import distributions
from lidstone.plot.thresholds import cost, roc

__all__ = [
    "confusion",
    "cost",
    "decision_curve",
    "decision_regions",
    "distributions",
    "evidence",
    "nomogram",
    "reliability",
    "roc",
    "smoothing",
]
