"""The line that goes with figures for a stated prior."""

from typing import Any

from lidstone.evaluation.metrics import labels_of, supports
from lidstone.insight.layout import brief


def reweighting(summary: dict[str, Any]) -> str:
    """What to tell the reader of a card whose rows were reweighted."""
    shares = supports(summary) / supports(summary).sum()
    mix = zip(labels_of(summary), shares, strict=True)
    named = ", ".join(f"{brief(label, 30)} {100 * share:.3g}%" for label, share in mix)
    prior = f"the prior ({named})" if len(shares) <= 4 else "the prior"
    return f"Rows are reweighted to {prior}: figures and counts are for that mix."
