import numpy as np
import polars as pl
import pytest

_TOPICS = ["win cash prize now free", "see you at lunch today", "my card was lost again"]


def _table(rows=400, seed=0):
    """Three classes, a column for every family, and a pair that only tells together."""
    random = np.random.default_rng(seed)
    y = random.choice(3, rows, p=[0.5, 0.3, 0.2])
    words = " ".join(_TOPICS).split()
    left = random.integers(0, 3, rows)
    X = pl.DataFrame(
        {
            "note": [" ".join(random.choice(words + _TOPICS[k].split(), 7)) for k in y],
            "size": random.normal(y, 1 + y / 2),
            "colour": [
                random.choice(["red", "green", "blue"], p=np.roll([0.5, 0.3, 0.2], k)) for k in y
            ],
            "flag": random.random(rows) < 0.2 + 0.25 * y,
            "visits": random.poisson(2 + y),
            "apples": random.poisson(1 + 2 * y),
            "pears": random.poisson(5 - y),
            "left": left.astype(str),
            "right": np.where(random.random(rows) < 0.7, (left + y) % 3, 0).astype(str),
        }
    )
    return X, np.array(["ant", "bee", "cat"])[y]


@pytest.fixture(scope="session")
def table():
    return _table


@pytest.fixture(scope="session")
def every_kind():
    return {
        "note": "text",
        "size": "gaussian",
        "flag": "bernoulli",
        "visits": "poisson",
        "apples": "multinomial",
        "pears": "multinomial",
        "left": "categorical",
        "right": "categorical",
    }
