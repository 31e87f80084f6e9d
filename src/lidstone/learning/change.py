"""Changes to a fitted model. Each counts its rows apart first, so a failure changes nothing."""

import copy
from dataclasses import replace

import numpy as np
import polars as pl

from lidstone.columns.frames import FrameRows
from lidstone.errors import LidstoneError
from lidstone.families.categorical import Categorical
from lidstone.families.interactions import Interactions
from lidstone.learning import train
from lidstone.learning.corpus import Corpus, InMemory, Pass
from lidstone.model.model import INTERACTIONS, Model
from lidstone.model.statistics import LEAST_ALPHA, Batch, Statistics
from lidstone.tuning import online, tune
from lidstone.tuning.evidence import evidence_of
from lidstone.tuning.sample import Sample

_FEW_ROWS = 16
_ONES = np.ones(_FEW_ROWS)
_START_OVER = 3  # an update this many times the model's size is tuned on as a fit would be


def update(model: Model, corpus: Corpus) -> int:
    """Learn more rows. Returns how many."""
    with model.gate.turn:
        with model.gate:
            if isinstance(corpus, InMemory) and _update_in_place(model, corpus.batch):
                return len(corpus.batch.rows)
        draft = _widened(model, corpus) if model.plan.unsettled else model
        tuned = bool(model.head) or model.settings.alpha == "auto"
        done = _counted(draft, corpus, tune.TABLE_ROWS * tuned)
        added, sample, n_classes = done.statistics.rows, done.sample, len(model.classes)
        if sample:
            draft.warn_of_drift(sample.rows)
        if sample and added >= _START_OVER * model.statistics.rows and not model.refined:
            draft = copy.deepcopy(draft)  # tuning may read the rows again, and fail
            draft.adopt(draft.statistics.plus(done.statistics))
            train.retune(draft, sample, corpus, not model.shard)
            _commit(model, draft)
            return added
        with model.gate:
            _commit(model, draft)
            model.adopt(model.statistics.plus(done.statistics))
            if sample and model.head:
                if len(model.classes) > n_classes:
                    online.admit_classes(model)
                _observe(model, sample, added)
        return added


def _commit(model: Model, draft: Model) -> None:
    with model.gate:
        vars(model).update(vars(draft), gate=model.gate, settings=model.settings)


def _update_in_place(model: Model, batch: Batch) -> bool:
    """A few labelled rows of known classes need no statistics of their own. Says if it was so."""
    if not 0 < len(batch.rows) <= _FEW_ROWS or batch.weights is not None or model.plan.unsettled:
        return False
    y = batch.labels.among(model.classes)
    if -1 in y.tolist():
        return False
    rows, weights = batch.rows.aligned(model.plan.columns), _ONES[: len(y)]
    alpha = max(model.alpha, LEAST_ALPHA) if model.head else 0.0
    if evidence := model.statistics.learn(rows, y, weights, alpha):
        terms = (
            np.concatenate(evidence[: len(model.counting())], 2) if evidence[1:] else evidence[0]
        )
        online.observe(model, terms, y, weights, len(y))
    return True


def _widened(model: Model, corpus: Corpus) -> Model:
    """A copy that also reads the columns which were empty until now; the model if none are."""
    plan = model.plan.settled(corpus.glimpse())
    if plan == model.plan:
        return model
    wider, size = copy.deepcopy(model), len(model.classes)
    wider.plan, statistics, families = plan, wider.statistics, plan.families(size)
    nothing = pl.Series([None] * size, dtype=pl.String)
    blanks = FrameRows(pl.DataFrame({column.name: nothing for column in plan.columns}))
    for name in families.keys() - statistics.families.keys():
        family = families[name]  # earlier rows had its cells missing
        family.count(family.read(blanks), np.arange(size, dtype=np.int32), statistics.class_weight)
        family.rows = statistics.rows
    statistics.families = families | statistics.families
    if wider.head:
        wider.head = tune.untuned(wider)
    return wider


def _counted(model: Model, corpus: Corpus, sample_size: int = 0) -> Pass:
    blank, settings = model.statistics.blank(model.classes), model.settings
    done = corpus.run(Pass(model.plan, blank, sample_size, settings.n_jobs, settings.random_state))
    train.warn_of_losses(done)
    return done


def _observe(model: Model, sample: Sample, rows: int) -> None:
    """Teach the head, and first renew the estimate if the model has outgrown it."""
    sample = sample.over(model.classes).thinned(tune.sample_size(model))
    statistics = model.statistics
    families, size = model.counting().values(), len(model.classes)
    evidence = evidence_of(
        families, sample.rows, sample.own(), size, model.alpha, model.settings.n_jobs
    )
    y, importance = sample.y, sample.importance()
    old = model.estimate or {"rows": 30, "model_rows": 0}
    due = statistics.rows >= 1.5 * old["model_rows"] and len(y) >= min(500, old["rows"])
    fair = online.likeness(np.bincount(y, importance, size), statistics.class_weight) > 0.6
    if due and fair and size > 1 and not model.refined:
        scores = model.baseline() + np.einsum("nkt,t->nk", evidence, model.weights)
        model.measured = tune.HeldOut(sample.keys, y, importance, scores).estimate(statistics)
    online.observe(model, evidence, y, importance, rows)


def forget(model: Model, corpus: Corpus) -> int:
    """Take rows out again. Returns how many."""
    refuse_refined(model, "forget")
    with model.gate.turn:
        done = _counted(model, corpus)
        _require_learned(model, done, "forget", "Pass rows exactly as they were learned.")
        with model.gate, online.shrinking(model):
            model.adopt(model.statistics.minus(done.statistics))
            _retire_categories(model, done.statistics)
    return done.statistics.rows


def _retire_categories(model: Model, forgotten: Statistics) -> None:
    """Interactions name common categories. One that no row has any more must go from there too."""
    families = model.statistics.families
    for name, family in families.items():
        pairs, theirs = families.get(INTERACTIONS), forgotten.families[name]
        if isinstance(pairs, Interactions) and isinstance(family, Categorical):
            assert isinstance(theirs, Categorical)
            columns = zip(family.columns, theirs.known, family.known, strict=True)
            pairs.retire(pairs.places_of({c.name: had.keys() - has for c, had, has in columns}))


def retune(model: Model, corpus: Corpus) -> None:
    """Fit the head again, on rows that the model has learned."""
    with model.gate.turn:
        done = _counted(model, corpus, train.sample_rows(model.settings, model.plan))
        if done.sample is None:
            raise LidstoneError("There are no labelled rows to tune on.")
        _require_learned(model, done, "tune on", "Update the model with new rows first.")
        draft = copy.deepcopy(model)
        draft.statistics.families = draft.counting()
        # Given all of its rows, interactions can be counted afresh, and so chosen afresh.
        choose = done.statistics.rows == model.statistics.rows and not model.shard
        train.retune(draft, done.sample, corpus, choose)
        _commit(model, draft)


def drop_refinement(model: Model) -> None:
    with model.gate:
        if model.refined:
            model.statistics.families, model.measured = model.counting(), None
        model.settings = replace(model.settings, refine=False)


def _require_learned(model: Model, done: Pass, verb: str, remedy: str) -> None:
    if lacking := model.statistics.lacks(done.statistics):
        raise LidstoneError(
            f"Cannot {verb} these rows: the model has not learned {lacking} under that label. "
            f"{remedy} Nothing was changed."
        )


def refuse_refined(model: Model, verb: str) -> None:
    if model.refined:
        raise LidstoneError(
            f"Cannot {verb} with a refined model: the refinement is not made of counts. Drop it "
            f"first, with set_params(refine=False) or lidstone {verb} --drop-refinement."
        )
