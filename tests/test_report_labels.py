import math
import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import f1_score, precision_score, recall_score
from typer.testing import CliRunner

import lidstone
from lidstone import LidstoneError, NaiveBayes
from lidstone.cli.app import app
from lidstone.learning.learner import learner_of

pytest.importorskip("jinja2")
pytest.importorskip("matplotlib")

from test_report import MARKUP, folder, told, words  # noqa: F401

from lidstone.corpus.streams import Given, corpus_for
from lidstone.report.review import review_of

LABELS = ("billing", "login", "urgent")


def tickets(seed, rows=500, labels=LABELS, each=1.0):
    """Made-up rows, whose words mostly follow their labels."""
    random = np.random.default_rng(seed)
    truth = random.random((rows, len(labels))) < each / len(labels)
    signs = truth ^ (random.random(truth.shape) < 0.25 / len(labels))
    notes = [
        " ".join([*(f"sign{k}" for k in np.flatnonzero(row)), f"ticket {random.integers(10**9)}"])
        for row in signs
    ]
    sets = [[labels[k] for k in np.flatnonzero(row)] for row in truth]
    return pl.DataFrame({"note": notes, "label": sets})


def fitted(rows):
    return NaiveBayes(kinds={"note": "text"}).fit(rows, "label")


def table(sets):
    return np.array([[label in list(row) for label in LABELS] for row in sets])


def worst(model, X):
    core = learner_of(model).snapshot()
    return review_of(core, corpus_for(core, X, Given("label")), None, 4).worst.kept


@pytest.fixture(scope="module")
def model():
    return fitted(tickets(0))


def test_the_headline_and_figures_agree_with_scikit_learn(model):
    new = tickets(1)
    text, both = told(model, new), (table(new["label"]), table(model.predict(new)))
    assert f"gives, {precision_score(*both, average='micro'):.1%} are right." in text
    assert f"It finds {recall_score(*both, average='micro'):.1%} of the true ones." in text
    assert f"{f1_score(*both, average='macro'):.1%} when every label counts equally" in text
    order = re.findall(r"billing|login|urgent", text.split("the weakest first")[1])[:3]
    assert order == [LABELS[k] for k in np.argsort(f1_score(*both, average=None))]
    assert "billing sign0" in text and "better than guessing" in text and "flatter" not in text


def test_learned_rows_get_a_banner_and_the_models_own_estimate(model):
    text = told(model, tickets(0))
    assert "learned 100% of these rows before. The figures measured on them flatter it." in text
    assert f"expect a score of {model.estimate_['micro_f1']:.1%}" in text
    assert "Of the labels that the model gives" not in text


def test_learned_rows_without_an_estimate_get_no_headline_figure():
    few = tickets(0, 6, each=1.5)
    text = told(fitted(few), few)
    assert "flatter" in text and "These rows cannot show how good the model is." in text


def test_mistakes_are_the_surest_of_both_kinds_and_their_reasons_add_up(model):
    new = tickets(1)
    truth, said, proba = table(new["label"]), table(model.predict(new)), model.predict_proba(new)
    kept = worst(model, new)
    assert sum(mistake.missed for mistake in kept) == 2
    assert max(m.probability for m in kept) == pytest.approx(proba[said & ~truth].max())
    assert min(m.probability for m in kept) == pytest.approx(proba[truth & ~said].min())
    for mistake in kept:
        odds = sum(reason.evidence for reason in mistake.reasons) * (-1 if mistake.missed else 1)
        assert 1 / (1 + math.exp(-odds)) == pytest.approx(mistake.probability, abs=1e-4)
        assert (mistake.predicted in mistake.label) == mistake.missed
    for at, piece in enumerate(new.iter_slices(70)):
        piece.write_parquet(f"part{at}.parquet")
    streamed = worst(model, lidstone.read("part*.parquet"))
    assert [m[:3] for m in streamed] == [m[:3] for m in kept]


def test_no_row_is_quoted_without_mistakes(model):
    assert re.search(r"ticket \d{6}", told(model, tickets(1)).split("Worst mistakes")[-1])
    assert "Worst mistakes" not in told(model, tickets(1), mistakes=0)
    assert "<blockquote" not in Path("report.html").read_text("utf-8")


def test_users_text_stays_text():
    rows, new = (tickets(seed, labels=MARKUP) for seed in (0, 1))
    text = told(fitted(rows), new.with_columns(pl.col("note") + MARKUP[0]), title=MARKUP[1])
    assert all(label in text for label in MARKUP)
    assert not re.search('<img|<b id="x"', Path("report.html").read_text("utf-8"))


def test_a_thousand_labels_give_a_bounded_page():
    labels = [f"tag{k}" for k in range(1000)]
    text = told(fitted(tickets(0, 1500, labels, 8)), tickets(1, 400, labels, 8))
    assert "Not shown: 800 more." in text
    assert Path("report.html").stat().st_size < 200_000


@pytest.mark.parametrize(("labels", "said"), [([], "nothing to find"), (["new"], "missed: 3 in")])
def test_rows_with_none_of_the_models_labels(model, labels, said):
    new = tickets(1, 3).with_columns(label=pl.Series([labels] * 3, dtype=pl.List(pl.String)))
    assert said in told(model, new)


def test_a_matrix_of_labels_on_numbers():
    random = np.random.default_rng(0)
    y = (random.random((600, 3)) < 0.4).astype(int)
    X = y + random.normal(size=y.shape)
    assert "Wrongly gave" in told(NaiveBayes().fit(X[:400], y[:400]), X[400:], y[400:])


def test_positive_is_refused(model):
    with pytest.raises(LidstoneError, match="not several labels"):
        told(model, tickets(1), positive="login")


def test_the_command_names_the_rows_and_warns_of_learned_ones(model):
    model.save("tags.lid")
    tickets(0).write_parquet("rows.parquet")
    result = CliRunner().invoke(app, ["report", "tags.lid", "rows.parquet"], catch_exceptions=False)
    assert result.exit_code == 0 and "flatter" in result.output
    assert "rows.parquet" in words(Path("report.html").read_text("utf-8")).split("mistakes")[-1]
