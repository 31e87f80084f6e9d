"""The JSON that the HTTP server takes and gives, from which its OpenAPI document is made."""

from typing import Annotated, Any

from msgspec import Meta, Struct

from lidstone.errors import LidstoneError
from lidstone.server.journal import Feedback

Row = str | dict[str, Any] | list[Any]
Name = (
    Annotated[str, Meta(pattern=r"\S")]
    | bool
    | Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)]
    | float
)
Label = Name | list[Name]


class Rows(Struct, forbid_unknown_fields=True):
    """Each row is a text, an object of cells, or a list for a model that learned an array."""

    rows: Annotated[list[Row], Meta(min_length=1, max_length=100_000)]

    def __post_init__(self) -> None:
        if len(set(map(type, self.rows))) > 1:
            raise LidstoneError("Make all rows texts, or all objects")


class Predict(Rows):
    probabilities: bool = False


class Explain(Rows):
    top: Annotated[int, Meta(ge=0, le=10_000)] = 10


class Teach(Rows):
    """With an id for each row, a retry counts once and a new label replaces the earlier one."""

    labels: list[Label]
    ids: list[str | int] | None = None

    def feedback(self) -> list[Feedback]:
        for name, given in {"labels": self.labels, "ids": self.ids}.items():
            if given is not None and len(given) != len(self.rows):
                raise LidstoneError(f"There are {len(self.rows):,} rows but {len(given):,} {name}.")
        if self.ids and len(set(map(str, self.ids))) < len(self.ids):
            raise LidstoneError("Two rows have the same id. Give each its own.")
        ids: list[Any] = self.ids or [None] * len(self.rows)
        return list(map(Feedback, self.rows, self.labels, ids, strict=True))


class Evidence(Struct):
    """Log-odds for `label` rather than `against`."""

    label: Any
    against: Any
    column: str
    value: str | None
    evidence: float


class Result(Struct, omit_defaults=True):
    prediction: Label
    probability: float | list[float]
    probabilities: dict[str, float] | None = None
    evidence: list[Evidence] | None = None


class Results(Struct):
    results: list[Result]


class Changed(Struct):
    """Counts of rows. The change would now survive a crash."""

    learned: int
    moved: int
    forgotten: int
    repeated: int


class Refusal(Struct):
    error: str
