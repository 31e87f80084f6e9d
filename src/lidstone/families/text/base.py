"""What the text families share: a lexicon, and a tally of counts for each level of it.

A level holds the features of one length: words, two-word phrases, and so on.
"""

import copy
import math
from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import pairwise
from typing import Any, Self

import numpy as np

from lidstone.columns.column import Column
from lidstone.columns.rows import Rows
from lidstone.errors import setting
from lidstone.families.counts import State, checked, combined, exceeds, reindexed, require
from lidstone.families.family import Family, LeftOut
from lidstone.families.formulas import Level, Text
from lidstone.families.profiles import FeatureCounts, Profile
from lidstone.families.scorer import Contrast
from lidstone.kernels.arrays import (
    ROUNDING,
    Array,
    Floats,
    Floats2,
    Ints,
    Longs,
    offsets_of,
    owners_of,
)
from lidstone.kernels.sets import distinct
from lidstone.kernels.strings import Strings
from lidstone.kernels.undo import UndoLog
from lidstone.lazy import pl
from lidstone.text.given import BETWEEN, as_given
from lidstone.text.lexicon import Features, Grams, Lexicon
from lidstone.text.runs import count_known
from lidstone.text.tally import Tally
from lidstone.text.tokens import Tokens, tokenise

# From a level and ids, the last four fields of a formula's `Level`.
LevelEvidence = Callable[[int, Ints], tuple[Longs, Array, Floats2, Floats]]


class TextFamily(Family[Tokens]):
    sort_by_class = True
    punctuation: bool
    numbering: Lexicon | None = None  # a fixed lexicon, which blank copies share
    fill: int  # of its tallies: higher takes more memory, and fewer searches

    def __init__(self, columns: Sequence[Column], n_classes: int, grams: Grams) -> None:
        self.grams = grams
        super().__init__(columns, n_classes)
        self._stop_keys = (
            self._cut(Strings.of_list(grams.stop_words)).keys if grams.stop_words else None
        )

    def _reset(self, n_classes: int) -> None:
        self.lexicon, self.pruned = self.numbering or Lexicon(self.grams), False
        # By level: what the model scores with and, only for min_df, the rows with each feature.
        kinds = ["counts", "rows"][: 1 + (self.grams.min_df > 1)]
        self.tallies = {
            (kind, level): Tally(n_classes, self.fill)
            for kind in kinds
            for level in self.lexicon.counted
        }
        # The features counted, by level and class.
        self.lengths = np.zeros((self.lexicon.counted.stop, n_classes))

    def read(self, rows: Rows) -> Tokens:
        tokens = self._cut(rows.texts(self.columns[0]))
        return tokens.without(self._stop_keys) if self._stop_keys is not None else tokens

    def threads_earned(self, pieces: int) -> int:
        # Each thread meets most of the vocabulary again, and that grows as the root of the text.
        return math.ceil(math.sqrt(pieces))

    def _cut(self, texts: Strings) -> Tokens:
        column = self.columns[0]
        return (
            as_given(texts)
            if column.kind == "tokens"
            else tokenise(texts, self.punctuation, not column.format_1)
        )

    @property
    def slots(self) -> int:
        return 1

    def name_of(self, slot: int) -> str:
        return self.columns[0].name

    def cell_text(self, data: Tokens, row: int, slot: int) -> str:
        return " ".join(data.spellings()[slice(*data.offsets[row : row + 2])])

    def _admitted(self, data: Tokens, undo: UndoLog) -> list[Features]:
        """Each level's ids, after numbering the new features and getting ready to count them."""
        self.lexicon.record(undo)
        features, self.lengths = self.lexicon.features(data, admit=True), self.lengths.copy()
        for (_, level), tally in self.tallies.items():
            tally.widen(self.lexicon.size(level))
            tally.record(features[level][1], undo)
        return features

    @abstractmethod
    def _count_features(self, features: list[Features], y: Ints, weights: Floats) -> None:
        """Add to the "counts" tallies, and to `lengths`."""

    def _count(self, data: Tokens, y: Ints, weights: Floats, undo: UndoLog) -> None:
        self._count_features(features := self._admitted(data, undo), y, weights)
        for level in self.lexicon.counted if self.grams.min_df > 1 else ():
            self.tallies["rows", level].count(*distinct(*features[level]), y, weights)
        self._prune()

    def known(self, data: Tokens, left_out: LeftOut | None = None) -> list[Features]:
        """Each level's ids, with -1 for features that are unknown or in too few rows."""
        features = self.lexicon.features(data, admit=False)
        for level in self.lexicon.counted if self.grams.min_df > 1 else ():
            offsets, ids = features[level]
            rows = self.tallies["rows", level].sums(ids)
            if left_out:
                rows -= left_out.weights[owners_of(offsets)]
            ids[rows < self._least_rows] = -1
        return features

    def less(self, other: Self) -> Self:
        left = copy.copy(self)  # with the same lexicon, which subtracting does not write to
        left.tallies = copy.deepcopy(self.tallies)
        left.add(other, -1)
        return left

    def remainder(self, other: Self) -> Self:
        ids, left = self.lexicon.match(other.lexicon, admit=False), copy.copy(self)
        same, left.lexicon, left.tallies = np.arange(len(self.class_weight)), other.lexicon, {}
        for (kind, level), whole in self.tallies.items():
            left.tallies[kind, level] = tally = whole.rebuilt(ids[level], same, len(same))
            tally.totals, tally.live, every = whole.totals.copy(), whole.live, other._all(level)
            tally.subtract(every, other.tallies[kind, level].cells(every))
        left.lengths = combined(self.lengths, other.lengths, -1)
        left.class_weight = combined(self.class_weight, other.class_weight, -1)
        left.rows = self.rows - other.rows
        return left

    def strangeness(self, rows: Rows, k: Ints, left_out: LeftOut) -> Floats | None:
        """The share of a text's features that its class never had, and of those that none had."""
        features, unseen = self.lexicon.features(self.read(rows), admit=False), np.zeros(len(k))
        for level in self.lexicon.counted:
            (offsets, ids), tally = features[level], self.tallies["counts", level]
            own, known = self._amounts(features[level], left_out) * (1 + 1e-6), np.empty(len(k))
            count_known(offsets, ids, k, left_out.y, own, *tally.arrays, len(tally.totals), known)
            # Its last words start no phrase.
            sizes = np.diff(offsets) - level * (level < self.grams.words[1])
            unseen -= (known + 0.5) / (np.maximum(sizes, 0) + 1)
        return unseen

    def _amounts(self, features: Features, left_out: LeftOut) -> Floats:
        """What each row added to the count of a feature that it has once."""
        return left_out.weights

    def empty_cells(self, data: Tokens) -> Array | None:
        if len(data.offsets) == 2 and len(data.keys):
            return None
        return (data.offsets[1:] == data.offsets[:-1])[:, None]  # type: ignore[no-any-return]

    def _all(self, level: int) -> Ints:
        return np.arange(self.lexicon.size(level), dtype=np.int32)

    def _add(self, other: Self, sign: int, undo: UndoLog) -> None:
        self.lexicon.record(undo)
        ids = self.lexicon.match(other.lexicon, admit=sign > 0)
        for (kind, level), tally in self.tallies.items():
            cells = other.tallies[kind, level].cells(other._all(level))
            tally.widen(self.lexicon.size(level))
            tally.record(ids[level], undo)
            if sign > 0:
                tally.add(ids[level], cells, self.lexicon.size(level))
            else:
                tally.subtract(ids[level], cells)
        self.lengths = combined(self.lengths, other.lengths, sign)
        self.pruned = self.pruned or other.pruned
        if sign < 0 and not self.numbering and self._numbered() > 2 * self.size + 10_000:
            self._keep(self._sizes())
        self._prune()

    @property
    def size(self) -> int:
        """The number of features that have counts."""
        return sum([self.tallies["counts", level].live for level in self.lexicon.counted])

    def _numbered(self) -> int:
        return sum(map(self.lexicon.size, self.lexicon.counted))

    def _sizes(self) -> list[Floats]:
        return [
            self.tallies["counts", level].sums(self._all(level))
            if level in self.lexicon.counted
            else np.zeros(self.lexicon.size(level))
            for level in range(self.lexicon.counted.stop)
        ]

    def _keep(self, sizes: list[Floats]) -> None:
        """Drop the features whose size is 0."""
        kept = self.lexicon.tidy_order(sizes)
        self.lexicon, same = self.lexicon.only(kept), np.arange(len(self.class_weight))
        self.tallies = {
            key: tally.rebuilt(kept[key[1]], same, len(same)) for key, tally in self.tallies.items()
        }

    def _prune(self) -> None:
        """Past the limit, the rarer half of the features go."""
        if self._numbered() > self.grams.max_features:
            self._keep_best(self._sizes(), self.grams.max_features // 2)

    def keep_share(self, share: float) -> Floats2:
        """By information gain, which at 2,000 features keeps 3 to 28 points more than counts do."""
        gains, had = self._sizes(), self.size
        for level in self.lexicon.counted:
            tally, sizes = self.tallies["counts", level], gains[level]
            offsets, k, counts = tally.cells(self._all(level))
            expected = sizes[owners := owners_of(offsets)] * tally.totals[k] / tally.totals.sum()
            gain = np.bincount(owners, counts * np.log(counts / expected), len(sizes))
            gains[level] = np.maximum(gain, ROUNDING * sizes)
        kept = self._keep_best(gains, int(share * had))
        return np.array([[self.size, kept], [had, np.concatenate(gains).sum()]])

    def _keep_best(self, worths: list[Floats], count: int) -> float:
        """Returns the worth that is left."""
        pooled = np.concatenate(worths)
        pooled[np.argpartition(-pooled, count)[count:] if len(pooled) else []] = 0
        self._drop(np.split(pooled, offsets_of(np.array(list(map(len, worths))))[1:-1]))
        self.pruned = True
        return float(pooled.sum())

    def _drop(self, sizes: list[Floats]) -> None:
        """`_keep`, for features that may still have counts."""
        before = [self.tallies["counts", level].totals.sum() for level in self.lexicon.counted]
        self._keep(sizes)
        for level, total in zip(self.lexicon.counted, before, strict=True):
            self.lengths[level] *= self.tallies["counts", level].totals.sum() / (total or 1)

    def subtraction_error(self, other: Self) -> str | None:
        if self.pruned:  # what is not there may have been pruned
            return None
        ids, name = self.lexicon.match(other.lexicon, admit=False), self.columns[0].name
        emptied = combined(self.class_weight, other.class_weight, -1) == 0
        for level in self.lexicon.counted:
            tally, theirs = self.tallies["counts", level], other.tallies["counts", level]
            if (at := tally.first_shortfall(ids[level], theirs.cells(other._all(level)))) >= 0:
                return f"{other.spell(level, np.array([at], np.int32))[0]!r} in column {name!r}"
            if (emptied & exceeds(tally.totals, theirs.totals)).any():
                return f"these texts as the last of their class in column {name!r}"
        return None

    def _fade(self, factor: float, least: float) -> None:
        for tally in self.tallies.values():
            tally.counts, tally.totals = tally.counts * factor, tally.totals * factor
        self.lengths, sizes, had = self.lengths * factor, self._sizes(), self.size
        for level in self.lexicon.counted:  # the default model counts a word for less than a row
            rows = sizes[level] * (self.lengths[level].sum() / (sizes[level].sum() or 1))
            sizes[level] *= rows >= least
        self._drop(sizes)
        self.pruned = self.pruned or self.size < had

    def _copy(self, source: Self, classes: Ints, n_classes: int) -> None:
        self.lexicon, same = copy.deepcopy(source.lexicon), classes.tolist() == [*range(n_classes)]
        self.lengths, self.pruned = reindexed(source.lengths, 1, classes, n_classes), source.pruned
        for key, tally in source.tallies.items():
            ids = source._all(key[1])
            self.tallies[key] = (
                copy.deepcopy(tally) if same else tally.rebuilt(ids, classes, n_classes)
            )

    def state(self) -> State:
        kept = self.lexicon.tidy_order(self._sizes())
        state: State = self.lexicon.state(kept) | {
            "lengths": self.lengths,
            "pruned": np.array([self.pruned], np.uint8),
        }
        for (kind, level), tally in self.tallies.items():
            offsets, classes, counts = tally.cells(kept[level])
            name = f"{self.lexicon.name(level)}.{kind}"
            sizes, short = np.diff(offsets).astype(np.uint16), counts.astype(np.float32)
            state[name] = short if (short == counts).all() else counts
            state |= {f"{name}.sizes": sizes, f"{name}.classes": classes}
        return state

    def restore(self, state: Mapping[str, Array]) -> None:
        self.lexicon.restore(state)
        lengths = {"lengths": state["lengths"][: len(self.lengths)]}  # merging may drop a level
        self.lengths = checked(lengths, "lengths", float, *self.lengths.shape)
        self.pruned, n_classes = bool(state["pruned"].any()), len(self.class_weight)
        for (kind, level), tally in self.tallies.items():
            name, size = f"{self.lexicon.name(level)}.{kind}", self.lexicon.size(level)
            offsets = offsets_of(
                checked(state, f"{name}.sizes", np.int64, size, below=n_classes + 1)
            )
            classes = checked(state, f"{name}.classes", np.uint16, offsets[-1], below=n_classes)
            counts = checked(state, name, float, offsets[-1])
            tally.add(self._all(level), (offsets, classes, counts), size)
            require(size or not len(counts), name)

    def spell(self, level: int, ids: Ints) -> pl.Series:
        return self.lexicon.spell(level, ids)

    def described(self, level: int, offsets: Longs, ids: Ints, evidence: Floats) -> Contrast:
        def describe(items: Array) -> tuple[Any, Any]:
            return self.columns[0].name, self.spell(level, ids[items])

        return Contrast(offsets, evidence, describe)

    def formula(
        self, counting: Any, evidence: LevelEvidence, ids: list[Ints] | None = None
    ) -> Text:
        """`evidence` is of a level's features with these ids: by default those that are known."""
        given, levels = self.columns[0].kind == "tokens", []
        between = BETWEEN if given else " "
        for level, own in zip(
            self.lexicon.counted, ids or map(self._known_ids, self.lexicon.counted), strict=True
        ):
            words = level + 1 if level < self.grams.words[1] else 0
            reading = words, None if words else self.grams.characters
            levels.append(
                Level(*reading, self.lexicon.folded(level, own, between), *evidence(level, own))
            )
        column, nothing = self.columns[0], np.zeros(len(levels[0].absent))
        stop_words = (
            self._cut(Strings.of_list(self.grams.stop_words)).folded()
            if self.grams.stop_words
            else []
        )
        rules = given, self.punctuation, not column.format_1, stop_words, between
        return Text(column.name, counting, *rules, levels, nothing, nothing)

    def _known_ids(self, level: int) -> Ints:
        ids = self._all(level)
        known = self.tallies["counts", level].sums(ids) > 0
        if self.grams.min_df > 1:
            known &= self.tallies["rows", level].sums(ids) >= self._least_rows
        return ids[known]

    @property
    def _least_rows(self) -> float:
        return self.grams.min_df * self.unit * (1 - ROUNDING)

    def lost_counts(self) -> str | None:
        if not self.pruned:
            return None
        return (
            f"Column {self.name_of(0)!r} has over {self.grams.max_features:,} words and phrases, "
            f"so the rarest were dropped. {setting('max_features')} raises the limit."
        )

    def profiles(self, alpha: float) -> Iterator[Profile]:
        return iter(())

    def feature_counts(self) -> Iterator[FeatureCounts]:
        def describe(level: int, ids: Array) -> tuple[list[str], list[str]]:
            return [self.name_of(0)] * len(ids), self.spell(level, ids.astype(np.int32)).to_list()

        for level in range(self.grams.words[0] - 1, self.grams.words[1]) or self.lexicon.counted:
            tally = self.tallies["counts", level]
            offsets, k, counts = tally.cells(self._all(level))
            # The default model counts a word for less in a longer text. This restores about 1.
            scale = self.lengths[level].sum() / (tally.totals.sum() or 1)
            cells = owners_of(offsets), k, counts * scale, tally.totals * scale
            yield FeatureCounts(*cells, partial(describe, level), words=True)

    def _drawn(self, y: Ints, alpha: float, random: np.random.Generator) -> Features:
        """Bags of the shortest features, as long on average as their class's texts."""
        level = self.lexicon.counted[0]
        cells, classes, counts = self.tallies["counts", level].cells(self._all(level))
        offsets = offsets_of(random.poisson((self.lengths[level] / self.class_weight)[y]))
        wanted, owners = y[owners_of(offsets)], owners_of(cells)
        ids = np.zeros(len(wanted), np.int32)
        for k in np.unique(wanted):
            mass = np.where(np.diff(cells) > 0, alpha, 0.0)
            mass[owners[classes == k]] += counts[classes == k]
            slots = np.flatnonzero(wanted == k)
            ids[slots] = random.choice(len(mass), len(slots), p=mass / mass.sum())
        return offsets, ids

    def sample(self, y: Ints, alpha: float, random: np.random.Generator) -> list[Any]:
        offsets, ids = self._drawn(y, alpha, random)
        words = self.spell(self.lexicon.counted[0], ids).to_list()
        texts = [words[start:stop] for start, stop in pairwise(offsets.tolist())]
        return [texts if self.columns[0].kind == "tokens" else list(map(" ".join, texts))]
