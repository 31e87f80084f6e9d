"""Files of every released format still open whole. Add to them; never write them again.

The models learned made-up rows, and between them they have every family.
"""

import json
from pathlib import Path

import polars as pl
import pytest
from numpy.testing import assert_allclose

from lidstone import load

each_file = pytest.mark.parametrize(
    "path", sorted(Path(__file__).parent.glob("*.lid")), ids=lambda path: path.stem
)


@each_file
def test_it_predicts_as_when_it_was_saved(path):
    expected, model = json.loads(path.with_suffix(".json").read_text("utf-8")), load(path)
    rows = pl.DataFrame(expected["rows"])
    assert (model.kinds_, model.estimate_["rows"]) == (expected["kinds"], expected["held_out"])
    assert model.predict(rows).tolist() == expected["predictions"]
    assert_allclose(model.predict_proba(rows), expected["probabilities"], rtol=1e-9)


@each_file
def test_it_goes_on_learning(path):
    expected, model = json.loads(path.with_suffix(".json").read_text("utf-8")), load(path)
    rows, before = pl.DataFrame(expected["rows"]), model.class_count_.sum()
    model.partial_fit(rows, ["new"] * len(rows))
    assert model.class_count_.sum() == before + len(rows)
    assert "new" in model.classes_
