"""Numbers and labels as the report writes them."""

from typing import Any

from markupsafe import Markup

from lidstone.insight import naming
from lidstone.insight.layout import brief
from lidstone.model.model import Model
from lidstone.plot.lettering import rounded
from lidstone.report.points import Figure


def percent(share: float | None) -> str:
    """Only all is 100%, and only none is 0%."""
    if share is None:
        return "–"
    if 1e-12 < share < 0.0005 or 0.9995 <= share < 1 - 1e-12:
        return "<0.1%" if share < 0.5 else ">99.9%"
    return f"{share:.1%}".replace("100.0", "100")


def rows(count: float) -> str:
    return "1 row" if round(count) == 1 else f"{count:,.0f} rows"


def quoted(label: Any) -> str:
    return f"“{brief(label, 60)}”"


def item_name(model: Model, column: str, value: str) -> str:
    return rounded(naming.item_name(naming.word_columns(model.plan), column, value))


def breakable(label: Any) -> Markup:
    """A label that may wrap after its underscores."""
    return Markup("<bdi>{}</bdi>").format(Markup("_<wbr>").join(brief(label, 100).split("_")))


def number(value: float | None, places: int | None) -> str:
    """Without `places`, a percentage."""
    if value is None or places is None:
        return percent(value)
    return f"{round(value, places) + 0.0:,.{places}f}".replace("-", "\N{MINUS SIGN}")


def ranged(figure: Figure) -> str:
    """A figure with its interval in brackets."""
    ends = " to ".join(number(end, figure.places) for end in figure.range or ())
    return number(figure.value, figure.places) + (f" ({ends})" if ends else "")
