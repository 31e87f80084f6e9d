"""Formulas for 95% intervals."""

import math

import numpy as np

Ends = tuple[float, float]
Z = 1.959963984540054  # 95% of a normal distribution lies within this many deviations


def wilson(value: float, variance: float, observations: float) -> Ends:
    """Wilson's interval, on as many observations as would give a proportion this variance."""
    binomial = max(0, value * (1 - value))
    size = min(observations, binomial / variance) if min(binomial, variance) > 0 else observations
    pull = Z**2 / size
    centre, margin = value + pull / 2, (pull * binomial + pull**2 / 4) ** 0.5
    low, high = (centre - margin) / (1 + pull), (centre + margin) / (1 + pull)
    return np.clip(low, 0, value), np.clip(high, value, 1)


def student(freedom: float) -> float:
    """Like `Z`, for Student's t. A series that is within 1% spares the command SciPy's import."""
    v = max(freedom, 1)
    return Z + 2.3723 / v + 2.8225 / v**2 + 2.5558 / v**3 + 1.5895 / v**4 + 1.4061 / v**5


def unseen(observations: float) -> float:
    """A share of rows this large can be absent by chance, so no interval shrinks to a point."""
    return Z**2 / (observations + Z**2)


def around_loss(loss: float, margin: float, observations: float, guess: float) -> Ends:
    """For a mean loss, where a guess would lose `guess`."""
    # Losses have a long right tail, so the interval is symmetric on the log scale.
    spread, absent = math.exp(min(margin / loss, 30)) if loss else 1, unseen(observations)
    return min(loss / spread, loss * (1 - absent)), max(loss * spread, loss + absent * guess)


def quotient(a: float, of_a: Ends, b: float, of_b: Ends) -> Ends:
    """For a / b, from the interval of each (Donner and Zou's MOVER)."""
    (low_a, high_a), (low_b, high_b) = (
        [end * (2 * value - end) for end in ends] for value, ends in ((a, of_a), (b, of_b))
    )
    below, above = (
        a * b + math.sqrt(max((a * b) ** 2 - product, 0))
        for product in (low_a * high_b, high_a * low_b)
    )
    return low_a / below if below else 0, above / low_b if low_b else math.inf
