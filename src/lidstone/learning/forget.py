"""Changes that take rows which the model has learned: forgetting them, and tuning on them."""

from lidstone.corpus.corpus import Corpus
from lidstone.corpus.counting import Counting
from lidstone.errors import LidstoneError, setting
from lidstone.kernels.undo import UndoLog
from lidstone.learning import train
from lidstone.learning.change import Change
from lidstone.model.model import Model
from lidstone.tuning import online


def forget(model: Model, corpus: Corpus) -> Change:
    refuse_refined(model, "forget")
    done = train.count(model, corpus)
    _require_learned(model, done, "forget", "Pass rows exactly as they were learned.")

    def edit(model: Model, undo: UndoLog) -> Model:
        model.statistics.subtract(done.statistics, undo)
        model.statistics.drop_empty()
        return model

    left = model.statistics.sizes_without(done.statistics)
    stay = model.classes[left.class_weight > 0]
    model = online.shrunk(model, left) if model.posterior else model.for_classes(stay)
    return Change(model, edit, done.statistics.rows)


def retune(model: Model, corpus: Corpus) -> Change:
    done = train.count(model, corpus, train.sample_rows(model.settings, model.plan))
    if done.sample is None:
        raise LidstoneError("There are no labelled rows to tune on.")
    _require_learned(model, done, "tune on", "Update the model with new rows first.")
    # Given all of its rows, interactions can be counted afresh, and so chosen afresh.
    choose = done.statistics.rows == model.statistics.rows and not model.shard
    return Change(train.tuned(model.replace(corrections={}), done.sample, corpus, choose))


def _require_learned(model: Model, done: Counting, verb: str, remedy: str) -> None:
    if lacking := model.statistics.subtraction_error(done.statistics):
        raise LidstoneError(
            f"Cannot {verb} these rows: the model has not learned {lacking} under that label. "
            f"{remedy} Nothing was changed."
        )


def refuse_refined(model: Model, verb: str) -> None:
    if model.refined:
        raise LidstoneError(
            f"Cannot {verb} with a refined model: the refinement is not made of counts. Drop it "
            f"first, with {setting('drop_refinement', python='set_params(refine=False)')}."
        )
