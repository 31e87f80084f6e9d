"""Gives a sample its groups, and says what they are."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lidstone.corpus.keys import scrambled
from lidstone.corpus.sample import Sample
from lidstone.grouping import tables
from lidstone.grouping.links import components, pairs_of, tell_more
from lidstone.grouping.texts import near_copies
from lidstone.kernels.arrays import Ints
from lidstone.model.plan import Plan

_MATERIAL = 0.05  # the share of rows in groups from which they can sway a head or an estimate
_SMALL = 5000  # rows


class Grouped(NamedTuple):
    sample: Sample  # to tune on
    # If rows that belong with the sample's may lie outside it, these must stand in for all the
    # rows: the model is tuned on their counts. They include the sample's.
    counted: Sample | None
    note: str


def grouped(pool: Sample, plan: Plan, size: int, all_rows: int, n_jobs: int | None) -> Grouped:
    """About `size` of the pool's rows, in whole groups. It was drawn from `all_rows`."""
    sample, cause = _with_groups(pool.thinned(size), plan, size, n_jobs)
    drawn = (sample.bounds.min() + 1.0) / 2.0**64
    together = np.bincount(sample.group_numbers)[sample.group_numbers] > 1
    # Both of two mates are drawn only by the square of that chance.
    material = sample.named or (cause and together.mean() > _MATERIAL * drawn)
    if not material or drawn >= 1:
        return Grouped(sample, None, _note(sample, cause))
    if plan.text_like and len(pool) > len(sample):  # the pool has more of their mates
        pool, cause = _with_groups(pool, plan, len(pool), n_jobs)
        chosen = pool.group_numbers < pool.n_groups * len(sample) / len(pool)
        whole = pool.take(np.flatnonzero(chosen))
        if whole.n_groups >= 100 and len(whole) <= 2 * size:
            counted = None if pool.copies.sum() == all_rows else pool
            return Grouped(whole, counted, _note(whole, cause))
    return Grouped(sample, sample, _note(sample, cause))


def _with_groups(sample: Sample, plan: Plan, size: int, n_jobs: int | None) -> tuple[Sample, str]:
    """Also, in words, what its rows were joined by, apart from being copies."""
    if sample.named or plan.is_matrix:
        return sample, ""
    sample = tables.with_repeats_apart(sample, plan, size)
    # Equal rows that recur by chance would pass for near copies.
    different = np.sort(np.unique(sample.keys, return_index=True)[1])
    rows = sample if len(different) == len(sample) else sample.take(different)
    if not (found := _likenesses(rows, plan, n_jobs)):
        return sample, ""
    copies = np.unique(sample.group_numbers, return_index=True)[1][sample.group_numbers]
    linked = np.concatenate([np.arange(len(sample)), *[different] * len(found)])
    mates = np.concatenate([copies, *(different[firsts] for firsts in found.values())])
    roots = components(len(sample), linked, mates)
    return replace(sample, groups=sample.groups[roots]), " or ".join(list(found)[:3])


def _likenesses(rows: Sample, plan: Plan, n_jobs: int | None) -> dict[str, Ints]:
    """For each way in which some rows belong together, the first row of each row's group."""
    found, alone = {}, len(plan.used) == 1
    for column in plan.texts:
        firsts = near_copies(rows.rows, column, alone, n_jobs)
        if alone or tell_more(rows.y, *pairs_of(firsts)):
            found[f"nearly the same {column.name!r}"] = firsts
    if plan.text_like or alone:
        return found
    cells = tables.cells_of(rows, plan.used)
    # Only one column names the subjects: several would chain unrelated rows together.
    if subjects := list(tables.subjects(cells, plan.used, rows.y)):
        name, firsts = min(subjects, key=lambda one: len(np.unique(one[1])))
        found[f"the same {name!r}"] = firsts
    if not found and (near := tables.near_rows(cells, plan.used, rows.y, n_jobs)) is not None:
        found["nearly the same cells"] = near
    return found


def _note(sample: Sample, cause: str) -> str:
    sizes = np.bincount(sample.group_numbers, sample.copies)
    if sample.named:
        return "The estimate is for rows of new groups."
    if (share := sizes[sizes > 1].sum() / sizes.sum()) <= 2 * _MATERIAL:
        return ""
    cause = (
        cause
        if cause and 2 * (len(sample) - sample.n_groups) > (sample.copies - 1).sum()
        else "the same cells"
    )
    return (
        f"{share:.0%} of the rows have {cause} as another row. Such rows were held out together, "
        "so the estimate is for rows that are like none of these."
    )


def renumbered(sample: Sample, plan: Plan) -> Sample:
    """The sample with groups keyed by the cells' order, not their hashes, which change with units.

    Folds follow from the keys, and in a small table they sway the head.
    """
    if len(sample) > _SMALL or sample.named or plan.text_like:
        return sample
    order = np.lexsort((sample.y, *tables.cells_of(sample, plan.used)))
    _, firsts, groups = np.unique(sample.groups[order], return_index=True, return_inverse=True)
    keys = scrambled(np.arange(1, len(order) + 1, dtype=np.uint64), 5)
    shuffled = np.argsort(keys)
    return replace(sample.take(order[shuffled]), groups=keys[firsts[groups]][shuffled])
