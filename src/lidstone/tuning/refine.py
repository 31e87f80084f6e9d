"""The discriminative pass: AdaGrad learns what each word adds to the leave-one-out scores."""

import math

import numpy as np

from lidstone.columns.rows import Rows
from lidstone.families.ngrams import Ngrams
from lidstone.families.residual import Residual
from lidstone.kernels.arrays import Floats, Floats2, Ints, Longs, Out, Singles2, offsets_of
from lidstone.kernels.compiler import summing_kernel
from lidstone.kernels.lanes import prefetch
from lidstone.model.model import REFINEMENT, Model
from lidstone.model.statistics import map_pieces
from lidstone.text.lexicon import Lexicon
from lidstone.tuning.sample import Sample
from lidstone.tuning.smoothing import left_out_scores
from lidstone.tuning.tune import HeldOut

MOST_ROWS = 200_000
_MOST_CELLS = 32_000_000  # features times classes, and also rows times classes
_EPOCHS, _RATE, _DAMPING = 4, 0.15, 0.1


def refine(model: Model, sample: Sample, held: HeldOut | None) -> None:
    """Add a `Residual` for each text column. Held-out rows are scored first, and learned last."""
    n_classes, random = len(model.classes), np.random.default_rng(model.settings.random_state or 0)
    sample = sample.over(model.classes).thinned(min(MOST_ROWS, _MOST_CELLS // n_classes))
    scores, importance = left_out_scores(model, sample.rows, sample.own()), sample.importance()
    importance /= np.bincount(sample.groups())[sample.groups()]  # a text counts once
    tested = np.unique(held.keys)[::2] if held else sample.keys[:0]
    last, after = np.isin(sample.keys, tested), scores.copy()
    for name, family in model.counting().items():
        if isinstance(family, Ngrams):
            residual = Residual(family, n_classes)
            residual.begin(_frequent(family, sample, n_classes))
            spans, ids = _features(residual, sample.rows, model.settings.n_jobs)
            squares = np.zeros(residual.table.shape, np.float32)
            rows = spans, ids, sample.y, importance, scores, np.empty(n_classes)
            for part in (np.flatnonzero(~last), np.flatnonzero(last)):
                if last[part].any():
                    data = residual.read(sample.rows[part])
                    after[part] += residual.evidence(data, 1.0)[:, :, 0]
                for _ in range(_EPOCHS):
                    _descend(random.permutation(part), *rows, residual.table, squares)
            residual.table[:] = residual.table.astype(np.float16)  # as it will be saved
            model.statistics.families[f"{REFINEMENT}.{name}"] = residual
            scores += (
                residual.evidence(residual.read(sample.rows), 1.0)[:, :, 0]
                if len(model.plan.of_kind("text")) > 1
                else 0
            )
    if last.any():
        held = HeldOut(sample.keys[last], sample.y[last], sample.importance()[last], after[last])
        model.measured = held.estimate(model.statistics)


def _frequent(family: Ngrams, sample: Sample, n_classes: int) -> Lexicon:
    """The features that are in two texts or more; if they are too many, the commonest."""
    lexicon = family.lexicon
    sizes = [np.zeros(lexicon.size(level)) for level in range(lexicon.counted.stop)]
    rows = sample.rows[np.unique(sample.keys, return_index=True)[1]]
    for sets in map_pieces(lambda piece, _: family.sets(family.read(piece)), rows, 1, 1):
        for level, (_, ids) in zip(lexicon.counted, sets, strict=True):
            np.add.at(sizes[level], ids, 1.0)
    pooled, most = np.concatenate(sizes), _MOST_CELLS // n_classes
    floor = max(np.partition(pooled, -most)[-most], 1) if len(pooled) > most else 1
    return lexicon.only(lexicon.tidy_order([size * (size > floor) for size in sizes]))


def _features(residual: Residual, rows: Rows, n_jobs: int | None) -> tuple[Longs, Ints]:
    """All levels' features of each row, end to end."""

    def work(piece: Rows, _: slice) -> tuple[Longs, Ints]:
        sets, _scales = residual.sets(residual.read(piece))
        owners = np.concatenate([np.repeat(np.arange(len(piece)), np.diff(o)) for o, _ in sets])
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
                    table[at, k] -= _RATE * step / math.sqrt(squares[at, k] + _DAMPING)
