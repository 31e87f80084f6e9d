import html
import json
import math
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import polars as pl
import pytest
from scipy.sparse import csr_array
from sklearn.metrics import log_loss
from typer.testing import CliRunner

import lidstone
from lidstone import LidstoneError, NaiveBayes
from lidstone.cli.app import app
from lidstone.evaluation.metrics import effective_rows, supports
from lidstone.files import source, stream
from lidstone.learning.learner import learner_of

pytest.importorskip("jinja2")
pytest.importorskip("matplotlib")

from lidstone.corpus.streams import Given, corpus_for
from lidstone.report import write
from lidstone.report.review import Review

MARKUP = ['<b id="x">$a$ & "b"</b>', "</text></svg><img src=x> 垃圾 मुझे עברית"]
SECTIONS = [
    "verdict",
    "quality",
    "calibration",
    "benefit",
    "rows",
    "evidence",
    "mistakes",
    "diagnostics",
]
OPTIONAL = {"benefit", "subgroups"}  # for two classes, and on request


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def patients(seed, rows=400, labels=("well", "ill")):
    random = np.random.default_rng(seed)
    k = random.integers(len(labels), size=rows)
    signs = np.where(random.random(rows) < 0.6, k, random.integers(len(labels), size=rows))
    return pl.DataFrame(
        {
            "dose": k + random.normal(size=rows),
            "ward": random.choice(["north", "south"], rows),
            "note": [f"sign{s} seen on visit {random.integers(10**6)} today" for s in signs],
            "label": np.take(labels, k),
        }
    )


def fitted(rows, **parameters):
    kinds = {"note": "text"} if "note" in rows.columns else None
    return NaiveBayes(**{"kinds": kinds} | parameters).fit(rows, "label")


def words(page):
    """The page as it reads."""
    body = re.sub(r"<style.*?</style>|</?(bdi|wbr|mark)[^>]*>", "", page, flags=re.S)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", body)).split())


def told(model, X, y="label", **options):
    write(model, X, y, "report.html", **options)
    return words(Path("report.html").read_text("utf-8"))


def reviewed(model, X, mistakes=8):
    core = learner_of(model).snapshot()
    return Review(core, corpus_for(core, X, Given("label")), None, mistakes)


def run(*arguments, code=0):
    result = CliRunner().invoke(app, ["report", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def test_the_verdict_comes_first_and_has_the_models_scores():
    model, new = fitted(patients(0)), patients(1)
    text, ill = told(model, new, positive="ill"), new.filter(label="ill")
    assert re.findall('<section id="(.*?)"', Path("report.html").read_text("utf-8")) == SECTIONS
    assert f"The model is right on {model.score(new, new['label']):.1%} of rows." in text
    assert f"{model.score(ill, ill['label']):.1%} of “ill” rows are found" in text
    assert "trained on" not in text and "learned many" not in text


@pytest.mark.parametrize("parameters", [{}, {"textbook": True}, {"priors": {"ill": 0.3}}])
def test_training_rows_are_named_as_such_and_do_not_flatter(parameters):
    rows = patients(0, 120).drop("dose")
    model = fitted(rows, **parameters)
    found, before = reviewed(model, rows), model.predict_proba(rows)
    assert found.summary["log_loss"] > 1.1 * log_loss(rows["label"], before)
    for mistake in found.worst.kept:
        odds = sum(reason.evidence for reason in mistake.reasons)
        assert 1 / (1 + math.exp(-odds)) == pytest.approx(mistake.probability, abs=0.02)
    assert "These look like the rows that the model was trained on." in told(model, rows)
    assert (model.predict_proba(rows) == before).all()


def test_the_mistakes_are_the_surest_of_each_kind_and_their_reasons_add_up():
    model, new = fitted(patients(0)), patients(1)
    answers = new.with_columns(said=pl.Series(model.predict(new).tolist()))
    answers = answers.with_columns(sure=model.predict_proba(new).max(axis=1))
    wrong = answers.filter(pl.col("said") != pl.col("label"))
    expected = wrong.group_by("label").agg(pl.col("sure").top_k(2))["sure"].explode()
    kept = reviewed(model, pl.concat([new, new]), 4).worst.kept
    assert sorted(mistake.probability for mistake in kept) == pytest.approx(sorted(expected))
    for place, label, predicted, probability, texts, reasons in kept:
        row = answers.row(int(re.search(r"\d+", place)[0]), named=True)
        assert (label, predicted) == (row["label"], row["said"])
        assert "".join(stretch for stretch, _ in texts["note"]) == row["note"]
        assert sum(r.evidence for r in reasons) == pytest.approx(-math.log(1 / probability - 1))


def test_small_batches_give_the_same_page(monkeypatch):
    model = fitted(patients(0))
    patients(1).write_csv("new.csv")
    whole = told(model, lidstone.read("new.csv"))
    monkeypatch.setattr(stream, "CHUNK_BYTES", 1000)
    monkeypatch.setattr(source, "BATCH_BYTES", 4000)
    assert len(list(lidstone.read("new.csv").batches())) > 3
    assert told(model, lidstone.read("new.csv")) == whole


def test_no_row_is_quoted_on_request():
    model, new = fitted(patients(0)), patients(1)
    assert "seen on visit" in told(model, new)
    assert "seen on visit" not in told(model, new, mistakes=0)


def noise(rows):
    return rows.with_columns(pl.col("label").shuffle(seed=0))


def leaking(rows):
    return rows.with_columns(outcome=pl.col("label").str.to_uppercase())


def repeated(rows):
    return rows.with_columns(pl.col("dose").alias(f"copy{i}") for i in range(9))


def relabelled(rows):
    return pl.concat([rows, rows[:2].with_columns(label=pl.Series(["new", None]))])


@pytest.mark.parametrize(
    ("before", "after", "parameters", "expected"),
    [
        (noise, noise, {}, "more accurate than guessing"),
        (leaking, leaking, {}, "The column “outcome” gives the answer away."),
        (repeated, repeated, {"textbook": True}, "It is surer than it should be."),
        (None, noise, {}, "These rows score worse than expected."),
        (None, lambda rows: pl.concat([rows[:99], patients(0)]), {}, "learned many of these rows"),
        (None, relabelled, {}, "does not know the label of 1 row."),
        (None, relabelled, {}, "Skipped: 1 row without a label."),
        (None, lambda rows: rows.filter(label="ill"), {}, "All rows have one class."),
        (None, lambda rows: rows[:1], {}, "This rests on only 1 row."),
        (None, lambda rows: rows.with_columns(dose=None), {}, "fewer mistakes than guessing"),
        (None, None, {"costs": {("ill", "well"): 5}}, "it beats any fixed answer"),
        (None, None, {"min_confidence": 1}, "It answers “unsure” on 100% of rows"),
        (None, None, {"priors": {"ill": 0}}, "The model was told how common each class is."),
        (None, None, {"refine": True}, "fewer mistakes than guessing"),
    ],
)
def test_the_verdict_tells_of_trouble(before, after, parameters, expected):
    old, new = (
        f(patients(seed)) if f else patients(seed) for seed, f in enumerate([before, after])
    )
    assert expected in told(fitted(old, **parameters), new).split("What it relies on")[0]


@pytest.mark.parametrize("seed", [0, 1], ids=["learned", "new"])
def test_the_verdict_is_for_the_prior(seed):
    model, rows = fitted(patients(0), priors={"ill": 0.02}), patients(seed)
    found = reviewed(model, rows)
    assert found.summary["baseline"] == pytest.approx(0.98) and found.summary["ece"] < 0.02
    assert found.by_confidence()[0][2] == pytest.approx(found.summary["accuracy"])
    size = effective_rows(found.summary, supports(found.summary) * [1, 0])
    assert size == pytest.approx(rows.filter(label="ill").height)
    text = told(model, rows, positive="ill")
    assert "It tells the classes apart" in text and "(ill 2%, well 98%)" in text
    assert "surer than it should be" not in text
    low, high = re.findall(r"Alarms that are right \S+ \(([\d.]+)% to ([\d.]+)%\)", text)[0]
    assert float(high) - float(low) > 50  # one false alarm outweighs some fifty cases


def test_weights_do_not_narrow_the_intervals():
    model, new = fitted(patients(0)), patients(1)
    plain, heavy = (told(model, new, sample_weight=np.full(400, w)) for w in (1, 1000))
    ranges = re.compile(r"\([\d.]+% to [\d.]+%\)")
    assert len(ranges.findall(plain)) == 8
    assert ranges.findall(heavy) == ranges.findall(plain)


@pytest.mark.parametrize("form", [np.asarray, csr_array])
def test_matrices_with_numbered_classes(form):
    y = np.arange(400) % 3
    X = form(np.random.default_rng(0).poisson(0.3 + 2 * np.eye(3, 5)[y]))
    model = NaiveBayes().fit(X[:300], y[:300])
    assert f"right on {model.score(X[300:], y[300:]):.1%}" in told(model, X[300:], y[300:])


def test_a_refusal_leaves_the_old_page():
    rows, page = patients(0), Path("report.html")
    page.write_text("old")
    for model, X, options, message in [
        (fitted(rows), rows.drop("dose"), {}, "no column 'dose'"),
        (fitted(rows), rows, {"mistakes": -1}, "mistakes must be"),
        (fitted(rows), rows.with_columns(label=pl.lit("other")), {}, "none has one of"),
        (fitted(rows.filter(label="ill")), rows, {}, "only one class"),
        (lidstone.GaussianNB(), rows, {}, "takes a NaiveBayes"),
    ]:
        with pytest.raises(LidstoneError, match=message):
            told(model, X, **options)
    assert list(Path().iterdir()) == [page] and page.read_text() == "old"


def test_the_command():
    fitted(patients(0)).save("risk.lid")
    patients(1).write_csv("new.csv")
    assert run("risk.lid", Path("new.csv").resolve()).stdout == ""
    page = Path("report.html").read_text("utf-8")
    assert "new.csv, row " in page and str(Path.cwd()) not in page
    assert run("risk.lid", "new.csv", "-o", "-").stdout == page
    options = "--positive", "ill", "--cost", "ill:well=9", "--title", "Trial", "-o", "-"
    assert "Set by the costs: 10%" in run("risk.lid", "new.csv", *options).stdout
    for taken in ("new.csv", "risk.lid"):
        assert "part of the input" in run("risk.lid", "new.csv", "-o", taken, code=1).stderr
    bad = patients(1).cast({"dose": str})
    bad[3, "label"], bad[70, "dose"] = None, "plenty"
    bad.write_csv("bad.csv")
    assert "bad.csv, row 72, column 'dose'" in run("risk.lid", "bad.csv", code=1).stderr


@pytest.mark.parametrize("absent", ["sklearn", "jinja2", "matplotlib"])
def test_the_command_needs_the_extra_and_not_scikit_learn(absent):
    fitted(patients(0)).save("risk.lid")
    patients(1).write_csv("new.csv")
    code = f"import sys; sys.modules[{absent!r}] = None; from lidstone.cli import main; main()"
    command = [sys.executable, "-c", code, "report", "risk.lid", "new.csv"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert ("Wrote" if absent == "sklearn" else "pip install '.[plot]'") in done.stderr
    assert "Traceback" not in done.stderr


# The report forbids scripts, so a page around it takes the measurements.
MEASURE = """<script>onload = () => {
  const seen = [...document.querySelectorAll("iframe")].map(({contentWindow: view}) => {
    const all = selector => [...view.document.querySelectorAll(selector)];
    const outside = (a, b) => Math.max(b.left - a.left, a.right - b.right, a.bottom - b.bottom);
    const box = element => element.getBoundingClientRect();
    return {
      overflow: view.document.documentElement.scrollWidth - view.innerWidth,
      clipped: all("svg text").filter(t => outside(box(t), box(t.closest("svg"))) > 3).length,
      loads: all("script, img, image, link, object, [src], [id=x]").length,
      sections: all("main > section").map(section => section.id),
      drawn: all("svg text").map(text => text.textContent),
      text: view.document.body.innerText,
    };
  });
  document.body.textContent = encodeURIComponent(JSON.stringify(seen));
}</script>"""


def in_browser(page):
    """What Chromium makes of the page, on a desk and on a phone."""
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("Chromium is not on PATH")
    frames = (f'<iframe width={w} srcdoc="{html.escape(page)}"></iframe>' for w in (1200, 360))
    around = Path("around.html").resolve()
    around.write_text(f'<meta charset="utf-8">{MEASURE}<body>{"".join(frames)}', "utf-8")
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync dump-dom"
    flags += " no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    profile = f"--user-data-dir={around.parent / 'profile'}"
    command = [chromium, *(f"--{flag}" for flag in flags.split()), profile, around.as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout
    views = json.loads(unquote(re.search("<body>(.*)</body>", dom)[1]))
    for view in views:
        assert [s for s in view["sections"] if s not in OPTIONAL] == [
            s for s in SECTIONS if s not in OPTIONAL
        ]
        assert view["overflow"] <= 0 and not view["clipped"] and not view["loads"]
    return views[0]


def test_users_markup_stays_text_in_the_page_and_its_figures():
    def marked(seed):
        rows = patients(seed, labels=MARKUP).rename({"dose": "<i id=x>"})
        return rows.with_columns(note=pl.col("note") + f" {MARKUP[0]} \u202e\x00" + "w" * 200)

    told(fitted(marked(0)), marked(1), title=MARKUP[1])
    page = Path("report.html").read_text("utf-8")
    assert not re.search('https?:|href="[^#]|url\\([^#]|@import|\u202e|\x00', page)
    view = in_browser(page)
    assert view["text"].startswith(MARKUP[1]) and f"today {MARKUP[0]}" in view["text"]
    assert {MARKUP[0], "<i id=x>"} < set(view["drawn"])
    assert any(text.startswith("</text></svg>") and "עברית" in text for text in view["drawn"])


@pytest.mark.parametrize(
    ("train", "test"),
    [
        ("sms-spam/train.parquet", "test.parquet"),
        ("banking77/train.parquet", "test.parquet"),
        ("chnsenticorp-hotel/train.parquet", "test.parquet"),
        ("adult/train.csv", "test.csv"),
        ("heart-cleveland/heart-cleveland.csv", "heart-cleveland.csv"),
    ],
)
def test_public_data_fits_the_screen(data, train, test):
    old, new = data / train, (data / train).with_name(test)
    rows = lidstone.read(old)
    NaiveBayes().fit(rows, rows.columns[-1]).save("model.lid")
    text = in_browser(run("model.lid", new, "-o", "-").stdout)["text"]
    assert "fewer mistakes than guessing" in text
    assert ("was trained on" in text) == (old == new)
