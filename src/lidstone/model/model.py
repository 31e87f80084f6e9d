"""A fitted model, and its answers."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, islice
from operator import is_
from typing import Any

import numpy as np

from lidstone.columns.label_sets import LabelSets, LabelStyle
from lidstone.columns.labels import positions, union
from lidstone.columns.pieces import map_pieces
from lidstone.columns.rows import Rows
from lidstone.errors import CellError, LidstoneError, notices, setting
from lidstone.families.text.corrections import Corrections
from lidstone.kernels.arrays import Array, Floats, Floats2, Ints
from lidstone.model import decisions
from lidstone.model.decider import Decider
from lidstone.model.estimate import Estimate, Outcomes
from lidstone.model.fingerprints import Fingerprints
from lidstone.model.head import Head
from lidstone.model.label_head import LabelHead, LabelRows
from lidstone.model.label_scorer import LabelScorer
from lidstone.model.label_terms import LabelTerms
from lidstone.model.plan import Plan
from lidstone.model.posterior import Checkpoint, Pending, Posterior
from lidstone.model.scorer import Finish, Scorer
from lidstone.model.settings import Settings
from lidstone.model.statistics import Statistics
from lidstone.model.suggested import Suggested
from lidstone.model.typicality import Usual, strangeness
from lidstone.text.encoder import EncoderId

RENEW = "To get one, tune the model on its rows, or evaluate it on new ones."
_DRIFT_ROWS = 32  # are looked at; fewer may be unusual by chance
_SCORED_FROM = frozenset({"settings", "statistics", "head", "corrections", "label_head"})


@dataclass(frozen=True, eq=False)
class Model:
    """A value: a change makes another. Only a `Learner` writes to the statistics."""

    settings: Settings
    plan: Plan
    statistics: Statistics
    head: Head
    posterior: Posterior | None = None  # None in a textbook model
    last_estimate: Estimate | None = None  # which may no longer hold
    corrections: Mapping[str, Corrections] = field(default_factory=dict)  # by family
    label: str | None = None  # the name of the label's column, if it had one
    groups: str | None = None  # likewise, or "" if groups were given but their column was not
    declared: Array | None = None  # classes that Python answers for, even while they have no rows
    shard: bool = False  # trained like another model, whose crosses it keeps so that they merge
    estimate_note: str = ""  # what the estimate is for, or why there is none
    outcomes: Outcomes = field(default_factory=Outcomes.none)
    fingerprints: Fingerprints = field(default_factory=Fingerprints)
    checkpoints: tuple[Checkpoint, ...] = ()
    pending: tuple[Pending, ...] = ()
    unsummed: int = 0  # the rows in `pending`
    suggested: Suggested = field(default_factory=Suggested)
    label_head: LabelHead | None = None  # in place of the head, if a row has several labels
    label_window: tuple[LabelRows, ...] = ()  # rows that wait to move it
    faded: float = 1.0  # the product of the factors that it has faded by
    journal: tuple[str, int] = ("", 0)  # a server's, and the last of its steps that is saved
    usual: Usual = field(default_factory=Usual)
    warned: set[str] = field(default_factory=set, repr=False)  # columns, each named once

    def replace(self, **changes: Any) -> Model:
        """`dataclasses.replace`, but quicker, and keeping the scorer if it still applies."""
        twin = object.__new__(Model)
        twin.__dict__.update(self.__dict__, **changes)
        if not _SCORED_FROM.isdisjoint(changes):
            twin.__dict__.pop("_scorer", None)
        return twin

    def with_settings(self, **changes: Any) -> Model:
        model = self.replace(settings=replace(self.settings, **changes))
        return model if model.settings.encoder == self.settings.encoder else model._moved_encoder()

    def _moved_encoder(self) -> Model:
        """With its own encoder, from the place that the settings now name."""
        if not (self.plan.encoder and self.settings.encoder):
            learned = repr(self.plan.encoder.name) if self.plan.encoder else "no encoder"
            raise LidstoneError(f"The model learned with {learned}. Train again to change that.")
        encoder = self.plan.encoder._replace(name=EncoderId.of(self.settings.encoder).name)
        encoder.open()  # which refuses another
        statistics = self.statistics.copy()
        for family in statistics.families.values():
            family.use_encoder(encoder)
        return self.replace(plan=replace(self.plan, encoder=encoder), statistics=statistics)

    def for_classes(self, classes: Array) -> Model:
        """With all but the statistics renumbered for other classes."""
        return self.renumbered(positions(self.classes, classes), len(classes))

    def renumbered(self, places: Ints, size: int) -> Model:
        """Likewise, with class k as places[k], or without it if that is -1."""
        if places.tolist() == list(range(size)):
            return self
        terms, old = np.arange(len(self.head.flat) if self.posterior else 0), self.posterior
        return self.replace(
            head=self.head.relabelled(places, size),
            posterior=old and old.reindexed(terms, old.free, places, size),
            corrections={n: c.relabelled(places, size) for n, c in self.corrections.items()},
            outcomes=self.outcomes.relabelled(places),
            label_head=self.label_head
            and self.label_head.relabelled(places[1:] - 1, max(size - 1, 0)),
            label_window=(),
            checkpoints=tuple(
                c._replace(head=c.head.relabelled(places, size)) for c in self.checkpoints
            ),
        )

    def with_terms(self, statistics: Statistics, most_free: int) -> Model:
        """With other families of the same rows. Terms that stay keep their weights.

        New ones get their defaults, and up to `most_free` terms go on learning.
        """
        index = {key: at for at, key in enumerate(statistics.term_keys())}
        places = np.array([index.get(key, -1) for key in self.statistics.term_keys()], np.int32)
        kept, default = places >= 0, Head.default(statistics)

        def mapped(head: Head) -> Head:
            weights = default.flat
            weights[places[kept]] = head.flat[kept]
            return head._replace(weights=default.weights).with_flat(weights, head.bias)

        if posterior := self.posterior:
            # The weights that go drop to 0, so the loss slopes towards making up for them.
            step = np.zeros(len(posterior.earlier.slope))
            step[: len(posterior.free)] = -(self.head.flat * ~kept)[posterior.free]
            posterior = posterior._replace(earlier=posterior.earlier.moved(step))
            free = np.append(places[posterior.free], np.setdiff1d(np.arange(len(index)), places))
            classes = np.arange(len(self.classes), dtype=np.int32)
            posterior = posterior.reindexed(
                places, np.sort(free[free >= 0][:most_free]), classes, len(classes)
            )
        checkpoints = tuple(c._replace(head=mapped(c.head)) for c in self.checkpoints)
        if (label_head := self.label_head) and places.tolist() != list(range(len(index))):
            label_head = LabelHead.untuned(
                LabelTerms(statistics, 1.0).default_weights, len(self.labels)
            )
        return self.replace(
            label_head=label_head,
            statistics=statistics,
            head=mapped(self.head),
            posterior=posterior,
            checkpoints=checkpoints,
        )

    def without_twins(self) -> Model:
        """Without what it has learned from unlabelled rows."""
        counts = self.statistics
        return (
            self.with_terms(counts.without_twins(), len(self.head.flat)) if counts.twinned else self
        )

    def without_disabled_corrections(self) -> Model:
        """Without the corrections, and the estimate made with them, if `refine` is now off."""
        unused = self.corrections and not self.settings.refine
        return self.replace(corrections={}, last_estimate=None) if unused else self

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in self.__dict__.items() if name[0] != "_"}

    @property
    def scorer(self) -> Scorer:
        scorer: Scorer | None = self.__dict__.get("_scorer")
        if scorer is None:
            corrections, warn = (
                self.without_disabled_corrections().corrections,
                partial(_warn, self.warned),
            )
            scorer = Scorer(self.settings, self.plan, self.statistics, self.head, corrections, warn)
            self.__dict__["_scorer"] = scorer
        return scorer

    def refreshed(self) -> Model:
        """The model, once its statistics have changed in place."""
        scorer = self.__dict__.get("_scorer")
        if scorer and not scorer.refresh():
            del self.__dict__["_scorer"]
        return self

    @property
    def classes(self) -> Array:
        return self.statistics.classes

    @property
    def labels(self) -> Array:
        """The classes as users know them: without that of all rows, if a row has several."""
        return self.classes[int(self.plan.several) :]

    @property
    def label_weight(self) -> Floats:
        return self.statistics.class_weight[int(self.plan.several) :]

    @property
    def label_style(self) -> LabelStyle:
        plan = self.plan
        return LabelStyle(
            self.settings.label_separator,
            plan.several,
            plan.several and not plan.label_matrix,
            plan.label_columns,
        )

    @property
    def label_scorer(self) -> LabelScorer:
        assert self.label_head
        return LabelScorer(
            self.statistics, self.label_head, self.alpha or 1.0, self.settings.n_jobs
        )

    @property
    def thresholds(self) -> Floats:
        """With several labels: the probability from which each is given."""
        assert self.label_head
        return np.maximum(self.label_head.thresholds, self.settings.min_confidence)

    @property
    def alpha(self) -> Any:
        """The pseudocount that the user set, or that was chosen."""
        return (
            self.head.alpha if isinstance(self.settings.alpha, str) else float(self.settings.alpha)
        )

    @property
    def refined(self) -> bool:
        return bool(self.corrections and self.settings.refine)

    @property
    def estimate(self) -> Estimate | None:
        last = self.without_disabled_corrections().last_estimate
        return last if last and last.holds_for(self.statistics.sizes) else None

    @property
    def expected(self) -> dict[str, Any] | None:
        """The estimate as users get it."""
        if self.label_head:
            return self.label_head.estimate(self.statistics.rows)
        return self.estimate.to_dict() if self.estimate else None

    @property
    def note(self) -> str:
        """What the estimate is for, or why there is none and what to do."""
        if self.label_head and not self.expected:
            return (
                f"There is no estimate, as too few rows were held out at about this size. {RENEW}"
            )
        if self.expected or (self.estimate_note and not self.last_estimate):
            return self.estimate_note
        if self.plan.textbook and not self.last_estimate:
            return f"A textbook model has an estimate only with {setting('alpha', 'auto')}."
        return f"There is no estimate, as the model has changed much since one was made. {RENEW}"

    def prior(self) -> Floats:
        return decisions.prior_of(self.settings.priors, self.classes, self.statistics.class_weight)

    def decider(self) -> Decider:
        """From probabilities to class indices, under the costs and the target; -1 is unsure."""
        settings, counts = self.settings, self.statistics
        if (
            settings.min_precision or settings.min_sensitivity or settings.min_typicality
        ) and not self.posterior:
            raise LidstoneError(
                "A target or a least typicality is for the default model with one class to a row, "
                "which keeps held-out scores. Leave it out."
            )
        # Choosing a threshold takes a millisecond, and changing counts bring new weights by class.
        parts = settings, self.outcomes, counts.classes, counts.class_weight, self.last_estimate
        known, decider = self.__dict__.get("_decider", ((), None))
        if not (decider and all(map(is_, parts, known, strict=True))):
            decider = Decider(
                settings, self.classes, counts.sizes.mix(), self.outcomes, bool(self.estimate)
            )
            self.__dict__["_decider"] = parts, decider
            self._warn_of_target(decider)
        return decider  # type: ignore[no-any-return]

    def _warn_of_target(self, decider: Decider) -> None:
        if not decider.target or (decider.target.cut is not None and self.estimate):
            return
        if (key := f"\0{decider.target[:2]}{decider.target.cut is None}") not in self.warned:
            self.warned.add(key)
            doubt = f"The target may no longer hold. {self.note}"
            notices.warning(decider.describe() if decider.target.cut is None else doubt)

    def decide(self, rows: Rows, proba: Floats2) -> Ints:
        """The answers for rows that have these probabilities. A stranger's is unsure."""
        return self._without_strangers(rows, self.decider()(proba))

    def _without_strangers(self, rows: Rows, chosen: Ints) -> Ints:
        if self.settings.min_typicality:
            self.decider().turn_away(chosen, self.typicality(rows) < self.settings.min_typicality)
        return chosen

    def typicality(self, rows: Rows) -> Floats:
        """For each row, the share of held-out rows that were less like the learned ones."""
        self.plan.require_one_label("Typicality")
        if not self.usual.enough:
            raise LidstoneError(
                "Typicality needs a default model with held-out rows to compare with. Tune the "
                "model on its rows, or train it on more."
            )
        rows, scorer = rows.aligned(self.plan.columns), self.scorer
        intercept = self.head.bias + decisions.log_shares(self.statistics.class_weight)

        def work(piece: Rows, _: slice) -> Floats:
            return self.usual.ranks(
                strangeness(self.statistics, piece, scorer.scores(piece, intercept))
            )

        self.statistics.prepare(rows, self.settings.n_jobs)
        return np.concatenate(
            [np.zeros(0), *map_pieces(work, rows, len(intercept), self.settings.n_jobs)]
        )

    def check_decisions(self) -> None:
        """Refuse priors and costs that do not fit the classes."""
        if self.settings.priors is not None or self.settings.costs:
            self.plan.require_one_label(f"Setting {setting('priors')} or {setting('costs')}")
        self.prior()
        self.decider()

    def apply(self, rows: Rows, finish: Finish) -> Array:
        """The rows' scores, passed through `finish`: a function of `decisions`."""
        rows = rows.aligned(self.plan.columns)
        self.warn_of_drift(rows)
        if self.plan.several:
            self.check_decisions()
        return (self.label_scorer if self.plan.several else self.scorer).map_scores(rows, finish)

    def check_label_sets(self, sets: LabelSets | None) -> None:
        """Refuse a matrix that is not like the model's, since only positions name its labels."""
        width = len(self.all_classes) if self.plan.label_matrix else 0
        if self.plan.several and sets and sets.matrix and len(sets.classes) != width:
            wanted = f"a matrix of {width:,} columns" if width else "a list of labels for each row"
            raise LidstoneError(
                f"y is a matrix of {len(sets.classes):,} columns. Give {wanted}, as in training."
            )

    def declaring(self, classes: Array) -> Model:
        union(self.classes, classes)  # which refuses labels of another type
        return self.replace(
            declared=classes if self.declared is None else union(self.declared, classes)
        )

    @property
    def all_classes(self) -> Array:
        return self.labels if self.declared is None else union(self.labels, self.declared)

    def widened(self, by_class: Array, filler: float) -> Array:
        """With a column for each of `all_classes`."""
        if self.declared is None:
            return by_class
        wide = np.full((*by_class.shape[:-1], len(classes := self.all_classes)), filler)
        wide[..., positions(self.labels, classes)] = by_class
        return wide

    def apply_to_declared(self, rows: Rows, finish: Finish) -> Array:
        impossible = 0.0 if finish is decisions.probabilities else -np.inf
        return self.widened(self.apply(rows, finish), impossible)

    def predict(self, rows: Rows) -> Array:
        if self.plan.several:
            said = self.apply(rows, decisions.probabilities) >= self.thresholds
            if self.plan.label_matrix:
                return self.widened(said, 0).astype(int)
            return np.fromiter((self.labels[row].tolist() for row in said), object, len(said))
        settings = self.settings
        if not (settings.costs or settings.abstains or settings.min_sensitivity):
            return self.classes.take(self.apply(rows, decisions.likeliest))
        decide = self.decider()
        chosen = self.apply(rows, lambda scores: decide(decisions.probabilities(scores)))
        chosen = self._without_strangers(rows, chosen)
        if not settings.abstains:
            return self.classes.take(chosen)
        return np.array([*self.classes.tolist(), decisions.UNSURE], object).take(chosen)

    def drift(self, rows: Rows) -> Iterator[tuple[str, str]]:
        """The columns that are mostly unlike what was learned, as after a change of units."""
        if min(len(rows), self.statistics.rows) >= _DRIFT_ROWS and not self.plan.text_like:
            yield from chain.from_iterable(f.drift(rows) for f in self.statistics.primary.values())

    def warn_of_drift(self, rows: Rows) -> None:
        if len(rows) >= _DRIFT_ROWS and not self.plan.text_like:
            found = self.drift(rows[np.arange(_DRIFT_ROWS) * len(rows) // _DRIFT_ROWS])
            with suppress(CellError):  # scoring finds it again, and knows its row
                for name, problem in islice(found, 10):
                    _warn(self.warned, name, problem)


def _warn(warned: set[str], column: str, problem: str) -> None:
    if column not in warned:
        warned.add(column)
        notices.warning(f"Column {column!r}: {problem}")
