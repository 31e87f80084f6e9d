"""One small model for each family, and the cells that the laws feed it."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib.util import find_spec

import numpy as np
import polars as pl
from hypothesis import strategies as st
from scipy import sparse

from lidstone import NaiveBayes
from lidstone.columns.frames import as_rows
from lidstone.families.kinds import KINDS
from lidstone.learning.learner import learner_of

ENCODER = "Xenova/all-MiniLM-L6-v2"
NUMBERS = [0.0, -0.0, 1.0, 2.0, -3.5, 0.1, 0.3, 7.25, 1000.1, 1e-7, None]
COUNTS = [0.0, 0.0, 1.0, 2.0, 0.3, 40.0, None]
TEXTS = [
    "win",
    "win win cash",
    "Cash now, win!",
    "see you",
    "you see you",
    "免费 win",
    "é",
    "",
    None,
]

# A kind that is added to KINDS needs a line here.
CELLS = {
    "histogram": NUMBERS,
    "gaussian": NUMBERS,
    "categorical": ["red", "green", "blue", "7", "né", "", None],
    "bernoulli": [0.0, 1.0, 3.0, None],
    "poisson": COUNTS,
    "multinomial": COUNTS,
    "text": TEXTS,
    "tokens": [["C++"], ["C++", "C++", "c"], ["v1.2.3", "new york"], ["免费", "c"], [], None],
    "vector": [
        [0.0, 1.0, 2.0],
        [0.5, -1.0, 2.0],
        [3.0, 0.1, -2.0],
        [9.0, 1.0, 0.0],
        [1.0, None, 0.0],
        None,
    ],
}

TYPES = {"text": str, "categorical": str, "tokens": pl.List(str), "vector": pl.List(pl.Float64)}
NOVEL = {"text": "brand new", "categorical": "new", "tokens": ["brand", "new"]}


@dataclass
class Subject:
    """A model of two columns. Rows are tuples of two cells, a label and a weight."""

    name: str
    kinds: tuple[str, str]
    settings: dict = field(default_factory=dict)
    width: int = 0  # of a sparse matrix that holds the two columns, if not 0
    paired: bool = False  # whether the label depends on the columns together
    n_classes: int = 3

    @property
    def labels(self):
        return [f"class {k:02}" for k in range(self.n_classes)]

    def rows(self, weights=(1.0,), min_size=1):
        pools = (*(CELLS[kind] for kind in self.kinds), self.labels, weights)
        drawn = st.lists(st.tuples(*map(st.sampled_from, pools)), min_size=min_size, max_size=12)
        # A dozen rows could not have many classes, so those are added.
        return drawn.map(lambda rows: rows + self.one_of_each() * (self.n_classes > 3))

    def one_of_each(self):
        rows = zip(self.many(self.n_classes), self.labels, strict=True)
        return [(*row[:2], label, 1.0) for row, label in rows]

    def many(self, size):
        random = np.random.default_rng(0)
        a, b = (random.integers(len(CELLS[kind]), size=size) for kind in self.kinds)
        y = (a + b * self.paired + (random.random(size) < 0.1)) % 3
        y += 3 * random.integers(-(-self.n_classes // 3), size=size) * (self.n_classes > 3)
        y %= self.n_classes
        first, second = (CELLS[kind] for kind in self.kinds)
        return [(first[i], second[j], self.labels[k], 1.0) for i, j, k in zip(a, b, y, strict=True)]

    def table(self, rows):
        types = [TYPES.get(kind, float) for kind in self.kinds]
        frame = pl.DataFrame(
            [row[:2] for row in rows], dict(zip("ab", types, strict=True)), orient="row"
        )
        if not self.width:
            return frame
        return sparse.csr_array(
            np.pad(frame.fill_null(0).to_numpy(), [(0, 0), (self.width - 2, 0)])
        )

    def data(self, rows):
        """The arguments of `fit`, `partial_fit` and `forget`."""
        weights = [row[3] for row in rows]
        weights = None if set(weights) == {1} else weights
        return {"X": self.table(rows), "y": [row[2] for row in rows], "sample_weight": weights}

    @cached_property
    def plan(self):
        """The model that all others are fitted like, so that they share its pairs and head."""
        kinds = None if self.width else dict(zip("ab", self.kinds, strict=True))
        return NaiveBayes(kinds=kinds, **self.settings).fit(
            **self.data(self.many(max(600, 100 * self.n_classes)))
        )

    def fit(self, rows, like=None):
        return NaiveBayes().fit(**self.data(rows), like=like or self.plan)

    @cached_property
    def probe(self):
        return self.table(self.many(40))

    def families(self, model):
        return list(learner_of(model).snapshot().statistics.families.values())

    def evidence(self, model, X=None, own=None):
        """By row, class and term: all that the counts say, whatever the head makes of it."""
        rows = as_rows(self.probe if X is None else X).aligned(
            learner_of(model).snapshot().plan.columns
        )
        parts = [family.evidence(family.read(rows), 1.0, own) for family in self.families(model)]
        evidence = np.concatenate(parts, axis=2)
        return evidence - evidence[:, :1]


class Together(Subject):
    """The label lies in the small difference between two numbers."""

    def many(self, size):
        random = np.random.default_rng(0)
        y, a = random.integers(self.n_classes, size=size), random.normal(0, self.n_classes, size)
        b = a + random.normal(y / 5, 0.1)
        return [(i, j, self.labels[k], 1.0) for i, j, k in zip(a, b, y, strict=True)]


class Several(Subject):
    """A row's label is a tuple of labels, which may be empty."""

    def many(self, size):
        random, labels = np.random.default_rng(1), self.labels
        rows, shapes = super().many(size), random.random(size)
        others = random.integers(self.n_classes, size=size)
        return [
            (a, b, () if shape < 0.1 else (label, labels[k]) if shape > 0.6 else (label,), weight)
            for (a, b, label, weight), shape, k in zip(rows, shapes, others, strict=True)
        ]

    def rows(self, weights=(1.0,), min_size=1):
        sets = st.lists(st.sampled_from(self.labels), max_size=3).map(tuple)
        first, second = (st.sampled_from(CELLS[kind]) for kind in self.kinds)
        row = st.tuples(first, second, sets, st.sampled_from(weights))
        drawn = st.lists(row, min_size=min_size, max_size=12)
        return drawn.filter(lambda rows: any(row[2] for row in rows))

    def data(self, rows):
        return super().data(rows) | {"y": [list(row[2]) for row in rows]}


def _subjects():
    phrases = {"ngram_range": (2, 3), "char_ngrams": (2, 3)}
    for mode, settings in {"textbook": {"textbook": True}, "default": {}}.items():
        for kind in KINDS:
            yield Subject(f"{kind}-{mode}", (kind, kind), settings)
        yield Subject(f"phrases-{mode}", ("text", "categorical"), settings | phrases)
        yield Subject(f"min_df-{mode}", ("text", "histogram"), settings | {"min_df": 2})
        yield Subject(f"sparse-{mode}", ("multinomial", "multinomial"), settings, width=300)
    yield Subject("gapless", ("text", "categorical"), {"informative_missing": False})
    yield Subject("pairs", ("categorical", "histogram"), paired=True)
    yield Together("correlated", ("histogram", "histogram"))
    if find_spec("onnxruntime"):
        yield Subject("encoded", ("text", "categorical"), {"encoder": ENCODER})


SUBJECTS = {subject.name: subject for subject in _subjects()}
# Past 8 classes a row of scores takes several vectors, and at 40 most words' counts are sparse.
WIDE = {
    f"{name}-{size}": replace(subject, name=f"{name}-{size}", n_classes=size)
    for size in (9, 40)
    for name, subject in SUBJECTS.items()
    if name != "encoded"  # which is slow, and counts as the subjects of vectors do
}
SEVERAL = {
    subject.name: subject
    for subject in [
        Several("several-text", ("text", "tokens")),
        Several("several-text-40", ("text", "text"), n_classes=40),
        Several("several-sparse", ("multinomial", "multinomial"), width=300),
        Several("several-table", ("categorical", "histogram")),
        Several("several-counts", ("gaussian", "poisson")),
        Several("several-vectors", ("vector", "bernoulli")),
    ]
}
