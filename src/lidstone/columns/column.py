"""One column of a model's plan."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

# What the cells of a kind of column are read as.
Cells = Literal["numbers", "flags", "categories", "text", "vector", "nothing"]

# The runs of characters by which a code is read, and a short text beside its words.
CODE_RUNS, WORD_RUNS = (3, 4), (2, 5)


@dataclass(frozen=True)
class Column:
    name: str
    kind: str  # names the likelihood that models it, or is "ignore"
    position: int = 0  # in an array, which has no names
    spelling: str = "1.5"  # how numbers or dates are written in its cells
    missing: tuple[str, ...] = ()  # what the user declared to mean "no value"
    dtype: str = "Float64"  # the Polars type that sampled values take
    reason: str = ""  # why an ignored column is ignored
    stage: int = 0  # above 0 if its first values came in an update, after the plan was made
    width: int = 0  # if not 0, the column is a whole matrix with this many features
    named: bool = True  # False if the input had no names, and this one was made up
    informative_missing: bool = False  # whether an empty cell may be evidence
    characters: tuple[int, int] | None = None  # the runs of characters that this text has earned
    size: int = 0  # of its vectors
    # From a file of format 1, whose answers must not change: numbers are not interpolated, and
    # Turkish i's are kept apart.
    format_1: bool = False
    cells: Cells = "numbers"  # follows from the kind

    @property
    def is_matrix(self) -> bool:
        """Such a column is the model's only one."""
        return self.width > 0

    @property
    def is_code(self) -> bool:
        """Whether it looks like an identifier, and is read by its characters."""
        return self.characters == CODE_RUNS

    @property
    def density(self) -> int:
        """About how many times the features of words and phrases a byte of its text gives."""
        return 8 if self.characters else 1

    @property
    def is_whole(self) -> bool:
        """Whether its numbers came as integers, flags or days."""
        return "Int" in self.dtype or self.dtype in ("Boolean", "Date")


def width_of(columns: Sequence[Column]) -> int:
    """How many features these columns have in the input."""
    return columns[0].width or len(columns)
