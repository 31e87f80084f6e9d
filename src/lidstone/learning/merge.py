"""Models that were trained apart, as one."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from lidstone.columns.labels import union
from lidstone.columns.lookalikes import warn_of_lookalikes
from lidstone.errors import LidstoneError, setting
from lidstone.learning import labels
from lidstone.learning.forget import refuse_refined
from lidstone.learning.learner import Learner
from lidstone.learning.matching import matched
from lidstone.model.fingerprints import Fingerprints
from lidstone.model.model import Model
from lidstone.model.suggested import Suggested
from lidstone.storage.history import History
from lidstone.tuning import online, window


def merge(learners: Sequence[Learner]) -> Learner:
    """A new model that has learned the rows of all."""
    models = [learner.read(_own_copy) for learner in learners]
    first = models[0]
    for number, model in enumerate(models, 1):
        refuse_refined(model, "merge")
        _refuse(number, first.plan.conflict(model.plan))
    if len(models) == 1:
        return Learner(first.replace(settings=copy.deepcopy(first.settings)), learners[0].files)
    models = matched(models)
    first, rows = models[0], np.array([model.statistics.rows for model in models]) + 1e-9
    classes = reduce(union, (model.classes for model in models))
    models = [model.for_classes(classes) for model in models]
    statistics, largest = first.statistics, models[int(rows.argmax())]
    for model in models[1:]:
        statistics.add(model.statistics)
    warn_of_lookalikes(statistics.classes, statistics.class_weight)
    plan = replace(first.plan, candidates=any(model.plan.candidates for model in models))
    merged = Model(
        copy.deepcopy(first.settings),
        plan,
        statistics,
        largest.head,
        label=first.label,
        groups=first.groups,
        faded=min(model.faded for model in models),
        usual=largest.usual,
        shard=all(model.shard for model in models),
        suggested=reduce(Suggested.joined, (model.suggested for model in models)),
    )
    if largest.label_head:
        prints = reduce(Fingerprints.plus, (model.fingerprints for model in models))
        merged = labels.merged(merged.replace(fingerprints=prints), models, rows)
    if largest.posterior:
        merged = online.merged(merged.replace(posterior=largest.posterior), models, rows)
    for model in models:
        merged = merged if model.declared is None else merged.declaring(model.declared)
    return Learner(merged, reduce(History.joined, (learner.files for learner in learners)))


def _own_copy(model: Model) -> Model:
    return window.summed_up(model.without_disabled_corrections()).replace(
        statistics=model.statistics.copy()
    )


def _refuse(number: int, cause: str | None) -> None:
    if cause:
        raise LidstoneError(
            f"Cannot merge model 1 with model {number}: {cause}. Train one like the other, "
            f"with {setting('like', 'MODEL', python='fit(X, y, like=model)')}."
        )
