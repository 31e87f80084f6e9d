"""One column as something to put on an axis: numbers, or categories at 0, 1, 2, ..."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl
from matplotlib.axis import Axis
from matplotlib.ticker import FuncFormatter, MaxNLocator

from lidstone.columns import cells
from lidstone.columns.categories import canonical
from lidstone.columns.column import Column
from lidstone.columns.frames import find_column
from lidstone.columns.rows import Rows
from lidstone.errors import LidstoneError
from lidstone.insight.bands import plain_columns
from lidstone.kernels.arrays import Floats
from lidstone.model.model import Model
from lidstone.plot import style
from lidstone.plot.lettering import literal, short


class Variable(NamedTuple):
    column: Column
    values: Floats  # NaN where a cell is missing, or its category is too rare to show
    levels: list[str] | None  # None for numbers

    @classmethod
    def of(cls, model: Model, rows: Rows, name: str | int, most_levels: int = 16) -> Variable:
        column = _find(model, name)
        if column.cells != "categories":
            values = np.concatenate([rows[part].numbers([column]) for part in rows.pieces(1000)])
            variable = cls(column, np.where(np.isfinite(values), values, np.nan)[:, 0], None)
        else:
            codes, raw = rows.categories(column)
            texts = pl.Series([canonical(value, column.missing) for value in raw], dtype=pl.String)
            texts = texts.gather(codes)
            counts = texts.drop_nulls().alias("level").value_counts()
            levels = counts.sort("count", "level", descending=[True, False])["level"][:most_levels]
            if not (numbers := levels.cast(float, strict=False)).has_nulls():
                levels = levels[numbers.arg_sort()]
            places = texts.replace_strict(levels, range(len(levels)), default=None)
            variable = cls(column, places.cast(float).to_numpy(), levels.to_list())
        if np.isnan(variable.values).all():
            raise LidstoneError(f"Column {column.name!r} has no values in these rows.")
        return variable

    @property
    def whole(self) -> bool:
        return not (self.values % 1 > 0).any()

    def span(self) -> tuple[float, float]:
        """The range to show. A few far outliers are left out, or they would squash the rest."""
        if self.levels:
            return -0.5, len(self.levels) - 0.5
        least, low, high, most = np.nanquantile(self.values, [0, 0.01, 0.99, 1])
        reach = (high - low) / 2 or np.inf
        low, high = max(least, low - reach), min(most, high + reach)
        return (low, high) if low < high else (low - 0.5, high + 0.5)

    def cells(self, places: Floats) -> pl.Series:
        """The cells that these places on the axis stand for."""
        if self.levels:
            return pl.Series(self.levels).gather(np.rint(places).astype(int))
        return cells.restore(places, self.column.spelling)

    def label(self, side: Axis) -> None:
        literal(side.set_label_text(short(self.column.name, 48)))
        if self.levels:
            style.name_ticks(side, self.levels, 24)
        elif cells.is_date(self.column.spelling):
            side.set(major_locator=MaxNLocator(4), major_formatter=FuncFormatter(self._date))
        else:
            side.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=self.whole))

    def _date(self, days: float, _: Any) -> str:
        return str(self.cells(np.array([days]))[0])[:16]


def _find(model: Model, name: str | int) -> Column:
    columns = {column.name: column for column in model.plan.columns}
    if not isinstance(name, str) and not 0 <= name < len(columns):
        raise LidstoneError(f"There is no column {name}: the model has {len(columns)}, from 0.")
    found = find_column(name, list(columns)) if isinstance(name, str) else list(columns)[name]
    if columns[found] not in plain_columns(model):
        raise LidstoneError(f"The model does not read {found!r} as numbers or categories.")
    return columns[found]
