"""What the accuracy suite must show, and whether it does."""

from functools import cache, partial
from itertools import product

import numpy as np
from sklearn.linear_model import LogisticRegression

from benchmarks import data, encoding, few_labels, markdown, measure, several_labels
from benchmarks.few_labels import ALL_ROWS, BOTH, CHOSEN_ROWS, ENCODED, FEW_ROWS, UNLABELLED
from benchmarks.quality import DEFAULT, REFINED, is_peer
from benchmarks.run import Figures, Run
from benchmarks.scores import LABEL_METRICS, MEAN, METRICS, Scores, merit, shown
from benchmarks.several_labels import FASTTEXT, SVM
from lidstone import NaiveBayes

Row = dict[str, str]

# The field, set, model and metric; the worst acceptable figure; and the aim.
TARGETS = (
    ("Text", MEAN, DEFAULT, "accuracy", 0.894, 0.900),
    ("Text", MEAN, REFINED, "accuracy", 0.904, 0.910),
    ("Text", "imdb", REFINED, "accuracy", 0.913, 0.919),
    ("Text", MEAN, DEFAULT, "ece", 0.021, None),
    ("More text", "tatoeba", DEFAULT, "accuracy", 0.915, 0.930),
    ("Tables", MEAN, DEFAULT, "accuracy", 0.899, 0.907),
    ("Tables", MEAN, DEFAULT, "log_loss", 0.231, 0.210),
    ("More tables", "crabs", DEFAULT, "accuracy", 0.920, 0.950),
    ("More tables", "meats", DEFAULT, "log_loss", 0.110, 0.080),
    (ALL_ROWS, MEAN, DEFAULT, "accuracy", 0.888, 0.895),
    (ALL_ROWS, MEAN, ENCODED, "accuracy", 0.902, 0.910),
    (ALL_ROWS, MEAN, ENCODED, "log_loss", 0.260, 0.240),
    (FEW_ROWS, MEAN, ENCODED, "accuracy", 0.818, 0.840),
    (FEW_ROWS, MEAN, UNLABELLED, "accuracy", 0.740, 0.770),
)
LEAST_GAIN = -0.01  # from unlabelled rows, on any set
LEAST_WINS = 3  # sets on which `suggest` beats random choice
LEAST_SPEED_UP = 5
# With several labels: the least lead over the SVM, the lead that is the aim, and the aim in speed.
LEAST_LEADS, AIMED_LEAD, AIMED_SPEED_UP = {"micro_f1": 0, "macro_f1": -0.01}, 0.02, 10


def table(run: Run, scores: dict[str, Scores], several: Scores, times: Scores) -> str:
    rows = [_score(scores, *target) for target in TARGETS]
    gains = _gains(scores[FEW_ROWS], UNLABELLED, DEFAULT)
    figure = f"{FEW_ROWS}: least gain from unlabelled rows, points"
    rows.append(_at_least(figure, UNLABELLED, min(gains, default=None), LEAST_GAIN, "{:+.1%}"))
    gains = _gains(scores[CHOSEN_ROWS], few_labels.SUGGESTED, few_labels.RANDOM)
    wins = sum(gain > 0 for gain in gains) if gains else None
    figure = f"{CHOSEN_ROWS}: sets on which it beats random choice"
    rows.append(_at_least(figure, few_labels.SUGGESTED, wins, LEAST_WINS, "{}"))
    return markdown.table(rows + _speeds(run) + _several_labels(several) + [_label_speed(times)])


def _several_labels(scores: Scores) -> list[Row]:
    """The targets follow the SVM's figures. The aim is also to be no lower than fastText."""
    rows = []
    for (name, models), (metric, lead) in product(scores.items(), LEAST_LEADS.items()):
        values = {m: figures[metric] for m, figures in models.items() if figures}
        least = aim = None
        if SVM in values:
            least, aim = values[SVM] + lead, max(values[SVM] + AIMED_LEAD, values.get(FASTTEXT, 0))
        figure = f"{several_labels.TITLE}, {name}: {LABEL_METRICS[metric]}"
        rows.append(_beside_peers(figure, values, DEFAULT, metric, least, aim))
    return rows


def _label_speed(times: Scores) -> Row:
    ours, theirs = (times[several_labels.TIMED_ON][model] for model in (DEFAULT, SVM))
    figure = f"{several_labels.TITLE}, {several_labels.TIMED_ON}: times as fast as the SVM"
    row = {"Figure": figure, "Model": DEFAULT, "Aim": f"{AIMED_SPEED_UP:.1f}×"}
    if ours and theirs:
        ratio = theirs["seconds"] / ours["seconds"]
        row["Ours"] = f"{ratio:.1f}× ({markdown.duration(ours['seconds'])})"
        row["Best peer"] = markdown.duration(theirs["seconds"])
    return row


def _score(
    scores: dict[str, Scores], field: str, name: str, model: str, metric: str, *bars: float | None
) -> Row:
    """A model without the encoder is compared with the peers that have none."""
    values = {m: figures[metric] for m, figures in scores[field][name].items() if metric in figures}
    if model not in (ENCODED, BOTH):
        values.pop(encoding.LOGISTIC.name, None)
    figure = f"{field}, {name.lower()}: {METRICS[metric]}"
    return _beside_peers(figure, values, model, metric, *bars)


def _beside_peers(
    figure: str, values: Figures, model: str, metric: str, *bars: float | None
) -> Row:
    ours, (least, aim) = values.get(model), bars
    peer = max(filter(is_peer, values), key=lambda m: merit(metric, values[m]), default=None)
    met = None if ours is None or least is None else merit(metric, ours) >= merit(metric, least)
    return {
        "Figure": figure,
        "Model": model,
        "Ours": shown(metric, ours),
        "Best peer": f"{shown(metric, values[peer])} ({peer})" if peer else "",
        "Target": shown(metric, least),
        "Met": markdown.VERDICTS[met],
        "Aim": shown(metric, aim),
    }


def _gains(scores: Scores, model: str, other: str) -> list[float]:
    """In accuracy, on each set. Empty unless all were measured."""
    if not (scores[MEAN][model] and scores[MEAN][other]):
        return []
    found = [models for name, models in scores.items() if name != MEAN]
    return [models[model]["accuracy"] - models[other]["accuracy"] for models in found]


def _at_least(figure: str, model: str, ours: float | None, least: float, form: str) -> Row:
    return {
        "Figure": figure,
        "Model": model,
        "Ours": "" if ours is None else form.format(ours).removesuffix("%"),
        "Target": form.format(least).removesuffix("%"),
        "Met": markdown.VERDICTS[None if ours is None else ours >= least],
    }


def _speeds(run: Run) -> list[Row]:
    """Fitting to banking77's vectors, which are computed beforehand. Lidstone's tuning counts."""

    @cache
    def given() -> tuple[np.ndarray, np.ndarray]:
        split = data.texts(run, "banking77")
        return encoding.vectors(split.X), split.y

    def timed(model: NaiveBayes | LogisticRegression) -> Figures:
        fit = partial(model.fit, *given())
        fit()
        return measure.call(fit)

    job, rows = "speed, banking77's vectors", []
    ours = run.figures(f"{job}: {DEFAULT}", False, partial(timed, NaiveBayes()))
    for alpha in (1, 0.1):
        peer = f"logistic regression, `alpha={alpha}`"
        model = LogisticRegression(alpha=alpha, max_iter=1000)
        theirs = run.figures(f"{job}: {peer}", True, partial(timed, model))
        ratio = theirs["seconds"] / ours["seconds"] if ours and theirs else None
        figure = f"Fitting banking77's vectors: times as fast as {peer}"
        row = _at_least(figure, DEFAULT, ratio, LEAST_SPEED_UP, "{:.1f}×")
        if ratio:
            row["Ours"] += f" ({markdown.duration(ours['seconds'])})"
            row["Best peer"] = markdown.duration(theirs["seconds"])
        rows.append(row)
    return rows
