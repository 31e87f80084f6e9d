"""Write scikit-learn's copy of the UCI wine data as a training file and a test file."""

import polars as pl
from sklearn.datasets import load_wine

wine = load_wine()
table = pl.DataFrame(wine.data, wine.feature_names).with_columns(
    cultivar=wine.target_names[wine.target]
)
held_out = pl.int_range(pl.len()) % 4 == 0
table.filter(~held_out).write_csv("wine-train.csv")
table.filter(held_out).write_csv("wine-test.csv")
