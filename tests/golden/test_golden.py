"""Files of every released format still open whole. Add to them; never write them again.

The models learned made-up rows. Between them they have every family and every form of input, a
refinement, and a head that lags behind single-row updates. Beside each is what the release that
wrote it said of it, with each parameter as its `repr`.
"""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from lidstone import load
from lidstone.storage.file import stamp_of
from lidstone.storage.migrations import FORMAT

HERE = Path(__file__).parent
FORMS = {
    "frame": pl.DataFrame,
    "texts": list,
    "array": np.array,
    "sparse": lambda X: sparse.csr_array((X["values"], (X["rows"], X["columns"])), X["shape"]),
}
each_file = pytest.mark.parametrize("path", sorted(HERE.glob("*.lid")), ids=lambda path: path.stem)


def recorded(path):
    expected = json.loads(path.with_suffix(".json").read_text("utf-8"))
    return FORMS[expected.pop("form")](expected.pop("rows")), expected


def assert_whole(model, path):
    X, expected = recorded(path)
    assert_allclose(model.predict_proba(X), expected.pop("probabilities"), rtol=1e-9)
    names = getattr(model, "feature_names_in_", None)
    assert expected == {
        "predictions": model.predict(X).tolist(),
        "estimate": model.estimate_,
        "parameters": {name: repr(model.get_params()[name]) for name in expected["parameters"]},
        "feature_names": None if names is None else names.tolist(),
        "n_features": model.n_features_in_,
        "kinds": model.kinds_,
        "classes": model.classes_.tolist(),
        "class_count": model.class_count_.tolist(),
        "alpha": model.alpha_,
    }


@each_file
def test_it_opens_whole(path):
    assert path.stem.startswith(f"format-{stamp_of(path.read_bytes()).split()[0]}-")
    assert_whole(load(path), path)


@each_file
def test_it_stays_whole_in_the_current_format(path, tmp_path):
    load(path).save(new := tmp_path / "new.lid")
    assert stamp_of(new.read_bytes()).split()[0] == str(FORMAT)
    assert_whole(load(new), path)


@each_file
def test_it_goes_on_learning(path, tmp_path):
    (X, expected), model = recorded(path), load(path)
    y = expected["predictions"]
    if isinstance(y[0], str) and not model.min_sensitivity:  # which is for two classes
        y[0] = "new"
    model.partial_fit(X, y).save(tmp_path / "new.lid")
    again = load(tmp_path / "new.lid")
    labels = [label for row in y for label in (row if isinstance(row, list) else [row])]
    assert again.class_count_.sum() == sum(expected["class_count"]) + len(labels)
    assert again.classes_.tolist() == sorted({*expected["classes"], *labels})
    assert_allclose(again.predict_proba(X), model.predict_proba(X), rtol=1e-9)
