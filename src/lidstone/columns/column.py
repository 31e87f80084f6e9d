"""One column of a model's plan."""

from dataclasses import dataclass

KINDS = (
    "text",
    "histogram",
    "gaussian",
    "categorical",
    "bernoulli",
    "poisson",
    "multinomial",
    "ignore",
)


@dataclass(frozen=True)
class Column:
    name: str
    kind: str
    position: int = 0  # in an array, which has no names
    spelling: str = "1.5"  # how numbers or dates are written in its cells
    missing: tuple[str, ...] = ()  # what the user declared to mean "no value"
    dtype: str = "Float64"  # the Polars type that sampled values take
    reason: str = ""  # why an ignored column is ignored
    stage: int = 0  # above 0 if its first values came in an update, after the plan was made
    width: int = 0  # if not 0, the column is a whole sparse matrix with this many features
