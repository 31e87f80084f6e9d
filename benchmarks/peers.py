"""What Lidstone is compared with, each set up as its own users would for speed and accuracy."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from sklearn import naive_bayes
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import Pipeline, make_pipeline, make_union
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC


class Peer(NamedTuple):
    name: str
    make: Callable[[], Any]


def same_as(drop_in: type) -> Peer:
    return Peer(f"`{drop_in.__name__}`", getattr(naive_bayes, drop_in.__name__))


def word_counts(analyzer: str = "word") -> Peer:
    return Peer(
        "`CountVectorizer` + `MultinomialNB`",
        lambda: make_pipeline(CountVectorizer(analyzer=analyzer), naive_bayes.MultinomialNB()),
    )


def _tfidf(analyzer: str) -> TfidfVectorizer:
    return TfidfVectorizer(analyzer=analyzer, ngram_range=(1, 2), sublinear_tf=True, min_df=2)


def linear_svc(analyzer: str = "word") -> Peer:
    return Peer("TF-IDF + `LinearSVC`", lambda: make_pipeline(_tfidf(analyzer), LinearSVC()))


def character_svc(analyzer: str = "word") -> Peer:
    def make() -> Pipeline:
        characters = _tfidf("char_wb").set_params(ngram_range=(2, 5))
        return make_pipeline(make_union(_tfidf(analyzer), characters), LinearSVC())

    return Peer("TF-IDF with characters + `LinearSVC`", make)


def text_logistic(analyzer: str = "word") -> Peer:
    return Peer(
        "TF-IDF + logistic regression",
        lambda: make_pipeline(_tfidf(analyzer), LogisticRegression(alpha=0.01, max_iter=1000)),
    )


def _for_each_label(svc: Peer) -> Peer:
    def make() -> Pipeline:
        features, model = svc.make()
        return make_pipeline(
            features, OneVsRestClassifier(model.set_params(class_weight="balanced"))
        )

    return Peer(svc.name.replace("+ ", "+ one-vs-rest "), make)


BALANCED_SVC, BALANCED_CHARACTER_SVC = map(_for_each_label, (linear_svc(), character_svc()))


def _encoded(*on_numbers: Any) -> ColumnTransformer:
    """Imputed numbers and one-hot categories, from a pandas frame."""
    numbers = make_pipeline(SimpleImputer(), *on_numbers)
    one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    selected = make_column_selector(dtype_include="number")
    return ColumnTransformer([("numbers", numbers, selected)], remainder=one_hot)


ONE_HOT_GAUSSIAN = Peer(
    "One-hot + `GaussianNB`", lambda: make_pipeline(_encoded(), naive_bayes.GaussianNB())
)
LOGISTIC = Peer(
    "Logistic regression",
    lambda: make_pipeline(_encoded(StandardScaler()), LogisticRegression(max_iter=1000)),
)
BOOSTING = Peer("Gradient boosting", lambda: HistGradientBoostingClassifier(random_state=0))


def update(pipeline: Pipeline, texts: list[str], labels: np.ndarray) -> None:
    """A text pipeline's nearest thing to `partial_fit`. It is spared learning new words."""
    pipeline[-1].partial_fit(pipeline[0].transform(texts), labels)


def explain(pipeline: Pipeline, texts: list[str]) -> pl.DataFrame:
    """Each word's evidence for the predicted class against the runner-up, from `word_counts`."""
    counts, model = pipeline[0].transform(texts), pipeline[-1]
    second, best = model.predict_joint_log_proba(counts).argsort(axis=1)[:, -2:].T
    cells, weights = counts.tocoo(), model.feature_log_prob_
    odds = weights[best[cells.row], cells.col] - weights[second[cells.row], cells.col]
    words = pl.Series(pipeline[0].get_feature_names_out()).gather(cells.col)
    return pl.DataFrame({"row": cells.row, "value": words, "evidence": cells.data * odds})
