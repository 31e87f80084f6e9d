import numpy as np
import polars as pl
import pytest
from scipy import sparse

from lidstone import LidstoneError, NaiveBayes, read
from lidstone.columns.batch import Batch
from lidstone.corpus import streams
from lidstone.corpus.corpus import Batches
from lidstone.insight import examined
from lidstone.learning.learner import learner_of

BOTH = pytest.mark.parametrize("textbook", [False, True])


def clean(rows=1500, seed=0, apart=1.0):
    """Columns that are independent given the class, and so correlated without it."""
    random = np.random.default_rng(seed)
    y = random.integers(0, 2, rows)
    X = pl.DataFrame(random.normal(apart * y, size=(4, rows)).T, list("abcd"), orient="row")
    return X.with_columns(sky=np.where(random.random(rows) < 0.3 + 0.4 * y, "grey", "blue")), y


def diagnosed(X, y, **settings):
    return NaiveBayes(**settings).fit(X, y).diagnose(X, y)


def kinds(found):
    return set(found.findings["kind"])


@BOTH
@pytest.mark.parametrize(("rows", "apart"), [(40, 1), (300, 0), (1500, 1), (1500, 3)])
def test_clean_data_has_no_findings(textbook, rows, apart):
    model = NaiveBayes(textbook=textbook).fit(*clean(rows, 0, apart))
    for seed in (0, 1):
        found = model.diagnose(*clean(rows, seed, apart))
        assert not kinds(found)
        assert "No problems found" in str(found)


@BOTH
def test_copies_depend_on_each_other(textbook):
    X, y = clean()
    X = X.with_columns(a2=pl.col("a").exp(), a3=-pl.col("a"), cloud=pl.col("sky") + "!")
    found = diagnosed(X, y, textbook=textbook)
    groups = found.findings.filter(kind="dependence")["columns"].list.sort().to_list()
    assert sorted(groups) == [["a", "a2", "a3"], ["cloud", "sky"]]
    assert (found.dependent["weight"] < 0.8).all() != textbook
    assert ("overconfidence" in kinds(found)) == textbook


def test_dependence_reads_as_a_correlation():
    X, y = clean(5000)
    X = X.with_columns(near=0.8 * pl.col("a") + 0.6 * np.random.default_rng(5).normal(size=5000))
    found = diagnosed(X, y, textbook=True).dependent
    assert found["dependence"].to_list() == pytest.approx([0.8], abs=0.05)


def test_cells_that_are_missing_together_are_no_dependence():
    X, y = clean()
    X = X.with_columns(pl.when(pl.col("c") > 0).then(pl.col("a", "b")))
    assert not kinds(diagnosed(X, y, textbook=True))


@pytest.mark.parametrize(
    ("bend", "shape"),
    [
        (np.exp, "long tail of high"),
        (lambda x: np.maximum(x, 0), "of its values are 0"),
        (lambda x: x + 4 * np.sign(x), "several peaks"),
    ],
)
def test_bad_gaussians_are_described_where_one_is_used(bend, shape):
    X, y = clean()
    X = X.with_columns(odd=bend(np.random.default_rng(5).normal(size=len(y))))
    (found,) = diagnosed(X, y, textbook=True).shapes.to_dicts()
    assert found["column"] == "odd"
    assert shape in found["shape"]
    assert not kinds(diagnosed(X, y))


def test_a_placeholder_is_found_until_it_is_declared():
    X, y = clean()
    X = X.with_columns(a=pl.when(pl.col("b") > 2).then(-999).otherwise("a"))
    assert diagnosed(X, y).placeholders.select("column", "value").rows() == [("a", -999)]
    assert not kinds(diagnosed(X, y, missing=[-999]))


@pytest.mark.parametrize(
    ("leak", "used"),
    [
        (lambda y, n: np.array(["no", "yes"])[y], True),
        (lambda y, n: y + n / len(n) / 2, True),
        (lambda y, n: np.where(y, n, np.nan), True),
        (lambda y, n: [f"{i}_{'ab'[k]}{i}" for k, i in zip(y, n, strict=True)], True),
        (
            lambda y, n: [f"case {i} was closed as {'ab'[k]}" for k, i in zip(y, n, strict=True)],
            True,
        ),
    ],
    ids=["category", "number", "missing", "identifier", "text"],
)
def test_leaks(leak, used):
    X, y = clean()
    found = diagnosed(X.with_columns(tell=pl.Series(leak(y, np.arange(len(y))))), y)
    assert found.leaks.rows() == [("tell", 1.0, used)]
    assert found.findings["kind"][0] == "leak"


def test_repeated_rows_are_no_leak():
    X, y = clean(300)
    assert diagnosed(pl.concat([X] * 40), np.tile(y, 40), textbook=True).leaks.is_empty()


@BOTH
def test_planted_wrong_labels_come_first(textbook):
    X, y = clean(apart=4)
    planted = [3, 500, 501, 1499]
    y[planted] = 1 - y[planted]
    suspects = diagnosed(X, y, textbook=textbook).suspects
    assert sorted(suspects["row"]) == planted
    assert (suspects["label"] != suspects["predicted"]).all()


def test_a_learned_row_cannot_vouch_for_itself():
    texts = [f"win cash prize {i}" for i in range(50)] + [f"see you soon {i}" for i in range(50)]
    texts.append("win cash " + " ".join(f"rare{i}" for i in range(60)))
    y = ["spam"] * 50 + ["ham"] * 51
    model = NaiveBayes(textbook=True).fit(texts, y)
    assert model.predict(texts[-1:]) == ["ham"]
    for start in (0, 90):
        (suspect,) = model.diagnose(texts[start:], y[start:]).suspects.to_dicts()
        assert (suspect["row"], suspect["text"][:8]) == (100 - start, "win cash")
    assert not model.diagnose(["win a holiday"], ["spam"]).learned


def test_new_rows_are_scored_as_they_are_even_if_the_counts_could_hold_them():
    (X, y), (new, truth) = ((X.select("sky"), y) for X, y in (clean(), clean(200, seed=1)))
    model = NaiveBayes().fit(X, y)
    found = model.diagnose(new, truth)
    assert model.diagnose(X, y).learned
    assert not found.learned
    assert found.calibration["confidence"] == pytest.approx(model.predict_proba(new).max(1).mean())


def test_a_stream_is_sampled_and_keeps_its_row_numbers(monkeypatch):
    monkeypatch.setattr(streams, "_BATCH_BYTES", 10_000)
    monkeypatch.setattr(examined, "sample_size", lambda model: 500)
    X, y = clean(4000, apart=4)
    y[::40] = 1 - y[::40]
    frame = X.with_columns(label=pl.Series(y).scatter([1, 2001], None)).lazy()
    found = NaiveBayes(textbook=True).fit(frame, "label").diagnose(frame, "label")
    assert (found.total, found.learned) == (3998, True)
    assert 490 < found.rows < 520
    assert set(found.suspects["row"] % 40) == {0}


@BOTH
@pytest.mark.parametrize("X", [clean()[0][:, :4].to_numpy(), sparse.eye_array(1500).tocsr()])
def test_arrays_and_weights(textbook, X):
    y, weights = clean()[1], np.arange(1500) % 3
    found = NaiveBayes(textbook=textbook).fit(X, y, weights).diagnose(X, y, weights)
    assert (found.rows, found.learned) == (1000, True)


def test_learned_rows_are_recognised_in_a_batch_that_lacks_a_class():
    X, y = clean(200)
    labelled = X.with_columns(label=np.take(["no", "yes"], y)).sort("label")
    unlabelled = labelled[:1].with_columns(label=pl.lit(None, pl.String))
    batches = [labelled.filter(label="no"), pl.concat([labelled.filter(label="yes"), unlabelled])]
    core = learner_of(NaiveBayes().fit(labelled, "label")).snapshot()
    corpus = Batches(lambda: (Batch.of(b.drop("label"), b["label"]) for b in batches))
    assert examined.examine(core, corpus).learned


def test_rows_without_a_known_label_are_refused():
    X, y = clean(50)
    with pytest.raises(LidstoneError, match="none has one of the model's labels"):
        NaiveBayes(textbook=True).fit(X, y).diagnose(X, y + 5)


@pytest.mark.parametrize(
    ("file", "kind", "columns"),
    [
        ("splice/splice.csv", "leak", ["Instance_name"]),
        (
            "pima-diabetes/pima-diabetes.csv",
            "placeholder",
            ["insu", "mass", "plas", "pres", "skin"],
        ),
        ("adult/train.csv", "dependence", ["education", "education-num"]),
    ],
)
def test_known_faults_of_real_tables(data, file, kind, columns):
    source = read(data / file)
    found = diagnosed(source, source.columns[-1], textbook=True)
    assert sorted(found.findings.filter(kind=kind)["columns"][0]) == columns


def test_wrong_labels_planted_in_real_messages(data):
    frame = pl.read_parquet(data / "sms-spam/train.parquet").unique("text", maintain_order=True)
    y = (frame["label"] == "spam").to_numpy().copy()
    y[::100] ^= True
    first = diagnosed(frame["text"], y).suspects["row"].head(len(y) // 100)
    assert (first % 100 == 0).mean() > 0.8
