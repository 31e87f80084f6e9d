"""SQL that reads the cells of the table `input`."""

from lidstone.export import sql_text as sql
from lidstone.export.plain import Input
from lidstone.export.spellings import EMPTY, spellings

# Keys are joined on, so they cannot be NULL.
NO_NUMBER, UNREADABLE = "-1e300", "1e300"
_DIGITS = "0123456789"
_FLAGS = (
    "WHEN {0} IN ('true', 'yes', 'y', 't') THEN 1 WHEN {0} IN ('false', 'no', 'n', 'f') THEN 0 "
)


def key(column: Input) -> str:
    """The cell as a number or a text."""
    cell = f"input.{sql.name(column.name)}"
    text = f"TRIM(CAST({cell} AS TEXT), ' \t\r\n')"
    if column.cells == "categories":
        return f"COALESCE({text}, '')"
    lower, words = f"LOWER({text})", ", ".join(map(sql.string, column.missing_words))
    cases = f"WHEN {cell} IS NULL OR {lower} IN ({words}) THEN {NO_NUMBER} "
    if column.dates:
        cases += f"WHEN {_is_date(text)} THEN {_days(text)}"
    elif column.percent:
        digits = f"RTRIM({lower}, '%')"
        number = f"CAST({digits} AS {sql.DOUBLE})"
        cases += (
            f"WHEN NOT ({_is_number(digits)}) THEN {UNREADABLE} WHEN {lower} <> {digits} "
            f"THEN {number} / 100 WHEN ABS({number}) <= 1 THEN {number}"
        )
    else:
        if column.boolean or column.cells == "flags":  # PostgreSQL casts no boolean to a number
            cases, cell = cases + _FLAGS.format(lower), text
        cases += f"WHEN {_is_number(lower)} THEN CAST({cell} AS {sql.DOUBLE})"
    return f"CASE {cases} ELSE {UNREADABLE} END"


def _is_number(text: str) -> str:
    """A cast is no test: SQLite would read 0 from any word, and 1 from 1,200."""
    exponent = f"RTRIM(LTRIM(LTRIM({text}, '+-'), '.{_DIGITS}'), '{_DIGITS}')"
    return (
        f"{exponent} IN ('', 'e', 'e+', 'e-') AND {text} NOT LIKE '%.%.%' "
        f"AND SUBSTR(LTRIM({text}, '+-.'), 1, 1) NOT IN ('', 'e') AND {text} = RTRIM({text}, 'e+-')"
    )


def _is_date(text: str) -> str:
    zone = f"RTRIM({_zone(text)}, ':{_DIGITS}')"
    forms = " OR ".join(f"{text} LIKE '____-__-__{time}'" for time in ("", "___:__", "___:__:__%"))
    ranges = (
        f"SUBSTR({text}, {at}, 2) BETWEEN '01' AND '{most}'" for at, most in ((6, 12), (9, 31))
    )
    return (
        f"({forms}) AND LTRIM(SUBSTR({text}, 1, 19), '-:T {_DIGITS}') = '' "
        f"AND {zone} IN ('', 'Z', '+', '-') AND {' AND '.join(ranges)}"
    )


def _zone(text: str) -> str:
    return f"LTRIM(SUBSTR({text}, 20), '.{_DIGITS}')"


def _days(text: str) -> str:
    """Since 1970, from 2024-12-31 up to 2024-12-31 23:59:59.5+01:00. Date functions differ."""

    def part(start: int, length: object = 2, of: str = text) -> str:
        return f"CAST('0' || SUBSTR({of}, {start}, {length}) AS {sql.DOUBLE})"

    early = f"CASE WHEN {part(6)} < 3 THEN 1 ELSE 0 END"  # years are taken to begin in March
    year, month = f"({part(1, 4)} - {early})", f"({part(6)} - 3 + 12 * {early})"
    leap_days = f"FLOOR({year} / 4) - FLOOR({year} / 100) + FLOOR({year} / 400)"
    days = f"365 * {year} + {leap_days} + FLOOR((153 * {month} + 2) / 5) + {part(9)} - 719469"
    zone = f"REPLACE({_zone(text)}, ':', '')"
    sign = f"CASE WHEN {zone} LIKE '-%' THEN -1 ELSE 1 END"
    offset = f"{sign} * (3600 * {part(2, 2, zone)} + 60 * {part(4, 2, zone)})"
    seconds = part(18, f"2 + LENGTH(SUBSTR({text}, 20)) - LENGTH({_zone(text)})")
    return (
        f"(86400 * ({days}) + 3600 * {part(12)} + 60 * {part(15)} - {offset} + {seconds}) / 86400"
    )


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
