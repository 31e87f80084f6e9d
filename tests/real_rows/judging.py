"""How a model does on a frame with a column `label`."""

import math

import numpy as np

from lidstone import NaiveBayes


def fit(frame, **options):
    return NaiveBayes().fit(frame, "label", **options)


def grown(frame, size, model=None):
    model = model or NaiveBayes()
    for batch in frame.iter_slices(size):
        model.partial_fit(batch, "label")
    return model


def accuracy(model, frame):
    return 100 * np.mean(model.predict(frame.drop("label")) == frame["label"].to_numpy())


def log_loss(model, frame):
    proba = model.predict_proba(frame.drop("label"))
    truth = model.classes_ == frame["label"].to_numpy()[:, None]
    return -np.log(proba[truth]).mean()


def estimate(model):
    return 100 * model.estimate_["accuracy"]


def margin(model, frame):
    """Of an accuracy on these rows, in points: they are a sample too."""
    share = accuracy(model, frame) / 100
    return 196 * math.sqrt(share * (1 - share) / frame.height)


def is_honest(model, frame):
    """Whether the estimate covers the truth, or is absent with a reason and a remedy."""
    if model.estimate_ is None:
        return "no estimate, as" in model.estimate_note_ and "To get one" in model.estimate_note_
    low, high = (100 * end for end in model.estimate_["intervals"]["accuracy"])
    return low - margin(model, frame) <= accuracy(model, frame) <= high + margin(model, frame)
