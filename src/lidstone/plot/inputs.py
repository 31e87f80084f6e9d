"""Any estimator as a core model, and its input as rows, so that each plot is written once."""

from typing import Any

from matplotlib.axes import Axes

from lidstone.columns.batch import Batch
from lidstone.columns.frames import FrameRows, as_rows, find_column, without
from lidstone.columns.rows import Rows
from lidstone.corpus.corpus import InMemory
from lidstone.errors import LidstoneError
from lidstone.evaluation.evaluate import evaluate
from lidstone.evaluation.metrics import Scorecard
from lidstone.model.model import Model


def unwrap(estimator: Any, X: Any) -> tuple[Model, Rows]:
    names = None
    if hasattr(estimator, "steps"):
        before, estimator = estimator[:-1], estimator[-1]
        if len(before):
            X, names = before.transform(X), _names_out(before)
    if not hasattr(estimator, "__lidstone_view__"):
        raise LidstoneError(f"Plots take Lidstone's models, not a {type(estimator).__name__}.")
    return estimator.__lidstone_view__(X, names)  # type: ignore[no-any-return]


def labelled(estimator: Any, X: Any, y: Any) -> tuple[Model, Batch]:
    """The model, and the rows that have a label."""
    if isinstance(y, str) and isinstance(table := as_rows(X), FrameRows):
        name = find_column(y, table.frame.columns)
        X, y = without(table.frame, [name]), table.series(name)
    model, rows = unwrap(estimator, X)
    batch = Batch.of(rows, y).usable()[0]
    if not (batch.labels.among(model.classes) >= 0).any():
        raise LidstoneError("No row has a label that the model knows, so there is nothing to plot.")
    return model, batch


def scored(model: Model, batch: Batch, positive: Any = None, to_prior: bool = False) -> Scorecard:
    return evaluate(model, InMemory(batch), positive, to_prior).card


def noted(ax: Axes, card: Scorecard) -> Axes:
    if card.reweighted:
        ax.set_title("Rows are reweighted to the prior", loc="right", size="small")
    return ax


def _names_out(steps: Any) -> Any:
    try:
        return steps.get_feature_names_out()
    except AttributeError:
        return None
