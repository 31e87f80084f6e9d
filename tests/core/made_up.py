"""Data in which the truth is known."""

import numpy as np
import polars as pl

# Free, money and lunch occur 8, 6 and 0 times in spam, and 1, 2 and 9 times in ham.
SPAM = ["free free money"] * 2 + ["free money"] * 4
HAM = ["free lunch", "money lunch", "money lunch"] + ["lunch lunch"] * 3


def topical(random, y, length=8, strength=0.25):
    """Texts in which a share of the words lean towards their class."""
    leaning = random.random((len(y), length)) < strength
    words = np.where(leaning, y[:, None] * 20, 0) + random.integers(np.where(leaning, 20, 200))
    return [" ".join(f"w{word}" for word in row) for row in words]


def tickets(rows, seed=0):
    """A text, a category and a skewed number, each of which says something of the label."""
    random = np.random.default_rng(seed)
    y = random.choice(3, rows, p=[0.5, 0.3, 0.2])
    product = np.where(random.random(rows) < 0.3, y, random.integers(4, size=rows))
    return pl.DataFrame(
        {
            "body": topical(random, y),
            "product": np.array(["card", "loan", "app", "other"])[product],
            "amount": random.lognormal(y),
            "label": np.array(["billing", "fraud", "help"])[y],
        }
    )
