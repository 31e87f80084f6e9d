"""The sentence encoder that Lidstone and its peer share."""

from collections.abc import Sequence

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer

from benchmarks.peers import Peer
from lidstone.kernels.strings import Strings
from lidstone.text.encoder import EncoderId

ENCODER = "Xenova/all-MiniLM-L6-v2"


def vectors(texts: Sequence[str]) -> np.ndarray:
    """The encoder remembers a whole set, so a set's jobs, run in a row, encode each text once."""
    encoder, strings = EncoderId.of(ENCODER).open(), Strings.of_list(list(texts))
    encoder.prepare(strings, None)
    return encoder.vectors(strings).astype(np.float32)


def _tuned_logistic() -> Pipeline:
    grid = {"alpha": [1, 0.1, 0.01, 0.001]}
    search = GridSearchCV(LogisticRegression(max_iter=1000), grid, scoring="neg_log_loss", cv=3)
    return make_pipeline(FunctionTransformer(vectors), search)


LOGISTIC = Peer("Encoder + logistic regression", _tuned_logistic)
