"""The few mistakes that a model made most confidently, with what led it to each."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from lidstone.columns.frames import FrameRows
from lidstone.columns.rows import Rows
from lidstone.corpus.sample import Sample
from lidstone.evaluation.evaluate import Answers
from lidstone.evaluation.labels import LabelAnswers
from lidstone.insight.explain import BASELINE, OTHER, compare, explain
from lidstone.insight.highlight import highlights
from lidstone.insight.layout import brief
from lidstone.kernels.arrays import Array, Floats
from lidstone.model.label_scorer import OTHER_LABELS, sigmoid
from lidstone.model.leave_out import without
from lidstone.model.model import Model
from lidstone.report.wording import item_name

_REASONS, _LONGEST_QUOTE = 6, 500
_FAINT = 0.3  # log-odds: a word weaker than this never gets the full colour
_PLAIN = {BASELINE: "Starting odds", OTHER: "All the rest", OTHER_LABELS: "Other labels"}

Quote = list[tuple[str, float]]  # stretches of a text, each with its pull from -1 to 1
Lines = Callable[[int | None], pl.DataFrame]  # a row's top evidence for the wrong answer


class Reason(NamedTuple):
    name: str
    evidence: float  # for the wrong class, against the true one
    plain: bool  # not a word or a cell


class Mistake(NamedTuple):
    place: str
    label: Any  # with several labels, a list
    predicted: Any  # or the label that was missed
    probability: float  # of the predicted class
    texts: dict[str, Quote]  # by column
    reasons: list[Reason]

    @property
    def missed(self) -> bool:
        """With several labels, whether the row has the one in question."""
        return self.predicted in self.label


class Mistakes:
    """Keeps the worst of all the answers that it is offered."""

    def __init__(
        self, model: Model, size: int, place: Callable[[int], str], learned: Sample | None = None
    ) -> None:
        """With `learned`, the answers are of its rows, and each is explained as if left out."""
        self.model, self.size, self.place, self.learned = model, size, place, learned
        self.kept: list[Mistake] = []
        self._ranks = pl.DataFrame(schema={"kind": pl.Int64, "margin": pl.Float64})

    def offer(self, answers: Answers) -> None:
        _, _, truth, _, log_proba, decided = answers
        wrong = np.flatnonzero((truth != decided) & (truth >= 0) & (decided >= 0))
        kind = truth[wrong].astype(np.int64) * len(self.model.classes) + decided[wrong]
        others, own = log_proba[wrong], (np.arange(len(wrong)), decided[wrong])
        sure, others[own] = others[own], -np.inf
        margin = sure - np.logaddexp.reduce(others, axis=1)  # log-odds do not round to certainty
        self._keep(kind, margin, lambda at: self._told(answers, wrong[at]))

    def offer_labels(self, answers: LabelAnswers) -> None:
        """Of each row, its surest wrong label and its least likely missed one."""
        truth = answers.sets.table(self.model.labels)[:, :-1] > 0
        said, scores = sigmoid(answers.scores) >= self.model.thresholds, answers.scores
        margins = np.where([said & ~truth, truth & ~said], [scores, -scores], -np.inf)
        margin, labels = margins.max(axis=2), margins.argmax(axis=2)
        missed, rows = wrong = np.nonzero(margin > -np.inf)

        def tell(at: int) -> Mistake:
            return self._told_label(answers, rows[at], labels[wrong][at], bool(missed[at]))

        self._keep(missed, margin[wrong], tell)

    def _keep(self, kind: Array, margin: Floats, tell: Callable[[int], Mistake]) -> None:
        """Explaining is slow, so only those that are kept are told."""
        ranks = pl.concat([self._ranks, pl.DataFrame({"kind": kind, "margin": margin})])
        chosen, old = _worst(ranks, self.size), len(self.kept)
        self.kept = [self.kept[at] if at < old else tell(at - old) for at in chosen]
        self._ranks = ranks[chosen]

    def _told(self, answers: Answers, at: int) -> Mistake:
        model, row = self.model, answers.rows[np.array([at])]
        if (learned := self.learned) is not None:
            model = _without(
                model, learned.take(np.flatnonzero(learned.groups == learned.groups[at]))
            )
        pair = np.array([[answers.decided[at]], [answers.truth[at]]], np.int32)
        lines = partial(compare, model, row, pair)
        predicted, label = model.classes[pair[:, 0]].tolist()
        return Mistake(
            self.place(int(answers.numbers[at])),
            label,
            predicted,
            float(np.exp(answers.log_proba[at, answers.decided[at]])),
            dict(_quotes(model, row, lines)),
            _reasons(model, lines),
        )

    def _told_label(self, answers: LabelAnswers, at: int, k: int, missed: bool) -> Mistake:
        model, one = self.model, np.array([at])
        row, own, label = answers.rows[one], answers.sets[one], model.labels.tolist()[k]

        def lines(top: int | None) -> pl.DataFrame:
            astray = pl.col("evidence") * (-1 if missed else 1)
            return explain(model, row, top, label).with_columns(astray)

        return Mistake(
            self.place(int(answers.numbers[at])),
            own.classes[own.codes].tolist(),
            label,
            float(sigmoid(answers.scores[one])[0, k]),
            dict(_quotes(model, row, lines)),
            _reasons(model, lines),
        )


def _reasons(model: Model, lines: Lines) -> list[Reason]:
    strongest = lines(_REASONS).select("column", "value", "evidence")
    reasons = [
        Reason(_PLAIN[column], evidence, True)
        if value is None
        else Reason(item_name(model, column, value), evidence, False)
        for column, value, evidence in strongest.iter_rows()
    ]
    return sorted(reasons, key=lambda reason: reason.plain)


def _worst(ranks: pl.DataFrame, size: int) -> list[int]:
    """Kinds of mistake take turns, so that one does not hide the others. Copies count once."""
    distinct = ranks.with_row_index().unique(["kind", "margin"], keep="first", maintain_order=True)
    turn = pl.col("margin").rank("ordinal", descending=True).over("kind")
    return distinct.sort(turn, -pl.col("margin"), "kind")["index"][:size].to_list()


def _without(model: Model, rows: Sample) -> Model:
    """A copy that scores these rows as leave-one-out does: without their counts."""
    left = without(model.statistics, rows.batch())
    left.class_weight, left.rows = model.statistics.sizes  # the prior stays
    return model.replace(statistics=left, corrections={})


def _quotes(model: Model, row: Rows, lines: Lines) -> Iterator[tuple[str, Quote]]:
    for name in (column.name for column in model.plan.texts):
        if isinstance(row, FrameRows) and row.frame[name][0]:
            own = lines(None).filter(column=name)
            text = brief(row.frame[name][0], _LONGEST_QUOTE)
            words = highlights(model.plan, text, own["value"].to_list(), own["evidence"].to_list())
            yield name, list(_marked(text, words))


def _marked(text: str, words: list[tuple[int, int, float]]) -> Iterator[tuple[str, float]]:
    full, done = max([_FAINT, *(abs(evidence) for *_, evidence in words)]), 0
    for start, end, evidence in words:
        if abs(evidence) >= full / 5 and start >= done:
            yield from ((text[done:start], 0.0), (text[start:end], evidence / full))
            done = end
    yield text[done:], 0.0
