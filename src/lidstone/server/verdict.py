"""A mail's verdict, in the headers that SpamAssassin's users already sort by."""

import re
from typing import Any, NamedTuple

from lidstone import __version__
from lidstone.columns.frames import as_rows
from lidstone.errors import LidstoneError
from lidstone.files.documents import MAIL_COLUMNS
from lidstone.files.mail import message_cells, unmarked
from lidstone.model import decisions
from lidstone.model.model import Model

THRESHOLD = 5.0
FEWEST = 10  # messages of each class. A filter that knows only spam would call everything spam


class Verdict(NamedTuple):
    spam: bool = False
    probability: float = 0.0  # of spam

    @property
    def score(self) -> float:
        """Ten times the probability, kept on the verdict's side, which costs may have moved."""
        score = round(10 * self.probability, 1)
        return max(score, THRESHOLD) if self.spam else min(score, THRESHOLD - 0.1)

    @property
    def symbol(self) -> str:
        return "LIDSTONE_SPAM" if self.spam else "LIDSTONE_HAM"

    def headers(self) -> list[str]:
        status = f"score={self.score:.1f} required={THRESHOLD} tests={self.symbol}"
        return [
            f"X-Spam-Checker-Version: Lidstone {__version__}",
            *["X-Spam-Flag: YES"] * self.spam,
            f"X-Spam-Level: {'*' * int(self.score)}",
            f"X-Spam-Status: {'Yes' if self.spam else 'No'}, {status}",
        ]


def mail_labels(model: Model | None) -> dict[str, Any]:
    """The model's own names for ham and spam."""
    labels = model.labels.tolist() if model else []
    spam = [label for label in labels if str(label).lower() == "spam"]
    others = [label for label in labels if label not in spam]
    fits = max(len(spam), len(others)) <= 1 and (
        spam or all(str(label).lower() == "ham" for label in others)
    )
    if not fits or (model and model.plan.several):
        raise LidstoneError(
            "A mail filter needs a class named spam and one other. Rename them with "
            "'lidstone edit --relabel'."
        )
    return {"spam": [*spam, "spam"][0], "ham": [*others, "ham"][0]}


def row_of(model: Model | None, raw: bytes) -> Any:
    """A message as the model takes it. One that learned plain texts gets the subject and body."""
    cells = dict(zip(MAIL_COLUMNS, message_cells(raw), strict=True))
    if model and len(model.plan.columns) == 1:
        return f"{cells['subject']}\n{cells['body']}"
    return cells


def judge(model: Model, raw: bytes) -> Verdict:
    label = mail_labels(model)["spam"]
    if len(model.classes) < 2 or model.statistics.class_weight.min() < FEWEST * model.faded:
        return Verdict()
    rows, spam = as_rows([row_of(model, raw)]), model.classes.tolist().index(label)
    proba = model.apply(rows, decisions.probabilities)
    return Verdict(bool(model.decide(rows, proba)[0] == spam), float(proba[0, spam]))


def marked(raw: bytes, verdict: Verdict) -> tuple[bytes, bytes]:
    """The headers with this verdict in place of any other, and the rest, byte for byte."""
    head, rest = unmarked(raw)
    newline = b"\r\n" if raw[: raw.find(b"\n") + 1].endswith(b"\r\n") else b"\n"
    ours = b"".join(line.encode() + newline for line in verdict.headers())
    # A mailbox's From line stays first, and an indented line must not continue one of ours.
    start = re.match(rb"(?:From .*\n)?(?:[ \t].*\n?)*", head)
    assert start
    unended = bool(start[0]) and not start[0].endswith(b"\n")
    return start[0] + newline * unended + ours + head[start.end() :], rest
