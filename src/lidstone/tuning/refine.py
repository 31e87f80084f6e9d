"""The discriminative pass: AdaGrad learns what each word adds to the leave-one-out scores."""

import math

import numpy as np

from lidstone.columns.pieces import map_pieces
from lidstone.columns.rows import Rows
from lidstone.corpus.sample import Sample
from lidstone.evaluation.held_out import HeldOut, measured
from lidstone.families.text.corrections import Corrections, ngram_sets
from lidstone.families.text.ngram_set import NgramSet
from lidstone.kernels.arrays import (
    Floats,
    Floats2,
    Ints,
    Longs,
    Out,
    Singles2,
    offsets_of,
    owners_of,
)
from lidstone.kernels.compiler import summing_kernel
from lidstone.kernels.lanes import prefetch
from lidstone.model.model import Model
from lidstone.text.lexicon import Lexicon
from lidstone.tuning.constants import DAMPING, EPOCHS, RATE, REFINE_CELLS


def refine(model: Model, sample: Sample, held: HeldOut | None) -> Model:
    """The model with corrections for each text. Held-out rows are scored first, learned last."""
    n_classes, random = len(model.classes), np.random.default_rng(model.settings.random_state or 0)
    scores, groups = HeldOut.of(model, sample).scores, sample.group_numbers
    importance = (
        sample.importance(weighted=False) / np.bincount(groups)[groups]
    )  # a group counts once
    last = np.isin(sample.groups, np.unique(held.groups)[::2] if held else sample.groups[:0])
    tested = scores[last]
    found: dict[str, Corrections] = {}
    for name, family in ngram_sets(model.statistics.primary).items():
        for earlier in list(found.values())[-1:]:
            earlier.score(sample.rows, scores)
        found[name] = corrections = Corrections(
            family, _frequent(family, sample, n_classes), n_classes
        )
        table, squares = corrections.table, np.zeros(corrections.table.shape, np.float32)
        rows = *_features(corrections, sample.rows, model.settings.n_jobs), sample.y, importance
        for part in (np.flatnonzero(~last), np.flatnonzero(last)):
            if last[part].any():
                corrections.score(sample.rows[part], tested)
            for _ in range(EPOCHS):
                _descend(
                    random.permutation(part), *rows, scores, np.empty(n_classes), table, squares
                )
        table[:] = table.astype(np.float16)  # as it will be saved
    if last.any():
        held = HeldOut(sample.groups[last], sample.y[last], sample.importance()[last], tested)
        model = measured(model, held)
    return model.replace(corrections=found)


def _frequent(family: NgramSet, sample: Sample, n_classes: int) -> Lexicon:
    """The features that are in two texts or more; if they are too many, the commonest."""
    lexicon = family.lexicon
    sizes = [np.zeros(lexicon.size(level)) for level in range(lexicon.counted.stop)]
    rows = sample.rows[np.unique(sample.groups, return_index=True)[1]]
    for sets in map_pieces(lambda piece, _: family.sets(family.read(piece)), rows, 1, 1):
        for level, (_, ids) in zip(lexicon.counted, sets, strict=True):
            np.add.at(sizes[level], ids, 1.0)
    pooled, most = np.concatenate(sizes), REFINE_CELLS // n_classes
    floor = max(np.partition(pooled, -most)[-most], 1) if len(pooled) > most else 1
    return lexicon.only(lexicon.tidy_order([size * (size > floor) for size in sizes]))


def _features(corrections: Corrections, rows: Rows, n_jobs: int | None) -> tuple[Longs, Ints]:
    """All levels' features of each row, end to end."""

    def work(piece: Rows, _: slice) -> tuple[Longs, Ints]:
        sets, _scales = corrections.sets(corrections.text.read(piece))
        owners = np.concatenate([owners_of(o) for o, _ in sets])
        ids = np.concatenate([ids for _, ids in sets])[np.argsort(owners, kind="stable")]
        return np.bincount(owners, minlength=len(piece)), ids

    sizes, ids = zip(*map_pieces(work, rows, 1, n_jobs), strict=True)
    return offsets_of(np.concatenate(sizes)), np.concatenate(ids)


@summing_kernel
def _descend(
    order: Longs,
    offsets: Longs,
    ids: Ints,
    y: Ints,
    importance: Floats,
    scores: Floats2,
    errors: Out[Floats],
    table: Out[Floats2],
    squares: Out[Singles2],
) -> None:
    width = len(errors)
    for row in order:
        features = ids[offsets[row] : offsets[row + 1]]
        scale, top, total = 1 / math.sqrt(max(len(features), 1)), -math.inf, 0.0
        for k in range(width):
            errors[k] = scores[row, k]
        for feature in features:
            prefetch(squares, feature * width)
            for k in range(width):
                errors[k] += scale * table[np.uint64(feature), k]
        for k in range(width):
            top = max(top, errors[k])
        for k in range(width):
            errors[k] = math.exp(errors[k] - top)
            total += errors[k]
        for k in range(width):
            error = (errors[k] / total - (k == y[row])) * importance[row]
            if abs(error) >= 1e-3:
                step = error * scale
                for feature in features:
                    at = np.uint64(feature)
                    squares[at, k] += step * step
                    table[at, k] -= RATE * step / math.sqrt(squares[at, k] + DAMPING)
