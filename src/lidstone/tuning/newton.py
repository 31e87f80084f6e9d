"""Weights for a few terms that minimise log loss, by Newton's method within bounds."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lidstone.kernels.arrays import (
    LANES,
    Array,
    Floats,
    Floats2,
    Ints,
    Ints2,
    Out,
    Singles3,
    with_slack,
)
from lidstone.kernels.compiler import helper, kernel, summing_kernel
from lidstone.kernels.lanes import fma, load_first, splat, sum_lanes
from lidstone.kernels.products import add_dense
from lidstone.kernels.threads import in_parallel, shares, slices
from lidstone.model.decisions import log_probabilities
from lidstone.model.head import biases


class Problem(NamedTuple):
    """score[row, class] = offset + terms @ weights + bias[class]. Biases are optional."""

    terms: Singles3
    offset: Floats2
    y: Ints
    importance: Floats

    def take(self, rows: Array | slice) -> Problem:
        return Problem(*(array[rows] for array in self))

    def scores(self, parameters: Floats) -> Floats2:
        scores = self.offset.copy()
        _add_scores(self.terms, parameters, scores)
        return scores


class Prior(NamedTuple):
    """The penalty (p - mean)' precision (p - mean) / 2 + price' p, for p of at least `lowest`."""

    mean: Floats
    precision: Floats2
    price: Floats
    lowest: Floats

    def penalty(self, parameters: Floats) -> tuple[float, Floats]:
        pull = np.einsum("ij,j->i", self.precision, away := parameters - self.mean)
        value = pull @ away / 2 + self.price @ parameters
        return float(value), pull + self.price


def class_mix(y: Ints, importance: Floats, class_weight: Floats) -> Floats:
    """The log share of each class in some rows. The head fits what evidence adds to this.

    Of very many classes, the rows have too few to tell, and the counts' shares are taken.
    """
    weight = (
        np.bincount(y, importance, len(class_weight)) if biases(len(class_weight)) else class_weight
    )
    return np.log(np.maximum(weight, 0.01 * weight[weight > 0].min()) / weight.sum())


def repeated(scores: Floats, rows: int) -> Floats2:
    return np.tile(scores, (rows, 1))


def minimise(
    problem: Problem, prior: Prior, start: Floats, n_jobs: int | None, known: Floats2 | None = None
) -> tuple[Floats, Floats2]:
    """The best parameters, and the curvature of the log loss near them, unless that is `known`."""
    best, lowest = start, math.inf
    trial, curvature = start, np.zeros_like(prior.precision)
    for _ in range(50):
        loss, gradient, hessian = derivatives(problem, trial, n_jobs, known)
        penalty, pull = prior.penalty(trial)
        if not loss + penalty <= lowest:
            trial = best + (trial - best) * 0.3
            continue
        best, lowest, curvature = trial, loss + penalty, hessian
        step = bounded_step(hessian + prior.precision, gradient + pull, prior.lowest - best)
        trial = best + step
        if -step @ (gradient + pull) < 0.1 + 2e-3 * loss:  # the last step is too short to check
            return trial, curvature
    return best, curvature


def log_loss(problem: Problem, parameters: Floats) -> float:
    """Summed over the rows."""
    log_proba = log_probabilities(problem.scores(parameters))
    return -float(problem.importance @ log_proba[np.arange(len(problem.y)), problem.y])


def bounded_step(hessian: Floats2, gradient: Floats, least: Floats) -> Floats:
    """The minimum of a quadratic over steps of at least `least`."""
    size, step = len(gradient), np.empty(len(gradient))
    work = np.empty((size, size)), np.empty(size), np.empty((2, size), np.int32)
    _bounded_step(np.ascontiguousarray(hessian), gradient, least, *work, step)
    return step


def derivatives(
    problem: Problem, parameters: Floats, n_jobs: int | None, known: Floats2 | None = None
) -> tuple[float, Floats, Floats2]:
    rows, n_classes, _ = problem.terms.shape
    size = len(parameters)
    unlikely = math.inf if known is not None else 1e-3 * (n_classes > 2)
    step = max(
        (1 << 16) // max(n_classes * size, 1), min((1 << 20) // max(n_classes * size, 1), 128), 1
    )

    def over(share: Sequence[slice]) -> tuple[float, Floats, Floats2]:
        loss, gradient, hessian = 0.0, np.zeros(size), np.zeros((size, size))
        flat, roots = with_slack(max(min(step, rows) * n_classes, 1) + 256, size)
        mean, filled = np.empty(size), 0
        for part in share:
            piece = problem.take(part)
            scores = piece.scores(parameters)
            part_loss, filled = _fill_roots(
                piece.terms,
                scores,
                piece.y,
                piece.importance,
                unlikely,
                mean,
                gradient,
                roots,
                filled,
            )
            loss += part_loss
            if filled >= 256 or part is share[-1]:
                add_dense(roots[:filled], True, flat, hessian)
                filled = 0
        return loss, gradient, hessian

    pieces = slices(rows, step)
    results = in_parallel(over, shares(pieces, n_jobs) if len(pieces) > 3 else [pieces], n_jobs)
    loss, gradient, hessian = (sum(parts[1:], parts[0]) for parts in zip(*results, strict=True))
    _mirror(hessian)
    return loss, gradient, hessian if known is None else known


@kernel
def _mirror(matrix: Out[Floats2]) -> None:
    for i in range(len(matrix)):
        for j in range(i):
            matrix[i, j] = matrix[j, i]


@summing_kernel
def _add_scores(terms: Singles3, parameters: Floats, scores: Out[Floats2]) -> None:
    count = terms.shape[2]
    for row in range(len(terms)):
        for k in range(terms.shape[1]):
            score = parameters[count + k] if len(parameters) > count else 0.0
            for t in range(count):
                score += terms[row, k, t] * parameters[t]
            scores[row, k] += score


@summing_kernel
def _fill_roots(
    terms: Singles3,
    scores: Out[Floats2],
    y: Ints,
    importance: Floats,
    unlikely: float,
    mean: Out[Floats],
    gradient: Out[Floats],
    roots: Out[Floats2],
    filled: int,
) -> tuple[float, int]:
    """Returns the loss, adds to the gradient, and appends rows R such that the Hessian is R'R.

    A row's Hessian is the covariance of its terms under its probabilities. Welford's update
    gives one row of R for each rival class, but none for those less probable than `unlikely`.
    """
    count, size, loss = terms.shape[2], len(gradient), 0.0
    for row in range(len(terms)):
        p, true, top, total = scores[row], y[row], -math.inf, 0.0
        for k in range(len(p)):
            top = max(top, p[k])
        margin = top - p[true]
        for k in range(len(p)):
            p[k] = math.exp(p[k] - top) if p[k] > top - 16 else 0.0
            total += p[k]
        loss += importance[row] * (margin + math.log(total))
        for t in range(size):
            mean[t] = 0.0  # of the terms less the true class's
        mass, base = p[true], terms[row, true]
        for k in range(len(p)):
            if k == true or p[k] < 1e-6:
                continue
            if p[k] < unlikely * total:  # it has a part in the gradient alone
                share = importance[row] * p[k] / total
                for t in range(count):
                    gradient[t] += share * (terms[row, k, t] - base[t])
                if size > count:
                    gradient[count + k] += share
                    gradient[count + true] -= share
                continue
            share, root, rival = p[k] / (mass + p[k]), roots[filled], terms[row, k]
            for t in range(count):
                root[t] = rival[t] - base[t] - mean[t]
            for t in range(count, size):
                root[np.uint64(t)] = -mean[np.uint64(t)]
            if size > count:
                root[count + k] += 1
                root[count + true] -= 1
            spread = mass * share / total
            scale = math.sqrt(importance[row] * spread)
            for t in range(size):
                mean[t] += share * root[t]
                root[t] *= scale
            mass += p[k]
            filled += spread > (1e-3 if len(p) > 2 else 1e-5)
        for t in range(size):
            gradient[t] += importance[row] * mass / total * mean[t]
    return loss, filled


@summing_kernel
def _bounded_step(
    hessian: Floats2,
    gradient: Floats,
    least: Floats,
    matrix: Out[Floats2],
    slopes: Out[Floats],
    lists: Out[Ints2],
    step: Out[Floats],
) -> None:
    """Guess which parameters are at their bounds, solve for the others, and guess again."""
    bound, free, size = lists[0], lists[1], len(step)
    for i in range(size):
        bound[i] = least[i] > -1e-12 and gradient[i] > 0
    for _ in range(8):
        count = changes = 0
        for i in range(size):
            step[i], free[count] = least[i] if bound[i] else 0.0, i
            count += not bound[i]
        for a in range(count):
            slopes[a] = gradient[free[a]] + _dot(hessian[free[a]], step, size)
            for b in range(a + 1):
                matrix[a, b] = hessian[free[a], np.uint64(free[b])]
        _solve(matrix, slopes[:count])
        for a in range(count):
            step[free[a]] = -slopes[a]
        for i in range(size):
            now = gradient[i] + _dot(hessian[i], step, size) > 0 if bound[i] else step[i] < least[i]
            bound[i], changes = now, changes + (now != bound[i])
        if not changes:
            break
    for i in range(size):
        step[i] = max(step[i], least[i])


@helper
def _dot(a: Floats, b: Floats, size: int) -> float:
    sums = splat(0.0)
    for t in range(0, size, LANES):
        sums = fma(load_first(a, t, size - t), load_first(b, t, size - t), sums)
    return float(sum_lanes(sums))


@helper
def _solve(matrix: Floats2, vector: Floats) -> None:
    """By Cholesky, in place. LAPACK would start threads of its own, whatever n_jobs says."""
    for i in range(len(vector)):
        mine = matrix[i]
        for j in range(i + 1):
            other = matrix[j]
            value = mine[j] - _dot(mine, other, j)
            mine[j] = value / other[j] if j < i else math.sqrt(max(value, 1e-12 * mine[i]))
        vector[i] = (vector[i] - _dot(mine, vector, i)) / mine[i]
    for i in range(len(vector) - 1, -1, -1):
        vector[i] /= matrix[i, i]
        for t in range(i):
            vector[t] -= matrix[i, t] * vector[i]
