"""Terms: the separate pieces of evidence, to each of which the head gives a weight."""

from typing import Literal, NamedTuple


class View(NamedTuple):
    """One way of reading a column's counts, and what is believed of its weight before tuning."""

    name: str
    default: float = 1.0  # the prior mean of its weight
    # The columns of a table share one weight for a view, and each deviates from it with this
    # prior precision. With 0 they share nothing.
    pooling: float = 3.0
    # When the weight may be negative. A negative weight could read the label off the gap that
    # leaving a row out makes in its class's counts, so most views never allow one.
    negative: Literal["never", "with two classes", "with enough rows", "always"] = "never"
    own_weight: bool = False  # true of the few views of a text or a vector, which share none


class Term(NamedTuple):
    """One view of one column, or of one cross of columns."""

    column: str
    view: View
