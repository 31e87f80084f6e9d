import io
import runpy
import subprocess
import sys
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn import metrics
from sklearn.datasets import make_blobs
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import LeaveOneOut, cross_val_score
from sklearn.pipeline import make_pipeline

import lidstone
from lidstone import LidstoneError, NaiveBayes

pyplot = pytest.importorskip("matplotlib.pyplot")
plot = lidstone.plot
pyplot.switch_backend("agg")

ODD = ["$5 or $\\oops{", "_hidden", "a very long name " * 9]
DROP_INS = ["GaussianNB", "MultinomialNB", "ComplementNB", "BernoulliNB", "CategoricalNB"]
SCORED = {
    "confusion": plot.confusion,
    "reliability": plot.reliability,
    "roc": plot.roc,
    "cost": plot.cost,
    "decision_curve": plot.decision_curve,
    "smoothing": plot.smoothing,
    "decision_regions": plot.decision_regions,
    "distributions": lambda *given, **ax: plot.distributions(*given, 0, **ax),
    "evidence": lambda model, X, y, **ax: plot.evidence(model, X, **ax),
}


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def table(labels, rows=240):
    random = np.random.default_rng(0)
    k = np.arange(rows) % len(labels)
    return pl.DataFrame(
        {
            "$size$": k + random.normal(size=rows),
            "kind": np.take(ODD, (k + random.integers(2, size=rows)) % 3),
            "day": [date(2020, 1, 1) + timedelta(int(d)) for d in random.normal(90 * k, 60)],
            "label": np.take(labels, k),
        }
    )


def counts():
    y = np.arange(60) % 2
    return np.random.default_rng(0).poisson(1 + y[:, None] * [1, 0, 0.5]), y


def drawn(ax):
    """Every text on the axes, once they have been laid out and painted."""
    ax.figure.savefig(io.BytesIO(), format="raw", dpi=30)
    return [text for text in ax.findobj(pyplot.Text) if text.get_visible() and text.get_text()]


def names(ticks):
    return [tick.get_text() for tick in ticks]


def cells(ax, size):
    """The numbers in a confusion matrix."""
    shown = np.zeros((size, size), int)
    for text in ax.texts:
        shown[text.get_position()[::-1]] = int(text.get_text())
    return shown.tolist()


def assert_coloured(ax, points, classes):
    """Each point lies in a region of the colour that the legend gives its class."""
    image, (left, right, bottom, top) = ax.images[0].get_array(), ax.images[0].get_extent()
    j, i = ((points - [left, bottom]) / [right - left, top - bottom] * len(image)).astype(int).T
    colours = np.array([dot.get_facecolor()[0] for dot in ax.get_legend().legend_handles])
    assert np.allclose(image[i, j, :3], colours[classes, :3])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", SCORED)
def test_each_plot_draws_on_the_given_axes_and_takes_users_words_literally(name):
    pyplot.close("all")  # other tests may have left figures open
    rows, given = table(ODD[:2]), pyplot.subplots()[1]
    model = NaiveBayes(textbook=True).fit(rows, "label")
    assert SCORED[name](model, rows, "label", ax=given) is given
    assert not [t for t in drawn(given) if "$" in t.get_text() and t.get_parse_math()]
    assert len(pyplot.get_fignums()) == 1


@pytest.fixture(params=DROP_INS)
def drop_in(request):
    X, y = counts()
    X = X.clip(max=3)  # with no gaps, a category's place on an axis is its value
    return getattr(lidstone, request.param)().fit(X, y), X, y


def test_a_drop_ins_curves_are_of_its_own_answers(drop_in):
    model, X, y = drop_in
    proba, predicted = model.predict_proba(X), model.predict(X)
    assert cells(plot.confusion(*drop_in), 2) == metrics.confusion_matrix(y, predicted).tolist()
    false, true = plot.roc(*drop_in).lines[-1].get_data()
    assert np.trapezoid(true, false) == pytest.approx(metrics.roc_auc_score(y, proba[:, 1]))
    mark = plot.cost(*drop_in).lines[1].get_xydata()[0]
    assert mark == pytest.approx([0.5, np.mean(predicted != y)])
    dots = plot.reliability(*drop_in).collections[-1]
    means = np.average(dots.get_offsets(), 0, dots.get_sizes() - 30)  # a dot grows with its rows
    assert means.tolist() == pytest.approx([proba[:, 1].mean(), np.mean(y)])
    assert dots.axes.get_xlim()[0] == dots.axes.get_ylim()[0] == 0


def test_a_drop_ins_bars_are_of_its_own_evidence(drop_in):
    model, X, _ = drop_in
    bars = plot.evidence(model, X, 3).containers[0].datavalues
    assert sum(bars) == pytest.approx(np.ptp(model.predict_log_proba(X[3:4])))


def test_a_drop_ins_distributions_are_of_the_rows(drop_in):
    _, X, y = drop_in
    ax = plot.distributions(*drop_in, 0)
    if ax.containers:
        heights = [bars.datavalues for bars in ax.containers]
    else:
        heights = [ridge.get_data().baseline - ridge.get_data().values for ridge in ax.patches]
    means = [np.average(range(len(some)), weights=some) for some in heights]
    assert means == pytest.approx([X[y == k, 0].mean() for k in (0, 1)])


def test_a_drop_ins_regions_are_coloured_as_it_predicts(drop_in):
    model, X, y = drop_in
    ax = plot.decision_regions(model.fit(X := X[:, ::2], y), X, y)
    assert_coloured(ax, X, model.predict(X))


def test_a_drop_ins_smoothing_is_that_of_refits(drop_in):
    model, X, y = drop_in
    if isinstance(model, lidstone.GaussianNB):
        with pytest.raises(LidstoneError, match="does nothing"):
            plot.smoothing(*drop_in)
    else:
        shown = plot.smoothing(*drop_in, alphas=[0.01, 300]).lines[0].get_ydata()
        refits = [type(model)(alpha=alpha).fit(X, y) for alpha in (0.01, 300)]
        assert shown == pytest.approx([refit.score(X, y) for refit in refits])


def test_the_confusion_matrix_is_scikit_learns():
    rows = table(ODD)
    model = NaiveBayes().fit(rows, "label")
    expected = metrics.confusion_matrix(rows["label"], model.predict(rows))
    assert cells(plot.confusion(model, rows, rows["label"]), 3) == expected.tolist()


def test_of_many_classes_the_most_confused_are_shown_and_no_row_is_lost():
    labels = [f"{'a long shared beginning ' * 3}{k}" for k in range(77)]
    texts = [f"word{k}" for k in range(77)]
    model = NaiveBayes(textbook=True, min_confidence=0.02).fit(texts, labels)
    X = [*texts, *["word70"] * 3, *["word9"] * 2, "word50", "unheard"]
    ax = plot.confusion(model, X, labels + [labels[5]] * 7, top=3)
    rows = names(ax.get_yticklabels())
    assert [name.split()[-1] for name in rows] == ["5", "70", "9"]
    assert max(map(len, rows)) <= 32
    assert names(ax.get_xticklabels())[-2:] == ["(others)", "unsure"]
    assert [t.get_text() for t in ax.texts if t.get_position()[1] == 0] == list("13211")


@pytest.mark.filterwarnings("error")
def test_77_long_labels_do_not_overlap():
    rows = table([f"{'long ' * 20}{k}" for k in range(77)], 770)
    model = NaiveBayes(textbook=True).fit(rows, "label")
    for ax in (
        plot.confusion(model, rows, "label", top=77),
        plot.distributions(model, rows, "label", "$size$", top=77),
    ):
        ax.figure.draw_without_rendering()
        boxes = [tick.get_window_extent() for tick in ax.get_yticklabels()]
        assert len(boxes) == 77
        assert all(box.count_overlaps(boxes) == 1 and box.x0 >= 0 for box in boxes)
    assert len(plot.roc(model, rows, "label").get_legend().get_texts()) == 5
    assert plot.decision_regions(model, rows, "label", ["$size$", "day"]).texts


@pytest.mark.filterwarnings("error")
def test_other_scripts_get_an_installed_font():
    from matplotlib.font_manager import fontManager

    if not any("CJK" in font.name for font in fontManager.ttflist):
        pytest.skip("no Chinese font is installed")
    model = NaiveBayes().fit(["今天免费领取奖品", "明天下午开会"], ["垃圾", "正常"])
    assert "免费" in names(drawn(plot.evidence(model, "免费领取")))


def test_the_roc_curve_has_scikit_learns_area():
    rows = table(["a", "b", "c"])
    model = NaiveBayes().fit(rows, "label")
    x, y = plot.roc(model, rows, "label", positive="b").lines[-1].get_data()
    expected = metrics.roc_auc_score(rows["label"] == "b", model.predict_proba(rows)[:, 1])
    assert np.trapezoid(y, x) == pytest.approx(expected)


@pytest.mark.parametrize("positive", ["ill", "well"])
def test_the_marked_cost_is_that_of_the_models_decisions(positive):
    rows = table(["ill", "well"])
    model = NaiveBayes(costs={("ill", "well"): 4}).fit(rows, "label")
    mark = plot.cost(model, rows, "label", positive=positive).lines[1].get_xydata()[0]
    paid = metrics.confusion_matrix(rows["label"], model.predict(rows)) * [[0, 4], [1, 0]]
    assert mark == pytest.approx([0.2 if positive == "ill" else 0.8, paid.sum() / len(rows)])


def test_cost_and_reliability_are_for_the_mix_of_the_prior():
    rows = table(["ill", "well"])
    model = NaiveBayes(costs={("ill", "well"): 4}, priors={"ill": 0.1}).fit(rows, "label")
    rates = metrics.confusion_matrix(rows["label"], model.predict(rows), normalize="true")
    ax = plot.cost(model, rows, "label")
    assert ax.lines[1].get_xydata()[0, 1] == pytest.approx(0.4 * rates[0, 1] + 0.9 * rates[1, 0])
    assert "reweighted" in ax.get_title("right")
    assert "reweighted" in plot.reliability(model, rows, "label").get_title("right")


@pytest.mark.parametrize("model", [NaiveBayes(), lidstone.BernoulliNB(), lidstone.CategoricalNB()])
def test_rows_of_whole_numbers_are_drawn_on_their_own_regions(model):
    X = np.array([[0, 0], [0, 1], [1, 0], [1, 1]] * 50)
    ax = plot.decision_regions(model.fit(X, X[:, 0]), X, X[:, 0])
    image, dots = ax.images[0].get_array(), ax.collections[0]
    assert ax.images[0].get_extent() == pytest.approx([-0.5, 1.5, -0.5, 1.5])
    j, i = ((dots.get_offsets() + 0.5) / 2 * len(image)).astype(int).T
    assert np.allclose(image[i, j, :3], dots.get_facecolors()[:, :3])


@pytest.mark.parametrize("positive", ["ill", "well"])
def test_the_decision_curve_is_net_benefit(positive):
    rows = table(["ill", "well", "well"])
    model, case = NaiveBayes().fit(rows, "label"), (rows["label"] == positive).to_numpy()
    risk = model.predict_proba(rows)[:, int(positive == "well")]
    own, everyone, none = plot.decision_curve(model, rows, "label", positive=positive).lines
    for line, scores in ((own, risk), (everyone, np.ones(len(rows)))):
        for t, benefit in line.get_xydata():
            assert benefit == pytest.approx(
                np.mean((scores >= t) * np.where(case, 1, -t / (1 - t)))
            )
    assert not np.any(none.get_ydata())
    with pytest.raises(lidstone.LidstoneError, match="both classes"):
        plot.decision_curve(model, rows.filter(label="ill"), "label")
    with pytest.raises(lidstone.LidstoneError, match="for two classes"):
        plot.decision_curve(NaiveBayes().fit(table(ODD), "label"), table(ODD), "label")


def test_reliability_pools_small_bins():
    model = NaiveBayes(textbook=True).fit(["a", "b", "b"], ["x", "y", "z"])
    texts = ["a"] * 2 + ["a a"] * 18 + ["a a a a"] * 20
    points = plot.reliability(model, texts, ["x", "x", "x", "y"] * 10).collections[-1].get_offsets()
    assert points.ravel().tolist() == pytest.approx([0.1 / 2 + 0.9 * 2 / 3, 0.75, 16 / 18, 0.75])


def test_smoothing_agrees_with_refits_and_leaves_the_model_alone():
    (X, y), alphas = counts(), [0.01, 30]
    model = lidstone.MultinomialNB(class_prior=[0.5, 0.5]).fit(X, y)
    before = model.predict_proba(X)
    twins = [lidstone.MultinomialNB(alpha=alpha, fit_prior=False) for alpha in alphas]
    plain = plot.smoothing(model, X, y, alphas=alphas).lines[0].get_ydata()
    assert plain == pytest.approx([twin.fit(X, y).score(X, y) for twin in twins])
    left = plot.smoothing(model, X, y, alphas=alphas, leave_one_out=True).lines[0].get_ydata()
    assert left == pytest.approx([cross_val_score(t, X, y, cv=LeaveOneOut()).mean() for t in twins])
    assert (model.predict_proba(X) == before).all()


def test_regions_are_coloured_as_the_model_predicts():
    X, y = make_blobs(200, centers=3, random_state=0)
    model = lidstone.GaussianNB().fit(X, y)
    assert_coloured(plot.decision_regions(model, X, y), model.theta_, [0, 1, 2])


def test_categories_and_dates_are_spelled_on_axes():
    rows = table(["a", "b"])
    model = NaiveBayes(kinds={"kind": "categorical"}).fit(rows, "label")
    ax = plot.decision_regions(model, rows, "label", ["day", "kind"])
    assert {ODD[0], ODD[1]} < set(names(drawn(ax)))
    assert all(name.startswith("20") for name in names(ax.get_xticklabels()))
    bars = plot.distributions(model, rows, "label", "kind").containers
    assert [sum(some.datavalues) for some in bars] == pytest.approx([1, 1])


def test_bars_of_evidence_sum_to_the_log_odds_under_the_pipelines_words():
    texts, labels = ["win cash now", "win a prize", "lunch at noon"], ["spam", "spam", "ham"]
    model = make_pipeline(CountVectorizer(), lidstone.MultinomialNB()).fit(texts, labels)
    ax = plot.evidence(model, ["lunch", "win cash at noon now"], -1, top=2)
    ham, spam = model.predict_log_proba(["win cash at noon now"])[0]
    assert sum(ax.containers[0].datavalues) == pytest.approx(spam - ham)
    assert names(ax.get_yticklabels())[::3] == ["(baseline)", "(other)"]
    assert {name.split("=")[0] for name in names(ax.get_yticklabels())[1:3]} < {"win", "at", "noon"}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m, X: plot.distributions(m, X, "label", "kinds"), "nearest: 'kind'"),
        (lambda m, X: plot.distributions(m, X, "label", 7), "no column 7"),
        (lambda m, X: plot.decision_regions(m, X, "label", ["day"]), "two columns"),
        (lambda m, X: plot.cost(m, X, "label"), "two classes"),
        (lambda m, X: plot.roc(m, X, "label", positive="z"), "not a class"),
        (lambda m, X: plot.roc(m, X[:1], "label"), "rows of others"),
        (lambda m, X: plot.smoothing(m, X, "label"), "textbook"),
        (lambda m, X: plot.evidence(m, X, 999), "no row 999"),
        (lambda m, X: plot.confusion(m, X, ["z"] * len(X)), "label that the model knows"),
        (lambda m, X: plot.confusion(m, X, ["a"]), "y has 1 labels"),
        (lambda m, X: plot.confusion("spam.lid", X, "label"), "Lidstone's models"),
    ],
)
def test_mistakes_get_a_clear_message(call, message):
    rows = table(["a", "b", "c"])
    with pytest.raises(LidstoneError, match=message):
        call(NaiveBayes().fit(rows, "label"), rows)


def test_a_missing_extra_gives_the_install_command():
    code = "import sys; sys.modules['matplotlib'] = None; import lidstone.plot"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "pip install '.[plot]'" in done.stderr.splitlines()[-1]


def test_the_textbook_example(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(Path(__file__).parents[1] / "examples/textbook.py"), run_name="__main__")
    lunch, unsmoothed, blobs, *sweep, last = capsys.readouterr().out.splitlines()
    assert lunch.endswith("spam -4.162349, ham -3.113515, P(ham) 0.740551")
    assert "spam -inf" in unsmoothed and unsmoothed.endswith("P(ham) 1.000000")
    assert blobs.endswith("0.997")
    assert [line.split(": ")[1] for line in sweep] == ["accuracy 0.7778, macro F1 0.7774"] * 5
    assert last.endswith("alpha 5: accuracy 0.7852, macro F1 0.7847")
    regions, smoothing = (pyplot.figure(number).axes[0] for number in pyplot.get_fignums()[-2:])
    centres = make_blobs(centers=3, random_state=42, return_centers=True)[2]
    assert_coloured(regions, centres, [0, 1, 2])
    assert smoothing.lines[0].get_ydata() == pytest.approx([0.7778] * 5 + [0.7852], abs=1e-4)
    assert {path.name for path in tmp_path.iterdir()} == {"decision-regions.png", "smoothing.png"}
