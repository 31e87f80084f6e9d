"""What a model has learned: its classes, its columns, what tells the classes apart, its pairs."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import polars as pl

from lidstone.errors import require_count
from lidstone.families.profiles import Profile
from lidstone.insight import telling
from lidstone.insight.layout import Readable, Section, brief
from lidstone.insight.naming import item_name
from lidstone.insight.weights import column_weights
from lidstone.model.model import Model
from lidstone.model.scorer import require_rows
from lidstone.model.statistics import INTERACTIONS

_MOST_COLUMNS = 200  # searched for telling values, the most informative first
_SHOWN_CLASSES, _SHOWN_COLUMNS, _SHOWN_PAIRS = 100, 30, 10  # in print; the frames have all


@dataclass(frozen=True, repr=False, eq=False)
class Inspection(Readable):
    """A summary of a model, as frames. Print it to read it.

    Attributes
    ----------
    classes : label, rows, prior
    columns : column, kind, weight, information, note
        `weight` is the size of the column's evidence, and 1 before tuning. `information` is the
        share of the uncertainty about the class that the column alone removes; text has none.
    telling : label, column, value, log_ratio, support
        Best first within each class. `log_ratio` compares a value's rate in the class with its
        rate in the others. `support` is about how often the class had it.
    pairs : columns, weight
        Groups of columns, such as "age × hours", that say more together than apart.
    """

    rows: int
    textbook: bool
    estimate: dict[str, Any] | None
    estimate_note: str
    classes: pl.DataFrame
    columns: pl.DataFrame
    telling: pl.DataFrame
    pairs: pl.DataFrame

    def sections(self) -> Iterator[Section]:
        yield self._overview()
        yield self._classes()
        yield self._columns()
        if self.pairs.height:
            shown = self.pairs.head(_SHOWN_PAIRS).iter_rows()
            rows = [[brief(name, 80), f"{weight:.2f}"] for name, weight in shown]
            title = _title("Columns that say more together than apart", len(rows), self.pairs)
            yield Section(title, (), ["Columns", "Weight"], rows, "<>")

    def _overview(self) -> Section:
        title = f"{'Textbook' if self.textbook else 'Tuned'} Naive Bayes, from {self.rows:,} rows"
        notes = [self.estimate_note] if self.estimate_note and not self.textbook else []
        key, name = (
            ("micro_f1", "micro F1") if "micro_f1" in (self.estimate or ()) else ("accuracy",) * 2
        )
        if not self.estimate or not self.estimate["intervals"][key]:
            return Section(title, notes)
        low, high = self.estimate["intervals"][key]
        figure = f"{self.estimate[key]:.1%} ({low:.1%} to {high:.1%})"
        return Section(title, [f"Expected {name} on new rows: {figure}.", *notes])

    def _classes(self) -> Section:
        words = self.columns.filter(pl.col("kind").is_in(["text", "tokens", "multinomial"]))[
            "column"
        ].to_list()
        items: dict[Any, list[str]] = {}
        for label, column, value, *_ in self.telling.iter_rows():
            value = f'"{value}"' if column in words and not value[0].isalnum() else value
            items.setdefault(label, []).append(item_name(words, column, value))
        largest = self.classes.sort("rows", descending=True, maintain_order=True)
        rows = [
            [brief(label), f"{size:,.0f}", f"{prior:.1%}", ", ".join(items.get(label, ["-"]))]
            for label, size, prior in largest.head(_SHOWN_CLASSES).iter_rows()
        ]
        headers = ["Class", "Rows", "Prior", "Most telling"]
        return Section(_title("Classes", len(rows), largest), (), headers, rows, "<>><")

    def _columns(self) -> Section:
        ranked = self.columns.sort(
            pl.col("kind") != "text", -pl.col("information"), nulls_last=True, maintain_order=True
        )
        used = ranked.filter(pl.col("kind") != "ignore")
        rows = [
            [brief(name), kind, f"{weight:.2f}", "-" if share is None else f"{share:.1%}"]
            for name, kind, weight, share, _ in used.head(_SHOWN_COLUMNS).iter_rows()
        ]
        ignored = ranked.filter(kind="ignore").head(_SHOWN_PAIRS).select("column", "note")
        notes = [
            f"Ignored: {brief(name)}" + (f" ({note})." if note else ".")
            for name, note in ignored.iter_rows()
        ]
        headers = ["Column", "Kind", "Weight", "Information"]
        return Section(_title("Columns", len(rows), used), notes, headers, rows, "<<>>")


def inspect(model: Model, top: int = 10) -> Inspection:
    """The model's summary, with up to `top` telling words and values for each class."""
    require_count("top", top)
    require_rows(model.statistics)
    labels, weights = pl.Series("label", model.labels.tolist()), column_weights(model)
    ranked = telling.ranked_profiles(model)
    found, shares = [p for p, _ in ranked], {p.column.name: share for p, share in ranked}
    columns = [
        (c.name, c.kind, weights.get(c.name), shares.get(c.name), c.reason or None)
        for c in model.plan.columns
    ]
    schema = {"column": str, "kind": str, "weight": float, "information": float, "note": str}
    return Inspection(
        rows=model.statistics.rows,
        textbook=model.plan.textbook,
        estimate=model.expected,
        estimate_note=model.note,
        classes=pl.DataFrame(
            {"label": labels, "rows": model.label_weight.copy(), "prior": _priors(model)}
        ),
        columns=pl.DataFrame(columns, schema, orient="row"),
        telling=_telling(model, found[:_MOST_COLUMNS], labels, top),
        pairs=_pairs(model),
    )


def _priors(model: Model) -> Any:
    return (
        model.label_weight / model.statistics.class_weight[0]
        if model.plan.several
        else model.prior()
    )


def _telling(model: Model, found: list[Profile], labels: pl.Series, top: int) -> pl.DataFrame:
    several = model.plan.several
    items = [item for profile in found for item in telling.of_profile(profile, top, several)]
    items += [
        i for f in model.statistics.primary.values() for i in telling.of_family(f, top, several)
    ]
    # A column's further values give way to other columns, so that one does not fill the list.
    seen: Counter[tuple[int, str]] = Counter()
    ranked = []
    for item in sorted(items, key=lambda item: (-item.merit, item.value)):
        ranked.append(item._replace(merit=item.merit / (1 + seen[item[:2]] / 4)))
        seen[item[:2]] += 1
    frame = pl.DataFrame(ranked, telling.Telling.__annotations__, orient="row")
    frame = frame.sort("k", -pl.col("merit"), maintain_order=True)
    frame = frame.filter(pl.int_range(pl.len()).over("k") < top)
    return frame.drop("k", "merit").insert_column(0, labels.gather(frame["k"] - several))


def _pairs(model: Model) -> pl.DataFrame:
    family, weights = model.statistics.interactions, model.head.weights.get(INTERACTIONS, ())
    rows = [(family.name_of(j), float(weight)) for j, weight in enumerate(weights) if family]
    pairs = pl.DataFrame(rows, {"columns": str, "weight": float}, orient="row")
    return pairs.filter(pl.col("weight") > 0).sort("weight", descending=True, maintain_order=True)


def _title(title: str, shown: int, frame: pl.DataFrame) -> str:
    return title if shown == frame.height else f"{title} (the top {shown} of {frame.height:,})"
