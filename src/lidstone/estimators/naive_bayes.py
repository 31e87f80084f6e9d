"""`NaiveBayes`: its settings, and its place among scikit-learn's estimators."""

import os
from collections.abc import Collection, Mapping, Sequence
from typing import Any, Literal

import numpy as np

from lidstone.estimators.changing import Changing
from lidstone.estimators.classifier import Classifier
from lidstone.model.settings import Settings


class NaiveBayes(Changing, Classifier):
    """A calibrated Naive Bayes classifier for texts and tables, which can learn and forget.

    X is a list or series of texts; a pandas, Polars or Arrow table; an array; a sparse matrix;
    or a stream: a Polars LazyFrame, an Arrow batch reader, or files from `lidstone.read`.

    y has a label for each row. For several labels to a row, it is a list for each or a 0/1 matrix.

    Parameters
    ----------
    textbook : bool, default False
        The plain model: word counts, Gaussian numbers, additive smoothing, nothing tuned.
    alpha : float or "auto", default 1
        The textbook model's pseudocount. 0 is maximum likelihood; "auto" picks by leave-one-out.
    kinds : dict, optional
        Overrides the inferred kind of columns: "text", "tokens", "vector", "histogram", "gaussian",
        "categorical", "bernoulli", "poisson", "multinomial" or "ignore". {"x": "vector"} reads each
        row of an array as one vector.
    priors : dict or "uniform", optional
        The share of each label where the model is used. Labels left out share the rest.
    costs : dict, optional
        {(true, predicted): cost}. `predict` picks the least expected cost. Other mistakes cost 1.
    min_confidence : float, default 0
        `predict` says "unsure" where no class is at least this probable.
    min_precision : float, default 0
        `predict` says "unsure" for as few rows as leave this share of its answers right.
        `target_` says how many that is.
    min_sensitivity : float, default 0
        Of two classes: `predict` finds at least this share of the `positive` rows.
    positive : label, optional
        Of two classes, the one to detect. By default the later one.
    min_typicality : float, default 0
        `predict` says "unsure" where `typicality` is below this, as for rows like no class.
    refine : bool, default False
        For text: a discriminative pass on top of the counts. Such a model cannot forget or merge.
    ngram_range : (int, int) or False, optional
        The shortest and longest phrase, in words: (1, 2), or (1, 1) in the textbook model. False
        counts no words, for sequences such as DNA that `char_ngrams` reads.
    char_ngrams : (int, int) or False, optional
        Also count runs of this many characters. Unless this, `ngram_range` or `max_features` is
        given, short texts get (2, 5) if held-out rows gain by it.
    stop_words : "english" or list, optional
        Words to take out of texts before they are counted.
    label_separator : str, optional
        What stands between a row's labels in one string, such as ";" in "billing;urgent".
    encoder : str or path, optional
        A sentence encoder in ONNX form, which adds each text's meaning to its words: a name on the
        Hugging Face hub, such as "Xenova/all-MiniLM-L6-v2", or a folder. On a fitted model it may
        only name another copy of the same one.
    min_df : int, default 1
        Words and phrases in fewer rows than this carry no evidence.
    max_features : int, default 20 million
        Past this many distinct words and phrases in a column, the rarer half is dropped.
    missing : list, optional
        More values that mean "no value" in number and category columns, such as -999.
        "smoker=9" declares one for that column alone.
    informative_missing : bool, default True
        In the default model, an empty cell is evidence in columns where it was seen to go with the
        label. Turn this off if cells will be missing for other reasons than in training.
    n_jobs : int, optional
        Threads. All cores by default.
    random_state : int, default 0
        Seeds the tuning sample.

    Examples
    --------
    >>> model = NaiveBayes().fit(["win cash now", "see you at lunch"], ["spam", "ham"])
    >>> model.predict(["win a prize"]).tolist()
    ['spam']
    """

    def __init__(
        self,
        *,
        textbook: bool = False,
        alpha: float | str = 1.0,
        kinds: Mapping[Any, str] | None = None,
        priors: Any = None,
        costs: Mapping[tuple[Any, Any], float] | None = None,
        min_confidence: float = 0.0,
        min_precision: float = 0.0,
        min_sensitivity: float = 0.0,
        positive: Any = None,
        min_typicality: float = 0.0,
        refine: bool = False,
        ngram_range: tuple[int, int] | Literal[False] | None = None,
        char_ngrams: tuple[int, int] | Literal[False] | None = None,
        stop_words: str | Collection[str] | None = None,
        encoder: str | os.PathLike[str] | None = None,
        label_separator: str | None = None,
        min_df: int = 1,
        max_features: int = Settings.max_features,
        missing: Sequence[Any] = (),
        informative_missing: bool = True,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.textbook, self.alpha, self.kinds = textbook, alpha, kinds
        self.priors, self.costs, self.min_confidence = priors, costs, min_confidence
        self.min_precision, self.min_sensitivity = min_precision, min_sensitivity
        self.positive, self.min_typicality = positive, min_typicality
        self.refine, self.ngram_range, self.char_ngrams = refine, ngram_range, char_ngrams
        self.min_df, self.max_features, self.missing = min_df, max_features, missing
        self.informative_missing, self.encoder = informative_missing, encoder
        self.stop_words, self.label_separator = stop_words, label_separator
        self.n_jobs, self.random_state = n_jobs, random_state

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        """In a notebook, a model that has learned something shows what."""
        if not self.__sklearn_is_fitted__() or not len(self.classes_):
            return super()._repr_mimebundle_(**options)  # type: ignore[no-any-return]
        return {"text/plain": repr(self), "text/html": self.inspect()._repr_html_()}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        return tags
