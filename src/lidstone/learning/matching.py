"""Gives models that were tuned apart the same families, so that their counts add."""

from dataclasses import replace

from lidstone.errors import notices, setting
from lidstone.families.axes import cross_key
from lidstone.families.interactions import Interactions
from lidstone.model.model import Model
from lidstone.model.statistics import CORRELATED, INTERACTIONS
from lidstone.tuning.constants import MOST_LEARNING


def matched(models: list[Model]) -> list[Model]:
    return _with_same_crosses(_with_same_numbers(_with_same_twins(_with_same_characters(models))))


def _like() -> str:
    return setting("like", "MODEL", python="fit(X, y, like=model)")


def _with_same_characters(models: list[Model]) -> list[Model]:
    """Runs of characters stay only where all have counted them."""
    texts = zip(*(model.plan.texts for model in models), strict=True)
    mixed = [len({column.characters for column in alike}) > 1 for alike in texts]
    if not any(mixed):
        return models
    notices.warning(
        "Only some of the models count runs of characters, so the merged one does not. To keep "
        f"them, train the others with {_like()}."
    )
    return [_with_words_alone(model, mixed) for model in models]


def _with_words_alone(model: Model, texts: list[bool]) -> Model:
    columns, old = list(model.plan.columns), model.statistics
    for column, plain in zip(model.plan.texts, texts, strict=True):
        columns[column.position] = replace(column, characters=None) if plain else column
    plan = replace(model.plan, columns=tuple(columns))
    statistics = old.with_families(plan.families(len(old.classes))).with_twins(old.twinned)
    statistics.restore(old.state())  # which passes over the arrays that it has no use for
    statistics = old.with_families(old.families | statistics.families)
    return model.with_terms(statistics, MOST_LEARNING).replace(plan=plan)


def _with_same_twins(models: list[Model]) -> list[Model]:
    """A model that has seen no unlabelled rows has twins that are copies, with no weight."""
    names, result = [name for model in models for name in model.statistics.twinned], []
    for model in models:
        if names and len(model.statistics.twinned) < len(set(names)):
            had = model.statistics.families
            model = model.with_terms(model.statistics.with_twins(names), MOST_LEARNING)
            weights = {name: own * (name in had) for name, own in model.head.weights.items()}
            model = model.replace(head=model.head._replace(weights=weights))
        result.append(model)
    return result


def _with_same_numbers(models: list[Model]) -> list[Model]:
    """Each with the correlated numbers of the largest that has any. They lack the others' rows."""
    families = filter(None, (model.statistics.correlated for model in models))
    if not (largest := max(families, key=lambda family: family.rows, default=None)):
        return models
    result, names = [], [column.name for column in largest.columns]
    for model in models:
        counts, own = model.statistics, model.statistics.correlated
        if not own or [column.name for column in own.columns] != names:
            blank = largest.blank(len(counts.classes))
            blank.class_weight, blank.rows = counts.sizes
            blank.mark_late(counts.rows > 0)
            if 10 * counts.rows > largest.rows:
                notices.warning(
                    "Only some of the models weigh their numbers together. For the best result, "
                    f"tune the merged one on all rows, or train the others with {_like()}."
                )
            model = model.with_terms(counts.with_family(CORRELATED, blank), MOST_LEARNING)
        result.append(model)
    return result


def _with_same_crosses(models: list[Model]) -> list[Model]:
    """Each with the crosses of all. One that a part did not count lacks that part's rows."""
    families = [model.statistics.interactions for model in models]
    crosses = list(
        {cross_key(c): c for family in filter(None, families) for c in family.crosses}.values()
    )
    if (
        all(family and family.keys == list(map(cross_key, crosses)) for family in families)
        or not crosses
    ):
        return models
    aligned = []
    for model, family in zip(models, families, strict=True):
        statistics = model.statistics
        own = family.with_crosses(crosses) if family else Interactions(crosses, len(model.classes))
        own.class_weight, own.rows = statistics.sizes
        own.late |= family is None and statistics.rows > 0
        aligned.append(
            model.with_terms(
                statistics.with_families(statistics.families | {INTERACTIONS: own}), MOST_LEARNING
            )
        )
    return aligned
