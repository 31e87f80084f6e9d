from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from lidstone.columns.cells import MISSING, SPELLINGS, detect, is_date, parse, restore
from lidstone.columns.dates import read_date
from lidstone.errors import CellError

NAN = np.nan
EVE = 20088  # 31 December 2024
AFTERNOON = (EVE * 24 + 14.5) / 24
PRICES = [f"{n}.25" for n in range(1000)]


def column(*cells):
    return pl.Series("x", cells)


def each(table):
    return [(cell, value) for value, cells in table.items() for cell in cells.split("|")]


NUMBERS = {
    1234.5: "1234.5| 1234.5 |1234,5|+1234.5|1.2345E+03|1,2345e3|1,234.5|1.234,5|1 234,5|1'234.5"
    "|1\u00a0234,5|1\u202f234,5|１２３４．５|$1,234.50|1.234,50 €|R$ 1.234,50|CHF 1’234.50",
    -12.25: "-12.25|−12,25|(12.25)|($12.25)|$ (12.25)|-$12.25|$-12.25|12.25-",
    1234567: "1,234,567|1.234.567|12,34,567|1 234 567",
    0.125: "0.125|0,125|.125|12.5%|12,5 %|125e-3",
    1234: "1.234e3|1,234e3|1234.",
    14.5: "14:30|14:30:00|2:30 PM|2:30p.m.",
    0.5: "00:30|12:30 am",
}
DATES = {
    EVE: "2024-12-31| 2024/12/31 |2024.12.31|31/12/2024|12/31/2024|31.12.2024|31. 12. 2024"
    "|31-12-24|12/31/24|31.12.24|31 Dec 2024|Dec 31, 2024|31-Dec-24|31DEC2024|2024-Dec-31"
    "|Tuesday, December 31st, 2024",
    AFTERNOON: "2024-12-31T14:30|2024-12-31 14:30:00.000|2024-12-31T14:30:00Z"
    "|2024-12-31T20:00:00+05:30|2024-12-31 14:30:00 UTC|31/12/2024 14:30|12/31/2024, 2:30:00 PM"
    "|Tue, 31 Dec 2024 15:30:00 +0100 (CET)|31 Dec 2024 09:30 EST|31 Dec 2024 11:00 -0330"
    "|Tue Dec 31 14:30:00 2024|Dec 31, 2024 at 2:30\u202fpm|2024/12/31 15:30 GMT+1",
    EVE - 30: "2024-12|12/2024|Dec 2024|December 2024",
    -1: "1969-12-31|31/12/69",
    0: "01/01/1970",
}


@pytest.mark.parametrize(("cell", "value"), each(NUMBERS) + each(DATES))
def test_an_unambiguous_cell_has_one_value_in_every_spelling(cell, value):
    dates = value in DATES
    assert is_date(detect(column(cell))) == dates
    for spelling in SPELLINGS:
        if is_date(spelling) == dates:
            assert parse(column(cell), spelling) == pytest.approx([value], abs=1e-9)


@pytest.mark.parametrize(
    ("cell", "spelling", "value"),
    [
        ("1,234", "1.5", 1234),
        ("1,234", "1,5", 1.234),
        ("1.234", "1.5", 1.234),
        ("€1.234", "1,5", 1234),
        ("01/02/1970", "d/m/y", 31),
        ("01/02/1970", "m/d/y", 1),
    ],
)
def test_an_ambiguous_cell_follows_the_saved_spelling(cell, spelling, value):
    assert_array_equal(parse(column(cell, None, "NA", cell), spelling), [value, NAN, NAN, value])


@pytest.mark.parametrize(
    ("witness", "cell", "spelling"),
    [
        ("12,5", "1,234", "1.5"),
        ("12,5", "1.234", "1.5"),
        ("12.5", "1.234", "1,5"),
        ("12.5", "1,234", "1,5"),
        ("12/31/2024", "01/02/2024", "d/m/y"),
        ("31/12/2024", "01/02/2024", "m/d/y"),
        ("31/12/2024", "01/02/2024", "y-m-d"),
    ],
)
def test_an_ambiguous_cell_is_refused_if_it_may_be_misread(witness, cell, spelling):
    with pytest.raises(CellError, match=f"Row 2, column 'x': '{cell}' can be read in two ways"):
        parse(column(witness, None, cell), spelling)


@pytest.mark.parametrize(
    ("cell", "spelling"),
    each({"1.5": "oops|12 kg|1,2,3|1.2.3|10²|(5|--5|1_000|3+|14:75|13:00 pm|inf|-Infinity|1e999"})
    + each({"y-m-d": "2024-02-30|31/31/2024|45657|31 Foo 2024|2024-12-31 25:00|1.2.10"})
    + [("2024-12-31", "1.5"), ("2024-12-31 14:30 XYZ", "y-m-d"), ("9" * 5000 + "x", "1,5")],
)
def test_an_unreadable_cell_is_named_with_the_remedies(cell, spelling):
    with pytest.raises(CellError, match=r"`missing`.*kinds={'x': 'categorical'}") as caught:
        parse(column(None, "?", cell, cell), spelling)
    assert (caught.value.row, caught.value.column) == (2, "x")
    assert cell[:10] in caught.value.problem
    assert len(caught.value.problem) < 250


@pytest.mark.parametrize("spelling", sorted(SPELLINGS))
def test_missing_cells(spelling):
    markers = column(None, " Unknown", *MISSING, *map(str.upper, MISSING))
    for cells in (markers, column(None), column(NAN), pl.Series([], dtype=pl.String)):
        assert_array_equal(parse(cells, spelling, ["unknown"]), np.full(len(cells), NAN))
        assert detect(cells, ["unknown"]) is None


@pytest.mark.parametrize("spelling", ["y-m-d", "d/m/y", "m/d/y"])
def test_a_dotted_date_has_the_day_first(spelling):
    assert_array_equal(parse(column("01.02.1970"), spelling), [31])


def test_a_bound_is_read_as_its_number():
    cells = column("<8", "> 17", "<=0.5", ">=1,200", "≤-3", "≥ 5%", "8")
    assert_array_equal(parse(cells, "1.5"), [8, 17, 0.5, 1200, -3, 0.05, 8])
    assert_array_equal(parse(column("<8", "8"), "1.5", ["<8"]), [NAN, 8])


def test_declared_values_are_missing_in_any_type():
    for cells in (column("-999.0", "inf", "1"), column(-999.0, np.inf, 1.0)):
        assert_array_equal(parse(cells, "1.5", ["-999", "inf"]), [NAN, NAN, 1])
    assert_array_equal(parse(column(date(1900, 1, 1)), "y-m-d", ["1900-01-01"]), [NAN])
    assert detect(column("000", "12", "35"), ["000"]) == "1.5"


@pytest.mark.parametrize(
    ("cells", "spelling"),
    [
        (["0", "12", "?"], "1.5"),
        (["1.234", "5.678"], "1.5"),
        (["1,234", "1,234.5"], "1.5"),
        (["1.234"] * 500 + ["12,5"], "1,5"),
        (["7"] * 500 + ["12,5"], "1,5"),
        ([*PRICES, "12,5"], "1.5"),
        ([""] * 500 + ["3"], "1.5"),
        ([*PRICES[:19], "oops"], "1.5"),
        (["0", "1"] * 10 + ["l"], "1.5"),
        (["unknown"] * 20 + PRICES, "1.5"),
        (["unknown"] * 50 + PRICES, "1.5"),
        (["not done"] * 5000 + PRICES[:30], "1.5"),
        (["<8", ">17"] * 500 + PRICES[:30], "1.5"),
        ([f"PC {n}" for n in range(200)] + PRICES, None),
        (["<30", ">30"] * 20, None),
        (["1", "2", ">2"] * 20, None),
        (["1", "2", "3", "4", "more"], None),
        (["0", "1", "2"] * 300 + ["3+"] * 5, None),
        (["10001", "94105", "02134"], None),
        (["yes", "no", "none"], None),
        ([""] * 500 + ["a long text " * 50], None),
        (["1.2.10", "1.3.11"], None),
        (["10.0.0.1", "192.168.1.20"], None),
        (["01/02/2024"] * 500 + ["13/02/2024"], "d/m/y"),
        (["01/02/2024"] * 500 + ["02/13/2024"], "m/d/y"),
        (["2024-12-31"] * 19 + ["soon"], "y-m-d"),
    ],
)
def test_detect(cells, spelling, caplog):
    assert detect(column(*cells)) == spelling
    assert not caplog.records


@pytest.mark.parametrize(
    ("cells", "spelling", "rival"),
    [
        (["1,234", "5,678"], "1.5", "1,5"),
        (["950"] * 500 + ["1.200"], "1.5", "1,5"),
        (["01/02/2024"], "d/m/y", "m/d/y"),
    ],
)
def test_a_guess_is_announced(cells, spelling, rival, caplog):
    assert detect(column(*cells)) == spelling
    assert f"kinds={{'x': '{rival}'}}" in caplog.text


@pytest.mark.parametrize(
    ("cells", "spelling", "value"),
    [
        (column(3, None), "1.5", 3),
        (column(3, None).cast(pl.Float32), "1.5", 3),
        (column(Decimal("1.234"), None), "1.5", 1.234),
        (column(timedelta(minutes=90), None), "1.5", 1.5),
        (column(time(14, 30), None), "1.5", 14.5),
        (column("2,5", None).cast(pl.Categorical), "1,5", 2.5),
        (column(b"2.5", None), "1.5", 2.5),
        (pl.Series([2.5, None], dtype=pl.Object), "1.5", 2.5),
        (column(date(2024, 12, 31), None), "y-m-d", EVE),
        (column(datetime(2024, 12, 31, 14, 30), None).dt.cast_time_unit("ns"), "y-m-d", AFTERNOON),
        (
            column(datetime(2024, 12, 31, 14, 30, tzinfo=UTC), None).dt.convert_time_zone("Japan"),
            "y-m-d",
            AFTERNOON,
        ),
    ],
)
def test_other_types(cells, spelling, value):
    assert detect(cells) == spelling
    assert_array_equal(parse(cells, spelling), [value, NAN])


def test_types_that_differ_from_the_spelling():
    assert detect(column(True)) is detect(column([1])) is None
    assert_array_equal(parse(column(True, False, None), "1.5"), [1, 0, NAN])
    assert_array_equal(parse(column(1.234), "1,5"), [1.234])
    assert_array_equal(parse(column(20241231), "d/m/y"), [EVE])
    for cell, spelling in [(date.min, "1.5"), (45657, "y-m-d"), ([1], "1.5"), (np.inf, "1.5")]:
        with pytest.raises(CellError):
            parse(column(cell), spelling)


@pytest.mark.parametrize("moment", [date(1950, 6, 1), datetime(2024, 12, 31, 14, 30, 5, 123456)])
def test_dates_are_restored(moment):
    cells = column(moment, None)
    values = parse(cells, "y-m-d")
    assert_array_equal(parse(cells.cast(pl.String), "y-m-d"), values)
    assert restore(values, "y-m-d").to_list() == [moment, None]


@settings(max_examples=200)
@given(st.lists(st.text("0123456789.,-/: e$%()٣", max_size=8) | st.text(), max_size=3))
def test_a_cell_has_the_same_value_alone_as_in_a_column(cells):
    text = pl.Series(cells, dtype=pl.String)
    assert detect(text) in {None, *SPELLINGS}
    for spelling in SPELLINGS:
        try:
            together = parse(text, spelling)
        except CellError:
            continue
        assert_array_equal(together, [parse(column(cell), spelling)[0] for cell in cells])


@pytest.mark.parametrize("form", ["%F", "%FT%T", "%F %T", "%F %T%.3f", "%FT%T%.6fZ"])
def test_a_long_column_of_iso_dates_skips_python_and_keeps_its_values(monkeypatch, form):
    ticks = np.random.default_rng(0).integers(-2.2e15, 4.1e15, 600).astype("datetime64[us]")
    plain = pl.Series(ticks).dt.to_string(form).to_list()
    others = [None, "?", "9999-12-31 23:59:59.999999", "2024-12-31T14:30:00+05:30", "31 Dec 2024"]
    times = "", " 24:00:00", "T14:30:00", " 14:30:00.5", "T14:30:00Z", "T14:30:00.1234567Z"
    others += [f"2024-12-31{time}" for time in times]
    expected, slow = [parse(column(cell), "y-m-d")[0] for cell in plain + others], []
    monkeypatch.setattr(
        "lidstone.columns.cells.read_date", lambda c, **_: slow.append(c) or read_date(c)
    )
    assert_array_equal(parse(column(*plain, *others), "y-m-d"), expected)
    assert len(slow) < len(others)
    for bad in ("2023-02-29", "0000-01-01", "2016-12-31 23:59:60", "2024-12-31 25:00:00"):
        with pytest.raises(CellError, match=bad):
            parse(column(*plain, bad), "y-m-d")
