"""How often targets hold on new rows and what they cost, and how well strangers are known."""

from functools import partial

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from benchmarks import data, markdown, tabular
from benchmarks.data import Split
from benchmarks.run import Figures, Run
from lidstone import NaiveBayes

ENCODER = "Xenova/all-MiniLM-L6-v2"
WANTED, SAMPLES, SIZES, NEW_ROWS = 0.95, 30, (300, 1000, 3000), 6000
TARGETS = {
    "min_precision": ("banking77", "ag-news", "adult"),
    "min_sensitivity": ("adult", "spambase", "bank-marketing"),
}
HELD_OUT_CLASSES = ("banking77", "20newsgroups", "letter", "soybean", "crabs", "splice")


def report(run: Run) -> str:
    targets = [
        _target_row(run, setting, name, size)
        for setting, names in TARGETS.items()
        for name in names
        for size in SIZES
    ]
    jobs = {
        "clinc150, its `oos` rows": ("clinc150", None),
        "The same, with the encoder": ("clinc150", ENCODER),
    } | {f"{name}, a quarter of the classes": (name, None) for name in HELD_OUT_CLASSES}
    strangers = []
    for title, job in jobs.items():
        found = run.figures(f"strangers: {title}", False, partial(_strangers, run, *job))
        strangers.append({"Strangers": title} | {k: f"{v:.3f}" for k, v in found.items()})
    return f"{markdown.table(targets)}\n\n{markdown.table(strangers)}"


def _split(run: Run, name: str) -> Split:
    if (data.folder(name) / "train.parquet").exists():
        return data.texts(run, name).mapped(pd.Series)
    return tabular.splits(run, name)[0]


def _target_row(run: Run, setting: str, name: str, size: int) -> dict[str, str]:
    found = run.figures(
        f"{setting}: {name}, {size}", False, partial(_tried, run, setting, name, size)
    )
    row = {"Target": f"`{setting}`", "Set": name, "Rows": f"{size:,}"}
    counts = {key: f"{found[key]:.0f}" for key in ("Met", "Declined", "Missed") if found}
    return row | counts | ({"Share of the best": f"{found['share']:.0%}"} if found else {})


def _tried(run: Run, setting: str, name: str, size: int) -> Figures:
    split, counts, shares = _split(run, name), dict.fromkeys(("Met", "Declined", "Missed"), 0), []
    X, y = pd.concat([split.X, split.new]), np.append(split.y, split.labels)
    for seed in range(run.size(SAMPLES, 2)):
        order, size = np.random.default_rng(seed).permutation(len(y)), run.size(size, 300)
        train, test = order[:size], order[size : size + NEW_ROWS]
        model = NaiveBayes(**{setting: WANTED}).fit(X.iloc[train], y[train])
        judge = _precision if setting == "min_precision" else _sensitivity
        reached, share = (
            judge(model, X.iloc[test], y[test]) if model.target_["promised"] else (None, 0)
        )
        counts["Declined" if reached is None else "Met" if reached >= WANTED else "Missed"] += 1
        shares.append(share)
    return counts | {"share": float(np.mean(shares))}


def _precision(model: NaiveBayes, X: pd.DataFrame, y: np.ndarray) -> tuple[float, float]:
    """Also the rows answered, over those that the best threshold in hindsight would answer."""
    said, proba = model.predict(X), model.predict_proba(X)
    right = (model.classes_[proba.argmax(axis=1)] == y)[np.argsort(-proba.max(axis=1))]
    best = np.flatnonzero(right.cumsum() >= WANTED * np.arange(1, len(y) + 1)).max(initial=0) + 1
    answered = said != "unsure"
    return (said == y)[answered].mean(), answered.sum() / best


def _sensitivity(model: NaiveBayes, X: pd.DataFrame, y: np.ndarray) -> tuple[float, float]:
    """Also the specificity, over that of the best threshold in hindsight."""
    sought, risk = y == model.classes_[1], model.predict_proba(X)[:, 1]
    flagged, best = model.predict(X) == model.classes_[1], np.quantile(risk[sought], 1 - WANTED)
    return flagged[sought].mean(), (~flagged[~sought]).mean() / (risk[~sought] < best).mean()


def _strangers(run: Run, name: str, encoder: str | None) -> Figures:
    X, y, new, labels = _split(run, name)
    gone = np.unique(y)[::4]
    if name == "clinc150":  # other suites leave its out-of-scope rows out
        test, gone = pd.read_parquet(data.folder(name) / "test.parquet"), np.array(["oos"])
        new, labels = test["text"], test["label"].to_numpy()
    model = NaiveBayes(encoder=encoder).fit(X[~np.isin(y, gone)], y[~np.isin(y, gone)])
    usual, ranks = ~np.isin(labels, gone), model.typicality(new)
    return {
        "AUC of typicality": roc_auc_score(usual, ranks),
        "AUC of top probability": roc_auc_score(usual, model.predict_proba(new).max(axis=1)),
        "Usual rows under 0.05": float((ranks[usual] < 0.05).mean()),
    }
