"""The containers and column types that users bring, and what each column is taken for."""

import datetime
import decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from core.made_up import tickets
from numpy.testing import assert_allclose
from scipy import sparse

from lidstone import LidstoneError, NaiveBayes, merge

ROWS = tickets(200)
X, LABELS = ROWS.drop("label"), ROWS["label"].to_list()
Y = np.arange(60) % 2
CONTAINERS = {
    "pandas": lambda X: X.to_pandas().set_axis(range(len(X), 0, -1)),
    "pandas objects": lambda X: X.to_pandas().astype(object),
    "pandas on Arrow": lambda X: X.to_pandas(use_pyarrow_extension_array=True),
    "Arrow": lambda X: X.to_arrow(),
    "chunks": lambda X: pl.concat([X[:7], X[7:]], rechunk=False),
    "lazy": lambda X: X.lazy(),
    "categories": lambda X: X.cast({"product": pl.Categorical}),
    "all text": lambda X: X.cast(pl.String),
    "records": lambda X: X.to_dicts(),
    "columns": lambda X: X.to_dict(as_series=False),
}
COLUMNS = {
    "nullable integers": pd.array([None, *Y[1:]], "Int64"),
    "nullable flags": pd.array([None, *Y[1:]], "boolean"),
    "half precision": Y.astype(np.float16),
    "decimals": [decimal.Decimal(int(value)) for value in Y],
    "dates": [datetime.date(2020, 1 + value, 1) for value in Y],
    "zoned moments": pd.to_datetime(Y * 10**9, unit="s", utc=True),
    "durations": pd.to_timedelta(Y, "h"),
    "times": [datetime.time(value) for value in Y],
    "periods": pd.PeriodIndex([f"202{value}Q1" for value in Y], freq="Q"),
    "intervals": pd.cut(Y, 2),
    "numbered categories": pd.Categorical(Y),
    "sparse": pd.arrays.SparseArray(Y),
    "tags": [["red", "hot"] if value else ["cold"] for value in Y],
    "mixed objects": ["many" if value else 1 for value in Y],
}


@pytest.fixture(scope="module", params=[True, False], ids=["textbook", "default"])
def fitted(request):
    return NaiveBayes(textbook=request.param).fit(X, LABELS)


@pytest.mark.parametrize("container", CONTAINERS)
def test_any_container_gives_the_same_model(fitted, container):
    given, expected = CONTAINERS[container](X), fitted.predict_proba(X)
    assert_allclose(fitted.predict_proba(given), expected)
    model = NaiveBayes(textbook=fitted.textbook).fit(given, LABELS)
    assert_allclose(model.predict_proba(X), expected)


@pytest.mark.parametrize("container", CONTAINERS)
def test_no_rows_give_no_answers(fitted, container):
    assert fitted.predict_proba(CONTAINERS[container](X[:0])).shape == (0, 3)


@pytest.mark.parametrize("column", COLUMNS)
def test_any_type_of_column_is_learned(column):
    table = pd.DataFrame({"telling": COLUMNS[column], "constant": 1.0})
    assert NaiveBayes(textbook=True).fit(table, Y).score(table[1:], Y[1:]) == 1


@pytest.mark.parametrize(("textbook", "number"), [(True, "gaussian"), (False, "histogram")])
def test_kinds_are_inferred_and_identifiers_reported(textbook, number, caplog):
    table = X.with_row_index("id").with_columns(code=pl.format("K{}x", "id"), big=X["amount"] > 2)
    assert NaiveBayes(textbook=textbook).fit(table, LABELS).kinds_ == {
        "id": "ignore",
        "body": "text",
        "product": "categorical",
        "amount": number,
        "code": "ignore",
        "big": "categorical",
    }
    assert "Ignoring column 'id'" in caplog.text


@pytest.mark.parametrize("kind", ["gaussian", "histogram", "categorical", "poisson"])
@pytest.mark.parametrize("form", [np.array, sparse.csr_array, pl.DataFrame])
def test_a_value_declared_missing_is_missing(kind, form):
    values = np.random.default_rng(0).poisson(1 + Y[:, None], (60, 2)).astype(float)
    holes, settings = np.where(values == 2, np.nan, values), {"kinds": {0: kind, 1: kind}}
    declared = NaiveBayes(textbook=True, missing=[2], **settings).fit(form(values), Y)
    expected = NaiveBayes(textbook=True, **settings).fit(holes, Y).predict_proba(holes)
    assert_allclose(declared.predict_proba(form(values)), expected)


@pytest.mark.parametrize("dtype", [np.int8, np.int64, np.uint64])
@pytest.mark.parametrize("usual, rare", [((0, 1), 2), ((0, 2), 1), ((0, 1), 9), ((2, 1), 0)])
def test_a_numbered_label_that_one_row_has_is_a_class(dtype, usual, rare):
    y = np.resize(np.array(usual, dtype), 10_001)
    y[1] = rare
    model = NaiveBayes(textbook=True).fit(y[:, None] * 1.0, y)
    classes, counts = np.unique(y, return_counts=True)
    assert (model.classes_.tolist(), model.classes_.dtype) == (classes.tolist(), dtype)
    assert_allclose(model.class_count_, counts)


def test_rows_without_a_label_are_skipped_and_reported(caplog):
    model = NaiveBayes().fit(X, [None, np.nan, " ", *LABELS[3:]])
    assert (len(model.classes_), model.class_count_.sum()) == (3, 197)
    assert "Skipped 3 rows" in caplog.text


def test_unsure_is_scored_as_a_mistake():
    model = NaiveBayes(min_confidence=0.9).fit(X, y := ROWS["label"].rank("dense").to_numpy())
    assert model.score(X, y) == np.mean(model.predict(X) == y)


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda m: m.fit(X, LABELS[1:]), "200 rows but y has 199"),
        (lambda m: m.fit(X, X["amount"]), "measurement"),
        (lambda m: m.fit(ROWS, "lable"), "nearest: 'label'"),
        (lambda m: m.fit([], []), "no rows"),
        (lambda m: m.fit([1, 2], [0, 1]), "Reshape"),
        (lambda m: m.fit(None, [0, 1]), "X"),
        (lambda m: m.fit(pd.DataFrame([[1, 2]], columns=["a", "a"]), [0]), "named 'a'"),
        (lambda m: m.set_params(kinds={"amount": "normal"}).fit(X, LABELS), "gaussian"),
        (lambda m: m.set_params(kinds={"amonut": "text"}).fit(X, LABELS), "nearest: 'amount'"),
        (lambda m: m.set_params(refine=True).fit(X[["amount"]], LABELS), "no column is text"),
        (lambda m: m.fit(X, LABELS).predict(X.with_columns(amount=pl.lit("lots"))), "'lots'"),
        (lambda m: merge([]), "list"),
        (lambda m: merge(m.fit(X, LABELS)), "list"),
    ],
)
def test_a_mistake_gets_a_message_that_names_it(action, message):
    with pytest.raises(LidstoneError, match=message):
        action(NaiveBayes())
