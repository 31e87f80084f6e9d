"""Exports of tables, on made-up rows with every kind of cell."""

import copy
import functools
import subprocess
import sys
from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest
import scipy.sparse
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import lidstone
from lidstone import LidstoneError, NaiveBayes

HOSTILE = ["x'); DROP TABLE input; --", 'a"b\\', "</script>${x}`", "__proto__", "l\n'''\u2028m"]
SCRIPTS = ["น้ำ", "北京（东）", "Größe", "m²", "ｶﾞｽ"]


def rows(n, seed=0, n_classes=2):
    random = np.random.default_rng(seed)
    size, noise = random.normal(0, 1, (2, n))
    shape, flag, town = random.normal(0, 1, n), random.random(n) < 0.4, random.integers(0, 5, n)
    day, count = random.integers(0, 3000, n), random.poisson(3, n)
    risk = 2 * shape + 3 * (flag ^ (town < 2)) + day / 1500 + count / 3 + noise
    return pl.DataFrame(
        {
            "width": (10 * size + shape).round(2),
            "height": 10 * size - shape,
            "flag": flag,
            "town": np.array(["New York", "Oslo", "Lima", "Pune", "Kobe"])[town],
            "day": [date(1998, 1, 1) + timedelta(int(d)) for d in day],
            "moment": [datetime(2020, 2, 1) + timedelta(hours=int(d), seconds=7) for d in day],
            "count": count,
            "label": np.array(["a", "b", "c"])[risk.argsort().argsort() * n_classes // n],
        }
    )


def with_gaps(frame, share=0.15):
    gaps = np.random.default_rng(0).random(frame.shape[::-1]) < share
    return pl.DataFrame(
        [one.clone().scatter(np.flatnonzero(at), None) for one, at in zip(frame, gaps, strict=True)]
    )


NEW = with_gaps(rows(150, 1).drop("label"))


@functools.cache
def fitted(n_classes):
    return NaiveBayes().fit(rows(2500, 0, n_classes), "label")


@pytest.mark.parametrize(
    ("n_classes", "settings"),
    [
        (2, {}),
        (
            3,
            {"priors": {"a": 0.7}, "costs": {("b", "a"): 9, ("c", "c"): -1}, "min_confidence": 0.7},
        ),
        (3, {"priors": {"a": 0.0}}),
        (3, {"min_precision": 0.9, "priors": {"c": 0.6}, "costs": {("b", "a"): 4}}),
        (2, {"min_precision": 0.97}),
        (2, {"min_precision": 0.99999}),
        (2, {"min_sensitivity": 0.97, "positive": "a"}),
        (2, {"min_sensitivity": 0.7, "costs": {("b", "a"): 4}, "min_confidence": 0.8}),
    ],
)
def test_priors_costs_and_targets(place, n_classes, settings):
    model = copy.deepcopy(fitted(n_classes)).set_params(**settings)
    assert {"interactions", "correlated"} <= model._learner.snapshot().statistics.families.keys()
    place.check(model, NEW)


@pytest.mark.parametrize("textbook", [True, False])
def test_other_kinds_and_gaps_in_training(place, textbook):
    kinds = {"count": "poisson", "flag": "bernoulli", "width": "gaussian"}
    train = with_gaps(rows(400).drop("label"))
    labels = (
        np.arange(400) % 7
        < 3 * train["height"].is_null().to_numpy() + (rows(400)["label"] == "a").to_numpy() * 4
    )
    place.check(NaiveBayes(textbook=textbook, kinds=kinds).fit(train, labels.astype(int)), NEW)


def test_after_updates_and_unlabelled_rows(place):
    model = NaiveBayes().fit(rows(60), "label", unlabelled=rows(500, 3).drop("label"))
    model.partial_fit(rows(300, 4, 3), "label").forget(rows(60), "label").fade(0.5)
    place.check(model.relabel({"a": 1, "b": 2, "c": 3}), NEW)


def test_float32_declared_gaps_and_other_spellings(place):
    model = NaiveBayes(missing=["count=3", "town=Pune"]).fit(rows(2500), "label")
    X = rows(150).drop("label")
    towns = ["new york", " OSLO ", "Lima", "pune", "?", "Rome"] * 25
    place.check(model, X.with_columns(pl.col("width").cast(pl.Float32), town=pl.Series(towns)))


def test_a_category_in_another_letter_case_is_that_category_in_pairs_too():
    shouted = NEW.with_columns(pl.col("town").str.to_uppercase())
    assert (fitted(2).predict_proba(shouted) == fitted(2).predict_proba(NEW)).all()


def test_names_values_and_labels_stay_data(place):
    random, values = np.random.default_rng(0), np.array(HOSTILE + SCRIPTS)
    codes = random.integers(0, 10, (5, 300))
    X = pl.DataFrame(dict(zip(HOSTILE, values[codes], strict=True)))
    model = NaiveBayes(kinds=dict.fromkeys(HOSTILE, "categorical"))
    place.check(model.fit(X, values[codes[0] % 5]), X)


@pytest.mark.parametrize(
    ("learned", "read", "refused"),
    [
        ("{}", ["3", " 3e1\t", "-.5", "NA", ""], ["1,200", "10-20", "1.2.3", "e", "2024-01-05"]),
        ("{}.5%", ["20%", "0.2"], ["20", "%"]),
        (
            "2024-01-01 00:{:02}:00",
            [
                "2024-01-01",
                "2024-01-01 00:18",
                "2023-12-31T18:49:30.5-05:30",
                "2024-01-01T00:20:07Z",
            ],
            ["0000-00-00", "2024-13-45", "2024-01-05 8:30", "31/12/2023"],
        ),
    ],
)
def test_text_in_a_column_of_numbers_is_read_alike_or_refused(place, learned, read, refused):
    if place.name == "onnx":
        pytest.skip("its inputs are typed")
    model = NaiveBayes().fit({"x": list(map(learned.format, range(40)))}, np.arange(40) // 20)
    place.check(model, pl.DataFrame({"x": read}))
    for X in (pl.DataFrame({"x": [cell]}) for cell in refused):
        if place.name in ("py", "mjs"):
            with pytest.raises(ValueError, match=r"Column .x."):
                place.answers(model, X)
        else:
            assert np.isnan(place.answers(model, X)[1]).all()


def test_a_class_with_no_rows_and_flags_that_were_text(place):
    X = rows(99).select("flag", "count")
    model = NaiveBayes().partial_fit(
        X.cast({"flag": str}), rows(99)["label"], classes=["a", "ab", "b"]
    )
    place.check(model, X)


@pytest.mark.parametrize(
    ("settings", "X", "y", "name", "cause"),
    [
        ({}, ["a b", "c d"], [0, 1], "m.sql", "Column 'text' is text"),
        ({}, ["a b", "c d"], [0, 1], "m.onnx", "Column 'text' is text"),
        ({}, ["a b", "c d"], [0, 1], "m.js", "End its name in"),
        ({}, ["a b", "c d"], [["x"], ["x", "y"]], "m.py", "several labels"),
        ({}, {"e": [[0.0, 1.0], [1.0, 0.0]]}, [0, 1], "m.py", "Column 'e'"),
        ({}, scipy.sparse.eye_array(2, 5000).tocsr(), [0, 1], "m.py", "sparse matrix"),
        (
            {"min_typicality": 0.1},
            rows(99).drop("label"),
            rows(99)["label"],
            "m.py",
            "min_typicality",
        ),
    ],
)
def test_refusals_name_the_cause(settings, X, y, name, cause, tmp_path):
    with pytest.raises(LidstoneError, match=cause):
        NaiveBayes(**settings).fit(X, y).export(tmp_path / name)
    assert not any(tmp_path.iterdir())


def test_an_export_is_as_private_as_its_model(tmp_path):
    fitted(2).save(tmp_path / "m.lid")
    (tmp_path / "m.lid").chmod(0o600)
    lidstone.load(tmp_path / "m.lid").export(tmp_path / "m.py")
    assert (tmp_path / "m.py").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    "kind", ["Gaussian", "Multinomial", "Complement", "Bernoulli", "Categorical"]
)
@pytest.mark.parametrize("opset", [12, None])
def test_skl2onnx_converts_the_drop_ins(kind, opset):
    from skl2onnx import to_onnx

    onnxruntime = pytest.importorskip("onnxruntime")
    X, y = np.random.default_rng(0).poisson(1, (90, 6)).astype(np.float32), np.arange(90) % 3
    X[:, 0], X[::9, 1] = 1, np.nan
    model = getattr(lidstone, f"{kind}NB")().fit(
        X[:60], np.array(["a", "b", "c"])[y[:60]] if opset else y[:60]
    )
    graph = to_onnx(make_pipeline(FunctionTransformer().fit(X), model), X[:1], target_opset=opset)
    labels, shares = onnxruntime.InferenceSession(graph.SerializeToString()).run(None, {"X": X})
    assert labels.tolist() == model.predict(X).tolist()
    proba = [[row[k] for k in model.classes_.tolist()] for row in shares]
    np.testing.assert_allclose(proba, model.predict_proba(X), atol=1e-6)


def test_skl2onnx_may_be_imported_first():
    code = (
        "import numpy as np, skl2onnx; from lidstone import GaussianNB; X = np.eye(2); "
        "graph = skl2onnx.to_onnx(GaussianNB().fit(X, [0, 1]), X, options={'zipmap': False}); "
        "print(*(one.name for one in graph.graph.output))"
    )
    assert subprocess.check_output([sys.executable, "-c", code]) == b"label probabilities\n"


def test_one_and_zero_are_flags_in_a_column_of_flags(place):
    flags = np.arange(100) % 2 == 0
    model = NaiveBayes().fit(
        pl.DataFrame({"smoker": flags}), np.where(flags ^ (np.arange(100) < 10), "ill", "well")
    )
    numbers, meant = pl.DataFrame({"smoker": [1, 0]}), pl.DataFrame({"smoker": [True, False]})
    assert model.predict_proba(numbers).tolist() == model.predict_proba(meant).tolist()
    place.check(model, numbers)


def test_sql_refuses_names_that_differ_only_in_letter_case(tmp_path):
    model = NaiveBayes().fit(pl.DataFrame({"a": ["x", "y"] * 9, "A": ["u", "v"] * 9}), [0, 1] * 9)
    with pytest.raises(LidstoneError, match="letter case"):
        model.export(tmp_path / "model.sql")
