"""The figures of a model's own estimate, from its held-out rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from lidstone.evaluation.bounds import Z, around_loss, unseen, wilson
from lidstone.evaluation.clusters import Clusters
from lidstone.evaluation.intervals import auc_interval
from lidstone.evaluation.ranking import Ranking
from lidstone.evaluation.totals import Floats, Judged, Totals


def estimate_of(rows: Judged, n_classes: int, groups: NDArray[Any] | None) -> dict[str, Any]:
    """With 95% `intervals` from the delta method. Rows of one group count as one observation."""
    totals = Totals(n_classes)
    totals.add(rows)
    result = totals.headline()
    if result["log_loss"] is None:  # no row has a known label
        return result | {"intervals": dict.fromkeys(("accuracy", "macro_f1", "log_loss", "ece"))}

    group = (
        np.arange(len(rows.truth)) if groups is None else np.unique(groups, return_inverse=True)[1]
    )
    share = rows.weights / totals.weight
    group_share = np.bincount(group, share)
    observations = 1 / np.square(group_share).sum()

    def variance(influence: Floats) -> float:
        return float(np.square(np.bincount(group, share * influence)).sum())

    accuracy, f1, loss, ece = (result[key] for key in ("accuracy", "macro_f1", "log_loss", "ece"))
    known = rows.truth >= 0
    loss_margin = Z * variance(known * (rows.losses - loss)) ** 0.5 / share[known].sum()

    gaps = rows.top_hits - rows.confidence
    signs = np.sign(totals.bins[2] - totals.bins[1])[rows.bins]
    ece_margin = max(Z * variance(signs * gaps - ece) ** 0.5, unseen(observations))
    # Noise alone opens a gap in every bin, even for a calibrated model.
    noise = np.sqrt(np.bincount(rows.bins, share * group_share[group] * gaps**2) * 2 / np.pi).sum()

    intervals = {
        "accuracy": wilson(accuracy, variance(rows.top_hits - accuracy), observations),
        "macro_f1": wilson(
            f1, variance(totals.f1_influence(rows.truth, rows.decisions)), observations
        ),
        "log_loss": around_loss(loss, loss_margin, observations, np.log(max(2, n_classes))),
        "ece": (max(0, ece - ece_margin - noise), min(1, ece + ece_margin)),
    }
    return result | {"intervals": {key: list(map(float, ends)) for key, ends in intervals.items()}}


def auc_of(rows: Judged, odds: Floats, groups: NDArray[Any]) -> tuple[float, list[float]] | None:
    """The AUC and its interval, from the second class's log-odds. None if a class has no rows."""
    # Of equal rows, leaving out ranks the positive ones last. A little noise makes it a tie again.
    spread = min(odds[rows.truth == k].std() for k in np.unique(rows.truth))
    odds = odds + np.random.default_rng(0).normal(0, 2 * spread / len(odds) ** 0.5, len(odds))
    ranking, clusters = Ranking(), Clusters()
    ranking.add(odds, rows.truth == 1, rows.weights)
    if (auc := ranking.areas()["roc_auc"]) is None:
        return None
    clusters.add(rows, odds, groups.astype(np.uint64))
    return auc, list(map(float, auc_interval(auc, clusters.spread(), 1)))
