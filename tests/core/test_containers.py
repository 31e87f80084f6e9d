"""Equal cells give equal answers, whatever holds them and whatever their column is called."""

import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from typer.testing import CliRunner

import lidstone
from lidstone import GaussianNB, LidstoneError, NaiveBayes
from lidstone.cli.app import app

Y = np.arange(60) % 2
NOISE = np.random.default_rng(0).normal(size=60)
DAYS = np.datetime64("2024-01-01") + Y * 9 + np.arange(60) % 7


def random_table(seed, n=150):
    """Every type of column in a random order, with gaps that may come first."""
    random = np.random.default_rng(seed)
    y = random.integers(2, size=n)
    level = y + random.integers(3, size=n)
    words = np.array(["my", "invoice", "is", "late", "the", "login", "page", "é", "页"])
    columns = {
        "amount": random.normal(y),
        "count": level,
        "flag": level > 1,
        "colour": np.array(["red", "green", "blue", "grey"])[level],
        "body": [" ".join(random.choice(words[k:], 7)) for k in y],
        "day": np.datetime64("2024-01-01") + level,
        "moment": np.datetime64("2024-01-01", "us") + level * 10**10,
        "wait": (level * 10**9).astype("m8[us]"),
    }
    gaps = {name: np.flatnonzero(random.random(n) < 0.3) for name in columns}
    names = random.permutation(list(columns)).tolist()
    return pl.DataFrame([pl.Series(c, columns[c]).scatter(gaps[c], None) for c in names]), y


def with_gap(X, gap):
    return [{name: gap if v is None else v for name, v in row.items()} for row in X.to_dicts()]


CONTAINERS = {
    "pandas": lambda X: X.to_pandas(),
    "nullable pandas": lambda X: X.to_pandas().convert_dtypes(),
    "pandas on Arrow": lambda X: X.to_pandas(use_pyarrow_extension_array=True),
    "Arrow": lambda X: X.to_arrow(),
    "pandas' records": lambda X: X.to_pandas().to_dict("records"),
    "pandas' lists": lambda X: X.to_pandas().to_dict("list"),
    "pandas' dicts": lambda X: X.to_pandas().to_dict(),
    "pandas' rows": lambda X: [row for _, row in X.to_pandas().iterrows()],
    "records with NaN": lambda X: with_gap(X, np.nan),
    "records with NA": lambda X: with_gap(X, pd.NA),
    "records with NaT": lambda X: with_gap(X, pd.NaT),
    "arrays": lambda X: {one.name: one.to_numpy() for one in X},
    "NumPy scalars": lambda X: {one.name: list(one.to_numpy()) for one in X},
    "object array": lambda X: X.to_pandas().convert_dtypes().to_numpy(object),
    "lists": lambda X: X.to_pandas().to_numpy(object).tolist(),
}


def assert_same_answers(given, plain, y=Y, textbook=True):
    expected = NaiveBayes(textbook=textbook).fit(plain, y)
    model = NaiveBayes(textbook=textbook).fit(given, y)
    assert list(model.kinds_.values()) == list(expected.kinds_.values())
    assert_allclose(model.predict_proba(given), expected.predict_proba(plain), atol=1e-9)
    assert_allclose(expected.predict_proba(given), expected.predict_proba(plain), atol=1e-9)


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("seed", range(3))
def test_a_random_table_gets_the_same_answers_from_every_container(seed, container):
    X, y = random_table(seed)
    assert_same_answers(CONTAINERS[container](X), X, y, textbook=seed > 0)


@pytest.mark.parametrize("container", CONTAINERS)
def test_a_row_alone_gets_the_answer_that_it_gets_among_others(container):
    X, y = random_table(3)
    model = NaiveBayes(textbook=True).fit(X, y)
    alone = [model.predict_proba(CONTAINERS[container](X[i : i + 1]))[0] for i in range(8)]
    assert_allclose(alone, model.predict_proba(X[:8]))


def test_a_pandas_series_is_a_row_if_it_has_the_models_names():
    X, y = random_table(0)
    for table in (X.to_pandas(), X[["amount", "count"]].to_pandas(), X[["body"]].to_pandas()):
        model = NaiveBayes(textbook=True).fit(table, y)
        assert_allclose(model.predict_proba(table.iloc[4]), model.predict_proba(table[4:5]))
    assert len(model.predict(table["body"])) == len(table)
    array = np.c_[Y, NOISE]
    assert NaiveBayes().fit(array, Y).predict(pd.Series(array[1])).tolist() == [1]


@pytest.mark.parametrize("gap", [np.nan, np.float32("nan"), pd.NA, pd.NaT, Decimal("NaN")], ids=str)
def test_any_gap_is_missing_among_texts_and_labels(gap):
    texts, labels = ["win cash", "at lunch"] * 5, ["spam", "ham"] * 5
    assert_same_answers([gap, *texts], [None, *texts], ["ham", *labels])
    assert NaiveBayes().fit(["a", *texts], [gap, *labels]).classes_.tolist() == ["ham", "spam"]


@pytest.mark.parametrize(
    ("given", "plain"),
    [
        ([np.int64(0), 0.7], [0.0, 0.7]),
        ([np.int8(1), 300], [1, 300]),
        ([np.float32(0.5), 16_777_217.0], [0.5, 16_777_217.0]),
        ([Decimal(1), 0.5], [1.0, 0.5]),
        ([Decimal("1e50"), Decimal(1)], [1e50, 1.0]),
        ([np.True_, False], [True, False]),
        ([dt.date(2020, 1, 1), pd.Timestamp("2020-1-1 5:00")], ["2020-01-01", "2020-01-01 05:00"]),
        ([pd.Period("2020Q1"), pd.Period("2020Q2")], ["2020-01-01", "2020-04-01"]),
        ([b"caf\xff", "tea"], ["caf\ufffd", "tea"]),
    ],
    ids=str,
)
def test_mixed_scalars_are_read_as_their_values(given, plain):
    table = pl.DataFrame({"v": plain * 30, "z": NOISE})
    assert_same_answers({"v": given * 30, "z": NOISE}, table)
    assert_same_answers(table.with_columns(v=pl.Series(given * 30, dtype=pl.Object)), table)


@pytest.mark.parametrize("unit", ["ns", "us", "s", "h", "D"])
@pytest.mark.parametrize("values", [DAYS, DAYS - DAYS[0]], ids=["moments", "durations"])
def test_arrays_of_times_are_read_in_any_unit(values, unit):
    array = values.astype(f"{values.dtype.kind}8[{unit}]")
    array[3] = "NaT"
    plain = pl.DataFrame({"x0": array.astype(f"{values.dtype.kind}8[us]").tolist()})
    for given in (array[:, None], list(array[:, None]), {"x0": array}, {"x0": list(array)}):
        assert_same_answers(given, plain)


@pytest.mark.parametrize("textbook", [True, False])
def test_a_stored_zero_is_a_zero(textbook):
    counts = np.random.default_rng(0).poisson(0.05 + 0.05 * Y[:, None], (60, 300))
    stored = sparse.csr_array(counts + 1.0)
    stored.data -= 1
    assert_same_answers(stored, sparse.csr_array(counts), textbook=textbook)


@pytest.mark.parametrize("name", ["", "^a$", "*", "select", "column_names"])
@pytest.mark.parametrize("column", ["amount", "colour", "body", "day", "flag"])
def test_a_name_is_only_a_name(name, column):
    X, y = random_table(0)
    plain = pl.DataFrame({"plain": X[column], "z": X["count"]})
    table = pl.DataFrame({name: X[column], "z": X["count"]})
    expected = NaiveBayes(textbook=True).fit(plain, y).partial_fit(plain, y).predict_proba(plain)
    for given in (table, table.to_arrow(), table.to_pandas(), table.to_dicts()):
        model = NaiveBayes(textbook=True).fit(given, y).partial_fit(given, y)
        assert list(model.kinds_) == [name, "z"]
        assert_allclose(model.predict_proba(given), expected)
    assert name in model.explain(table)["column"]
    model.diagnose(table, y)
    NaiveBayes().fit(table, y).partial_fit(table, y)


@pytest.mark.parametrize("name", ["", "^a$", "*", "select"])
def test_odd_names_of_labels_late_columns_and_drop_ins(name):
    assert NaiveBayes().fit(pl.DataFrame({"z": NOISE, name: Y}), name).kinds_ == {"z": "histogram"}
    model = NaiveBayes().fit(pl.DataFrame({"z": NOISE, name: [None] * 60}), Y)
    model.partial_fit(pl.DataFrame({"z": NOISE, name: NOISE + Y}), Y)
    assert model.kinds_ == {"z": "histogram", name: "histogram"}
    for make in (pd.DataFrame, pl.DataFrame, pa.table):
        model = GaussianNB().fit(make({name: Y + NOISE / 9, "z": NOISE}), Y)
        assert model.score(make({"z": NOISE, name: Y + NOISE / 9}), Y) == 1


def test_pandas_index_column_fits_in_a_large_frame(tmp_path):
    y = np.arange(6000) % 2
    x = np.random.default_rng(0).normal(y)
    pd.DataFrame({"x": x, "label": y}).to_csv(tmp_path / "rows.csv")
    frame = pl.read_csv(tmp_path / "rows.csv")
    for given in (frame, pa.Table.from_batches(frame.to_arrow().to_batches(500)).to_reader()):
        assert NaiveBayes().fit(given, "label").kinds_ == {"": "ignore", "x": "histogram"}


def test_made_up_names_are_not_matched_by_position_to_other_places():
    model = NaiveBayes().fit(np.c_[NOISE, Y], Y)
    with pytest.raises(LidstoneError, match="no column 'x0'"):
        model.predict(pl.DataFrame({"x1": Y, "z": NOISE}))
    assert model.score(pl.DataFrame({"a": NOISE, "b": Y}), Y) == 1


@pytest.mark.parametrize("zone", ["+05:30", "-03:30", "Asia/Kolkata"])
def test_moments_are_read_in_any_zone(zone):
    moments = pd.Series(DAYS.astype("M8[us]"))
    table = moments.dt.tz_localize("UTC").dt.tz_convert(zone).to_frame("at")
    for given in (table, pa.table(table), table.to_dict("records")):
        assert_same_answers(given, moments.to_frame("at"))


BAD = pa.array([b"caf\xff" if k else b"tea" for k in Y]).view(pa.string())
EXOTIC = {
    "JSON": pa.array([f'{{"k": {k}}}' for k in Y], pa.json_()),
    "periods": pa.array(pd.Series(pd.PeriodIndex([f"202{k}-01" for k in Y], freq="M"))),
    "lists of lists": pa.array([[["red", "hot"] if k else ["cold"], []] for k in Y]),
    "lists of durations": pa.array([[dt.timedelta(10 + int(k))] for k in Y]),
    "list views": pa.array([["red"] if k else ["cold"] for k in Y], pa.list_view(pa.string())),
    "decimal256": pa.array([Decimal(int(k)) for k in Y], pa.decimal256(50, 2)),
    "lists of decimal256": pa.array([[10 + int(k)] for k in Y], pa.list_(pa.decimal256(50, 2))),
    "zones": pa.array(Y * 10**12, pa.timestamp("us", "+05:30")),
    "invalid UTF-8": BAD,
    "invalid categories": BAD.dictionary_encode(),
    "invalid tags": pa.ListArray.from_arrays(range(61), BAD),
    "runs": pa.RunEndEncodedArray.from_arrays(range(1, 61), Y),
    "intervals": pa.array([(int(k), 0, 0) for k in Y], pa.month_day_nano_interval()),
}


@pytest.mark.parametrize("kind", EXOTIC)
def test_exotic_types_are_read(kind, tmp_path):
    table = pa.table({"v": EXOTIC[kind], "z": NOISE})
    inputs = [table]
    if kind not in ("runs", "intervals", "list views"):  # which Parquet lacks
        pq.write_table(table, path := tmp_path / "rows.parquet")
        inputs.append(lidstone.read(path))
    if kind in ("JSON", "periods"):
        inputs += [pl.DataFrame(table), pl.DataFrame(table).lazy(), table.to_pandas()]
    for given in inputs:
        model = NaiveBayes().fit(given, Y)
        assert model.score(table, Y) == model.score(given, Y) == 1
        model.diagnose(given, Y)


def test_nested_cells_are_ignored_by_name(caplog):
    nested = pa.StructArray.from_arrays([EXOTIC["decimal256"], EXOTIC["zones"], BAD], list("abc"))
    assert NaiveBayes().fit(pa.table({"v": nested, "z": NOISE}), Y).kinds_["v"] == "ignore"
    assert "Ignoring column 'v'" in caplog.text


class Unprintable:
    def __str__(self):
        raise RuntimeError("no text")


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ({"a": [1, 2], "b": [1]}, "Column 'b' has 1 cells but 'a' has 2"),
        ({"a": [Unprintable()] * 2}, r"Column 'a' cannot be read \(no text\)"),
        ([{"a": 1}, None], "Row 1 is NoneType"),
        (pa.table([[1, 2], [1, 2]], ["a", "a"]), "named 'a'"),
        (pd.DataFrame({1: [1, 2], "1": [1, 2]}), "named '1'"),
    ],
)
def test_what_cannot_be_read_is_named(X, message):
    with pytest.raises(LidstoneError, match=message):
        NaiveBayes().fit(X, [0, 1])


@pytest.mark.parametrize(
    "y",
    [
        pl.Series([Decimal("1.50"), Decimal("2.00")] * 30),
        pl.Series([dt.date(2020, 1, 1), dt.date(2021, 1, 1)] * 30),
        pl.Series([dt.datetime(2020, 1, 1, 5), dt.datetime(2021, 1, 1)] * 30),
        pl.Series(Y, dtype=pl.Int32),
        Y.astype("M8[D]"),
    ],
    ids=lambda y: str(y.dtype),
)
def test_labels_keep_their_type_in_a_file(y, tmp_path):
    X = (Y + NOISE / 9)[:, None]
    NaiveBayes().partial_fit(X, y, classes=y[:2]).save(tmp_path / "model.lid")
    model = lidstone.load(tmp_path / "model.lid").partial_fit(X, y)
    assert list(map(repr, model.predict(X).tolist())) == list(map(repr, pl.Series(y).to_list()))
    assert (
        CliRunner().invoke(app, ["inspect", str(tmp_path / "model.lid"), "--json"]).exit_code == 0
    )


def test_a_missing_weight_is_refused():
    with pytest.raises(LidstoneError, match="sample_weight must hold a number"):
        NaiveBayes().fit(["a", "b"], [0, 1], [1, pd.NA])
