"""Which separator a file has, if any.

General sniffers always find one, and would cut a list of messages at its commas. Here each
candidate is tried with the `csv` module and judged by the names that the caller expects.
"""

from collections import Counter
from itertools import islice

from lidstone.errors import LidstoneError, setting
from lidstone.files.layout import SAMPLE_ROWS, TITLE_ROWS, matches
from lidstone.files.part import Options
from lidstone.files.records import UNSPLIT, Dialect, records

_SEPARATORS = "\t;,|"  # ties go to the earlier one, which is the rarer inside cells
_Score = tuple[int, float, int]


def choose_dialect(head: bytes, options: Options, format: str | None) -> Dialect:
    """The dialect of a file that starts with `head`. `format` is what it claims to be."""
    if format == "lines":
        return Dialect(UNSPLIT, bool(options.quote))
    if options.separator is not None:
        separator = {"tab": "\t", "\\t": "\t"}.get(options.separator, options.separator)
        if len(separator.encode()) != 1 or separator in '"\r\n':
            raise LidstoneError(
                f"{setting('separator')} takes one ASCII character, or the word tab."
            )
        return Dialect(separator, options.quote is not False)

    candidates = [Dialect(separator, options.quote is not False) for separator in _SEPARATORS]
    if options.quote is None:
        candidates.insert(1, Dialect("\t", False))
    scores = {
        dialect: score
        for dialect in candidates
        if dialect.separator.encode() in head and (score := _score(head, dialect, options, format))
    }
    best = max(scores, key=scores.__getitem__, default=None)
    lines = _sample(head, Dialect(UNSPLIT, True), options)
    titled = bool(lines and matches(lines[0], options.sought))
    if best and (scores[best][0] or not titled):
        return best
    return Dialect(UNSPLIT, (titled or bool(format)) if options.quote is None else options.quote)


def _sample(head: bytes, dialect: Dialect, options: Options) -> list[list[str]]:
    skipped = options.skip_rows or 0
    rows = islice(records(head, dialect), skipped, skipped + SAMPLE_ROWS)
    return [row.cells for row in rows if any(map(str.strip, row.cells))]


def _score(head: bytes, dialect: Dialect, options: Options, format: str | None) -> _Score | None:
    """Expected names found, and the share and number of rows that agree on a width."""
    rows = _sample(head, dialect, options)
    split = [row for row in rows if len(row) > 1]
    if not split:
        return None
    width, agreeing = Counter(map(len, split)).most_common(1)[0]
    share, sought = agreeing / len(rows), options.sought
    found = max(matches(row, sought) for row in split[:TITLE_ROWS])

    separator = dialect.separator.encode()
    spaced = 2 * head.count(separator + b" ") > head.count(separator)
    worded = any(" " in cell.strip() for cell in split[0])
    in_prose = dialect.separator != "\t"  # whether it may be punctuation
    if in_prose and worded and (spaced or not format):
        is_table = share >= 0.9 and (agreeing >= 10 or 1 < len(sought) <= width)
    elif in_prose and spaced and len(sought) == 1:
        is_table = share >= 0.9 and agreeing > 2
    else:
        is_table = share > 0.5 or bool(format and rows[0] is split[0])
    # One expected name proves little, since a sentence may hold that word between commas.
    leads = share > 0.5 or matches(rows[0], sought)
    is_named = found > 1 or (found and leads and (len(rows) > 1 or not spaced))
    return (found, share, agreeing) if is_table or is_named else None
