"""A points card: what it holds, how it scores rows and how it prints."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from lidstone.columns.column import Column
from lidstone.columns.frames import FrameRows
from lidstone.columns.rows import Rows
from lidstone.corpus.streams import rows_of
from lidstone.insight.bands import EMPTY, UNSEEN, Cells
from lidstone.insight.layout import Readable, Section, brief
from lidstone.insight.points import Points
from lidstone.kernels.arrays import Array, Floats

_LINES = 16  # of the printed table of risks, at most


@dataclass(frozen=True, repr=False, eq=False)
class Card(Readable):
    """A few columns in a few bands, whose points add up to a risk. Print it to read it.

    Attributes
    ----------
    bands : column, band, points
        Each column has a band "(empty)", and one of categories has "(any other)" too.
    risks : total, risk
        The probability of the class `positive` at each total, where its share of rows is `prior`.
    estimate, model_estimate : auc, interval, note
        The card's, by cross-validation, and the full model's, if it has a fair one.
    referral : target, total, promised, sensitivity, specificity
        With `min_sensitivity`, the total from which to refer, and how held-out rows fared.
    """

    positive: Any
    prior: float
    rows: int
    bands: pl.DataFrame
    risks: pl.DataFrame
    estimate: dict[str, Any]
    model_estimate: dict[str, Any] | None
    referral: dict[str, Any] | None
    _points: Points
    _columns: tuple[Column, ...]  # the model's

    def points(self, X: Any) -> Array:
        """Each row's total. A table with named columns needs only those of the card."""
        totals = map(self._totals, rows_of(X, self._columns)())
        return np.concatenate([np.zeros(0, np.int64), *totals])

    def risk(self, X: Any) -> Floats:
        """Each row's probability of the class `positive`, from its total."""
        return self.risks["risk"].to_numpy()[self.points(X)]

    def _totals(self, rows: Rows) -> Array:
        own = [bands.column for bands in self._points.columns]
        by_name = isinstance(rows, FrameRows) and rows.names and own[0].named
        rows = rows.aligned(own if by_name else self._columns)
        return self._points.totals([Cells.of(rows, column) for column in own])

    def sections(self) -> Iterator[Section]:
        yield self._bands()
        yield self._risks()
        both = {"This card": self.estimate, "The full model": self.model_estimate}
        rows = [
            [name, f"{one['auc']:.3f}", "{:.3f} to {:.3f}".format(*one["interval"]), one["note"]]
            for name, one in both.items()
            if one
        ]
        notes = [] if self.model_estimate else ["For the full model's AUC, give only new rows."]
        headers = ["", "AUC", "95% interval", "Method"]
        yield Section("How well it ranks new rows", notes, headers, rows, "<>><")

    def _bands(self) -> Section:
        rule = f"Add one line's points for each column. A cell without a value gets {EMPTY}."
        rule += f" A category not listed gets {UNSEEN}." * (UNSEEN in self.bands["band"])
        firsts = self.bands["column"].is_first_distinct()
        rows = [
            [brief(column) * first, str(points), band]
            for (column, band, points), first in zip(self.bands.iter_rows(), firsts, strict=True)
        ]
        title = f"Points card for class {brief(self.positive)}, from {self.rows:,} rows"
        return Section(title, [rule], ["Column", "Points", "Value"], rows, "<><")

    def _risks(self) -> Section:
        risks = self.risks["risk"].to_list()
        notes = [f"The risks hold where {self.prior * 100:.3g}% of rows are in this class."]
        # A line ends at the total to refer from, so that none has both outcomes.
        start, step = (self.referral or {}).get("total", 0), -(-len(risks) // _LINES)
        edges = sorted({0, *range(start % step, len(risks), step), len(risks)})
        rows = [
            [_span(str(low), str(stop - 1)), _span(_percent(risks[low]), _percent(risks[stop - 1]))]
            for low, stop in pairwise(edges)
        ]
        if self.referral:
            notes.append(_referral_text(self.referral))
        return Section("Risk by total", notes, ["Total", "Risk"], rows, ">>")


def _referral_text(referral: dict[str, Any]) -> str:
    wanted = f"{referral['target'] * 100:g}% sensitivity"
    if not referral["promised"]:
        return (
            f"{wanted} cannot be promised from these rows, so refer every row. "
            "Add labelled rows, or lower the target."
        )
    return (
        f"For {wanted}, refer from a total of {referral['total']}. On held-out rows the "
        f"sensitivity was {referral['sensitivity']:.0%} and the specificity "
        f"{referral['specificity']:.0%}."
    )


def _span(low: str, high: str) -> str:
    return low if low == high else f"{low} to {high}"


def _percent(risk: float) -> str:
    if not 0.001 <= risk <= 0.99:
        return "< 0.1%" if risk < 0.001 else "> 99%"
    return f"{risk:.1%}" if risk < 0.0995 else f"{risk:.0%}"
