"""SQL that reads the cells of the table `input`."""

from lidstone.export import sql_text as sql
from lidstone.export.plain import Input
from lidstone.export.spellings import EMPTY, spellings

# Keys are joined on, so they cannot be NULL.
NO_NUMBER, UNREADABLE = "-1e300", "1e300"
_FLAGS = (
    "WHEN {0} IN ('true', 'yes', 'y', 't') THEN 1 WHEN {0} IN ('false', 'no', 'n', 'f') THEN 0 "
)


def key(column: Input) -> str:
    """The cell as a number or a text."""
    cell = f"input.{sql.name(column.name)}"
    text = f"TRIM(CAST({cell} AS TEXT))"
    if column.cells == "categories":
        return f"COALESCE({text}, '')"
    lower, words = f"LOWER({text})", ", ".join(map(sql.string, column.missing_words))
    cases = f"WHEN {cell} IS NULL OR {lower} IN ({words}) THEN {NO_NUMBER} "
    if column.dates:
        return (
            f"CASE {cases}WHEN {text} LIKE '____-__-__%' THEN {_days(text)} ELSE {UNREADABLE} END"
        )
    if column.boolean or column.cells == "flags":  # PostgreSQL casts no boolean to a number
        cases, cell = cases + _FLAGS.format(lower), text
    # SQLite would read 0 from any word, and 1 from 1,200.
    cases += f"WHEN LTRIM({lower}, '0123456789.e+-') <> '' THEN {UNREADABLE}"
    return f"CASE {cases} ELSE CAST({cell} AS {sql.DOUBLE}) END"


def _days(text: str) -> str:
    """Since 1970, from 2024-12-31 or 2024-12-31 23:59:59. Date functions differ by database."""

    def part(start: int, length: int = 2) -> str:
        return f"CAST('0' || SUBSTR({text}, {start}, {length}) AS {sql.DOUBLE})"

    early = f"CASE WHEN {part(6)} < 3 THEN 1 ELSE 0 END"  # years are taken to begin in March
    year, month = f"({part(1, 4)} - {early})", f"({part(6)} - 3 + 12 * {early})"
    leap_days = f"FLOOR({year} / 4) - FLOOR({year} / 100) + FLOOR({year} / 400)"
    days = f"365 * {year} + {leap_days} + FLOOR((153 * {month} + 2) / 5) + {part(9)} - 719469"
    return f"(86400 * ({days}) + 3600 * {part(12)} + 60 * {part(15)} + {part(18)}) / 86400"


def value(column: Input, key: str) -> str:
    """From its key: a number, or a category's place among the known ones. NULL if it is empty."""
    if column.cells == "categories":
        by_place: dict[int, list[str]] = {}
        for spelling, at in spellings(column).items():
            by_place.setdefault(at, []).append(sql.string(spelling))
        cases = "".join(
            f"\n    WHEN {key} IN ({', '.join(own)}) THEN {'NULL' if at == EMPTY else at}"
            for at, own in sorted(by_place.items())
        )
        return f"CASE{cases} ELSE {len(column.categories)} END"
    missing = ", ".join([NO_NUMBER, *map(sql.number, column.missing_numbers)])
    decimal = _decimal(key) if column.decimals else ""
    return f"CASE WHEN {key} IN ({missing}) THEN NULL {decimal}ELSE {key} END"


def _decimal(x: str) -> str:
    """The cases that give 0.1 for what float32 makes of 0.1."""

    def single(y: str) -> str:  # Veltkamp's rounding to 24 bits
        return f"{y} * 536870913 - ({y} * 536870913 - {y})"

    scale = f"POWER(10, 6 - FLOOR(LOG10(ABS({x}))))"
    rounded = f"ROUND({x} * {scale}) / {scale}"
    return (
        f"WHEN {x} = FLOOR({x}) OR {single(x)} <> {x} THEN {x} "
        f"WHEN {single(f'({rounded})')} = {x} THEN {rounded} "
    )
