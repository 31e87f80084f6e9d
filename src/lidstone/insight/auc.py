"""The area under the ROC curve of held-out scores, with an interval that respects groups."""

from typing import Any

import numpy as np

from lidstone.evaluation.metrics import wilson
from lidstone.kernels.arrays import Array, Floats


def auc(scores: Floats, sought: Array, weights: Floats, groups: Array) -> dict[str, Any]:
    """`auc` and its 95% `interval`, from DeLong's variance with each group as one observation."""
    ranks, side = np.unique(scores, return_inverse=True)[1], sought.astype(int)
    shares = weights / np.bincount(side, weights)[side]
    others, own = (np.bincount(ranks, shares * (side == k)) for k in (0, 1))
    # For each row, the share of the other class that it is rightly ranked against.
    placed = np.where(
        sought, (others.cumsum() - others / 2)[ranks], (1 - own.cumsum() + own / 2)[ranks]
    )
    area = float(np.clip((shares * placed)[sought].sum(), 0, 1))
    groups = np.unique(groups, return_inverse=True)[1]
    errors = np.bincount(groups, shares * (placed - area))
    low, high = wilson(area, float(errors @ errors), len(errors))
    return {"auc": area, "interval": [float(low), float(high)]}
