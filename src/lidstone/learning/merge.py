"""Models that were trained apart, as one."""

import copy
from collections.abc import Sequence
from functools import reduce

import numpy as np

from lidstone.columns.labels import union
from lidstone.columns.lookalikes import warn_of_lookalikes
from lidstone.errors import LidstoneError, setting
from lidstone.learning.forget import refuse_refined
from lidstone.learning.learner import Learner
from lidstone.model.head import Posterior
from lidstone.model.model import Model
from lidstone.model.statistics import Statistics
from lidstone.storage.history import History
from lidstone.tuning import online


def merge(learners: Sequence[Learner]) -> Learner:
    """A new model that has learned the rows of all."""
    models = [learner.read(_own_copy) for learner in learners]
    first = models[0]
    for number, model in enumerate(models, 1):
        refuse_refined(model, "merge")
        _refuse(number, first.plan.conflict(model.plan))
    _align_interactions([model.statistics for model in models])
    classes = reduce(union, (model.classes for model in models))
    rows = np.array([model.statistics.rows for model in models]) + 1e-9
    complete = [len(model.classes) == len(classes) for model in models]
    models = [model.for_classes(classes) for model in models]
    statistics, largest = first.statistics, models[int(rows.argmax())]
    for model in models[1:]:
        statistics.add(model.statistics)
    warn_of_lookalikes(statistics.classes, statistics.class_weight)
    shard = all(model.shard for model in models)
    merged = Model(
        copy.deepcopy(first.settings),
        first.plan,
        statistics,
        models[0].head,
        label=first.label,
        shard=shard,
    )
    if largest.posterior:
        weights = np.average([model.head.flat for model in models], 0, rows)
        head = merged.head.with_flat(weights, np.average([m.head.bias for m in models], 0, rows))
        free, _, curvature, *_ = largest.posterior
        posterior = Posterior.at(head, free, statistics.class_weight, curvature)
        # What was measured on the largest part stands, since more rows rarely do harm.
        estimate = largest.last_estimate if complete[int(rows.argmax())] else None
        merged = merged.replace(head=head, posterior=posterior, last_estimate=estimate)
        merged = merged if all(complete) else online.admit_classes(merged)
    return Learner(merged, reduce(History.joined, (learner.files for learner in learners)))


def _own_copy(model: Model) -> Model:
    return model.without_disabled_corrections().replace(statistics=model.statistics.copy())


def _align_interactions(parts: list[Statistics]) -> None:
    """A category that one of them has forgotten loses its own bin in all."""
    families = [part.interactions for part in parts]
    retired = {place for family in filter(None, families) for place in family.retired({})}
    for family in filter(None, families):
        family.retire(retired)
    crosses = [family and family.crosses for family in families]
    for number, own in enumerate(crosses, 1):
        _refuse(number, "they chose different pairs of columns" if own != crosses[0] else None)


def _refuse(number: int, cause: str | None) -> None:
    if cause:
        raise LidstoneError(
            f"Cannot merge model 1 with model {number}: {cause}. Train one like the other, "
            f"with {setting('like', 'MODEL', python='fit(X, y, like=model)')}."
        )
