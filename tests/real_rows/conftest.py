from functools import cache

import polars as pl
import pytest

NOT_FEATURES = ("Instance_name",)


@pytest.fixture(scope="session")
def table(data):
    """A public set in its own order, with its last column named `label`."""

    @cache
    def read(name):
        if (data / name / "train.parquet").exists():
            return pl.read_parquet(data / name / "train.parquet")
        file = max((data / name).glob("*.csv"))
        options = {"separator": ";" if name == "bank-marketing" else ",", "null_values": ["?", ""]}
        frame = pl.read_csv(file, infer_schema_length=None, **options)
        frame = frame.drop(NOT_FEATURES, strict=False).rename({frame.columns[-1]: "label"})
        return frame.with_columns(pl.col("label").cast(pl.String))

    return read


@pytest.fixture(scope="session")
def split(data, table):
    """At most so many shuffled rows to learn from, and up to 3,000 others to test on."""

    def parts(name, most=5000):
        frame = table(name).sample(fraction=1, shuffle=True, seed=0)
        if frame.height < most + 2000 and (file := data / name / "test.parquet").exists():
            return frame[:most], pl.read_parquet(file).sample(fraction=1, shuffle=True, seed=0)[
                :3000
            ]
        test = min(frame.height // 3, 3000)
        return frame[test:][:most], frame[:test]

    return parts
