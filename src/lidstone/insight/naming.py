"""The names under which words, cells and crosses are shown to people."""

from collections.abc import Sequence

import polars as pl

from lidstone.insight.layout import brief
from lidstone.model.plan import Plan


def word_columns(plan: Plan) -> list[str]:
    """The columns whose items are words, or features that stand for words."""
    return [column.name for column in (plan.columns if plan.is_matrix else plan.texts)]


def item_name(words: Sequence[str], column: str, value: str) -> str:
    """As in "sex=female", "age in (20, 30]", "sex=male & age > 50" and "subject: prize".

    `words` are the `word_columns`. If there is only one, its words stand alone.
    """
    if column in words:
        return brief(value) if len(words) == 1 else f"{brief(column)}: {brief(value)}"
    if " × " in column and column.count(" × ") == value.count(" × "):
        parts = zip(column.split(" × "), value.split(" × "), strict=True)
        return " & ".join(item_name((), *part) for part in parts)
    ranged = value.startswith("(") and value.endswith("]")
    joint = " in " if ranged else " " if value.startswith(("≤ ", "> ")) else "="
    return brief(column) + joint + brief(value)


def item_names(words: Sequence[str]) -> pl.Expr:
    """For a table of many lines, in full and for programs too: "column=value", or a lone word."""
    alone = pl.col("column").is_in(words if len(words) == 1 else [])
    return pl.when(alone).then("value").otherwise(pl.format("{}={}", "column", "value"))
