"""Pieces of SQL that SQLite, DuckDB and PostgreSQL all read alike."""

from collections.abc import Iterable, Sequence
from typing import Any

from lidstone.errors import LidstoneError

DOUBLE = "DOUBLE PRECISION"


def name(text: str) -> str:
    return _quoted(text, '"')


def string(text: str) -> str:
    return _quoted(text, "'")


def _quoted(text: str, mark: str) -> str:
    if "\0" in text:
        raise LidstoneError(f"{text!r} holds a NUL character, which cannot be exported to SQL.")
    return mark + text.replace(mark, 2 * mark) + mark


def number(value: float, digits: int = 18) -> str:
    """With an exponent, or DuckDB takes a decimal. SQLite needs 18 digits to read any exactly."""
    if abs(value) < 1e9 and value == int(value):
        return str(int(value))
    mantissa, _, exponent = f"{value:.{digits - 1}e}".partition("e")
    return f"{mantissa.rstrip('0').rstrip('.')}e{int(exponent)}"


def literal(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    return repr(value) if isinstance(value, int | float) else string(str(value))


def values(keys: str, numbers: Sequence[str], rows: Iterable[Iterable[str]]) -> str:
    """A query for a table of constants, with integer `keys` and then `numbers`."""
    names = [*keys.split(), *numbers]
    cells = [
        f"CAST(c{j} AS {DOUBLE if own in numbers else 'INTEGER'}) AS {own}"
        for j, own in enumerate(names)
    ]
    lines = ",\n".join(f"({','.join(row)})" for row in rows)
    columns = ", ".join(f"c{j}" for j in range(len(names)))
    return f"WITH data({columns}) AS (VALUES\n{lines})\nSELECT {', '.join(cells)} FROM data"


def counting(column: str, size: int) -> str:
    """A query for the numbers from 0 to below `size`."""
    return values(column, [], ([str(at)] for at in range(size)))


def search(x: str, below: Sequence[str], results: Sequence[str], test: str = "<") -> str:
    """results[i] if x is below the i-th limit and no earlier one, by bisection."""
    if not below:
        return results[0]
    middle = len(below) // 2
    low = search(x, below[:middle], results[: middle + 1], test)
    high = search(x, below[middle + 1 :], results[middle + 1 :], test)
    return (
        low if low == high else f"CASE WHEN {x} {test} {below[middle]} THEN {low} ELSE {high} END"
    )


def pick(index: str, results: Sequence[str]) -> str:
    return search(index, [str(at) for at in range(1, len(results))], results)


def joined(operator: str, parts: Sequence[str]) -> str:
    """As a balanced tree, since databases limit the depth of an expression."""
    if len(parts) <= 16:
        return f" {operator} ".join(parts)
    half = len(parts) // 2
    return f"({joined(operator, parts[:half])}) {operator} ({joined(operator, parts[half:])})"
