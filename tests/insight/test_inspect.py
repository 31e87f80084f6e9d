import json

import numpy as np
import polars as pl
import pytest
from scipy import sparse

from lidstone import LidstoneError, NaiveBayes, read

BOTH = pytest.mark.parametrize("textbook", [False, True])


def telling(model, label, top=10):
    return model.inspect(top).telling.filter(label=label)["value"].to_list()


@BOTH
def test_every_kind_of_column_is_described(table, every_kind, textbook):
    X, y = table()
    model = NaiveBayes(textbook=textbook, kinds=every_kind, priors={"cat": 0.5}).fit(X, y)
    found = model.inspect(top=40)
    assert found.classes["rows"].to_list() == np.unique(y, return_counts=True)[1].tolist()
    assert found.classes["prior"][2] == 0.5
    assert dict(found.columns.select("column", "kind").rows()) == model.kinds_
    assert (found.columns["weight"] == 1).all() == textbook
    assert set(found.telling["column"]) >= set(X.columns) - {"left", "right"}
    assert json.loads(json.dumps(found.to_dict(), allow_nan=False))["rows"] == 400
    assert all(name in str(found) for name in [*X.columns, *y])


@BOTH
def test_telling_words_are_neither_common_nor_flukes(textbook):
    texts = [f"the prize {'typo' * (i == 0)} w{i % 7}" for i in range(100)]
    texts += [f"the lunch w{i % 7}" for i in range(100)]
    model = NaiveBayes(textbook=textbook).fit(texts, ["spam"] * 100 + ["ham"] * 100)
    assert (telling(model, "spam"), telling(model, "ham")) == (["prize"], ["lunch"])
    assert model.inspect().telling["support"].to_list() == pytest.approx([100, 100], rel=0.05)


def test_the_log_ratio_compares_a_class_with_the_rest():
    X = pl.DataFrame(
        {"sky": ["grey"] * 8000 + ["blue"] * 2000 + ["grey"] * 6000 + ["blue"] * 24000}
    )
    found = NaiveBayes(textbook=True).fit(X, ["rain"] * 10000 + ["dry"] * 30000).inspect().telling
    assert found.select("label", "value").rows() == [("dry", "blue"), ("rain", "grey")]
    assert found["log_ratio"].to_list() == pytest.approx([np.log(4)] * 2, abs=0.01)


def test_numbers_are_told_as_ranges():
    age = np.tile(np.arange(100), 10)
    model = NaiveBayes().fit(pl.DataFrame({"age": age}), (age > 34) & (age < 65))
    assert telling(model, True) == ["(34, 64]"]
    assert "age in (34, 64]" in str(model.inspect())


def test_information_is_none_for_noise_and_whole_for_a_copy():
    random = np.random.default_rng(0)
    y = random.integers(0, 3, 900)
    X = pl.DataFrame({"copy": y, "code": random.integers(0, 600, 900), "x": random.random(900)})
    found = NaiveBayes(textbook=True, kinds={"copy": "categorical", "code": "categorical"})
    assert found.fit(X, y).inspect().columns["information"].to_list() == pytest.approx(
        [1, 0, 0], abs=0.02
    )


def test_copies_share_their_weight():
    random = np.random.default_rng(0)
    y = random.integers(0, 2, 3000)
    a, b = random.normal(y, size=(2, 3000))
    found = NaiveBayes().fit(pl.DataFrame({"a": a, "twin": a, "b": b}), y).inspect()
    assert found.columns["weight"].to_list() == pytest.approx([0.5, 0.5, 1], abs=0.2)


def test_pairs_are_listed(table):
    pairs = NaiveBayes().fit(*table()).inspect().pairs
    assert {"left", "right"} <= set(pairs["columns"][0].split(" × "))


@BOTH
def test_sparse_features_are_named(textbook):
    y = np.arange(200) % 2
    X = sparse.random_array((200, 400), density=0.02, rng=0).tolil()
    X[y == 1, 17] = 1
    assert telling(NaiveBayes(textbook=textbook).fit(X.tocsr(), y), 1, top=1) == ["x17"]


@BOTH
@pytest.mark.parametrize("y", [["a"] * 4, ["a", "b", "c", "d"], [True, False] * 2])
def test_degenerate_models_are_summarised(textbook, y):
    columns = {"same": [1.0] * 4, "none": [None] * 4, "x": [-1e100, 0, 1e-300, 1e100]}
    X = pl.DataFrame(columns | {"note": ["", "", "", "!"]}, strict=False)
    model = NaiveBayes(textbook=textbook, kinds={"note": "text"}).fit(X, y)
    for found in (model.inspect(), model.diagnose(X, y)):
        assert "4 rows" in str(found)
        json.dumps(found.to_dict(), allow_nan=False)


def test_users_text_stays_text():
    X = pl.DataFrame({"<i>\x1b[2J": ["<script>", "$b$"] * 20})
    model = NaiveBayes(kinds={0: "categorical"}).fit(X, ["<img src=x>", "\x1b]0;title\x07"] * 20)
    html = model._repr_mimebundle_()["text/html"]
    assert "&lt;script&gt;" in html
    assert not any(tag in html for tag in ("<script", "<img", "<i>"))
    assert "\x1b" not in str(model.inspect())


def test_an_unfitted_model_shows_as_any_estimator_does():
    assert NaiveBayes()._repr_mimebundle_()["text/plain"] == "NaiveBayes()"


def test_a_bad_top_is_named(table):
    with pytest.raises(LidstoneError, match="top"):
        NaiveBayes(textbook=True).fit(*table()).inspect(-1)


@pytest.mark.parametrize(
    ("name", "label", "word"),
    [("sms-spam", "spam", "prize"), ("chnsenticorp-hotel", "pos", "不错")],
)
def test_real_texts(data, name, label, word):
    assert word in telling(NaiveBayes().fit(read(data / name / "train.parquet"), "label"), label)
