"""Numbers and labels as the report writes them."""

from typing import Any

from markupsafe import Markup

from lidstone.evaluation.metrics import Floats, effective_rows, wilson
from lidstone.insight import naming
from lidstone.insight.layout import brief
from lidstone.model.model import Model
from lidstone.plot.lettering import rounded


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


def interval(share: float, by_class: Floats, summary: dict[str, Any]) -> tuple[float, float]:
    """The 95% interval of a share of rows, whose true classes weigh this much."""
    return wilson(share, 0, effective_rows(summary, by_class))
