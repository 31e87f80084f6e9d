"""Any estimator as a core model, and its input as rows, so that each plot is written once."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from lidstone.columns.column import Column
from lidstone.columns.frames import FrameRows, as_rows, find_column
from lidstone.columns.rows import Rows
from lidstone.errors import LidstoneError
from lidstone.families.codes import Codes
from lidstone.families.gaussian import Gaussian
from lidstone.insight.scoring import score, scorecard
from lidstone.kernels.arrays import Ints
from lidstone.learning.corpus import batch_of, usable
from lidstone.metrics import Scorecard
from lidstone.model.model import Model
from lidstone.model.plan import Plan
from lidstone.model.settings import Settings


def unwrap(estimator: Any, X: Any) -> tuple[Model, Rows]:
    names = None
    if hasattr(estimator, "steps"):
        before, estimator = estimator[:-1], estimator[-1]
        if len(before):
            X, names = before.transform(X), _names_out(before)
    if hasattr(estimator, "_fitted"):
        model = estimator._fitted()
        return model, as_rows(X).aligned(model.plan.columns)
    if not hasattr(estimator, "_new_family"):
        raise LidstoneError(f"Plots take Lidstone's models, not a {type(estimator).__name__}.")
    return _of_drop_in(estimator, names), estimator._rows(X, fresh=False)


def labelled(estimator: Any, X: Any, y: Any) -> tuple[Model, Rows, Ints]:
    """With each labelled row's class, which is -1 if the model does not know it."""
    if isinstance(y, str) and isinstance(table := as_rows(X), FrameRows):
        name = find_column(y, table.frame.columns)
        X, y = table.frame.drop(name), table.frame[name]
    model, rows = unwrap(estimator, X)
    rows, labels, _ = usable(batch_of(rows, y))[0]
    truth = labels.among(model.classes)
    if not (truth >= 0).any():
        raise LidstoneError("No row has a label that the model knows, so there is nothing to plot.")
    return model, rows, truth


def scored(
    model: Model, rows: Rows, truth: Ints, positive: Any = None, to_prior: bool = False
) -> Scorecard:
    """With `to_prior`, rows count as if mixed as a `NaiveBayes` was told that they would be."""
    card = scorecard(model, positive)
    if to_prior and model.settings.priors is not None and not by_position(model):
        sizes = np.bincount(truth[truth >= 0], minlength=len(card.classes))
        card.reweight(model.prior(), sizes.astype(float))
    score(model, card, rows, truth)
    return card


def noted(ax: Axes, card: Scorecard) -> Axes:
    if card.reweighted:
        ax.set_title("Rows are reweighted to the prior", loc="right", size="small")
    return ax


def by_position(model: Model) -> bool:
    """Whether this is a drop-in, whose family reads a matrix and knows no names."""
    return "x" in model.statistics.families


def _names_out(steps: Any) -> Any:
    try:
        return steps.get_feature_names_out()
    except AttributeError:
        return None


def _of_drop_in(estimator: Any, names: Any) -> Model:
    family = estimator._family
    if names is None:
        names = getattr(estimator, "feature_names_in_", map(family.name_of, range(family.width)))
    kind = {Codes: "categorical", Gaussian: "gaussian"}.get(type(family), "multinomial")
    columns = tuple(Column(str(name), kind, j) for j, name in enumerate(names))
    prior = np.exp(estimator._offset())
    settings = Settings(textbook=True, alpha="auto", priors=prior / prior.sum())
    plan = Plan(True, columns, settings.grams)
    return Model(settings, plan, estimator._statistics, chosen_alpha=estimator._alpha)
