"""Formats that are not read, told apart so that none is mistaken for a table or for texts."""

import re

_EXPORT = "Export it as Parquet or CSV."
_NUMBER = rb"[-+]?[\d.]++(?:[eE][-+]?\d++)?"
_CLASS, _PAIR = _NUMBER + rb"(?:,\d++)*+(?: qid:\d++)?", rb"(?:[ \t]++\d++:%b)" % _NUMBER
_END = rb"[ \t]*+(?:#.*+)?\s*?(?:\n|\Z)"
_SEQUENCES = "Write a CSV file with a row for each sequence."
_FOREIGN = [
    (rb"(?s:.{257})ustar(?:\0|  \0)", "an archive", "Unpack it, then give its file or folder."),
    (rb"ORC(?s:.{0,20})[\0-\10]", "in ORC format", _EXPORT),
    (rb"Obj\x01", "in Avro format", _EXPORT),
    (rb"ARROW1\0", "in Arrow's Feather format", _EXPORT),
    (rb"SQLite format 3\0", "an SQLite database", _EXPORT),
    (rb">.++\n(?:[ACGTUNacgtun-]{10,}+|[A-Z*-]{30,}+)\r?(?:\n|\Z)", "in FASTA format", _SEQUENCES),
    (rb"@.++\n[ACGTUNacgtun]++\r?\n\+.*+\n", "in FASTQ format", _SEQUENCES),
    (
        rb"(?!(?:\d++ \d\d?:[0-5]\d\s*+)++\Z)"  # numbers with times of day
        rb"(?:#.*+\n|%b%b)*+%b%b++%b" % (_CLASS, _END, _CLASS, _PAIR, _END),
        "in LIBSVM format",
        "In Python, give the matrix from sklearn.datasets.load_svmlight_file to `fit`.",
    ),
]


def foreign(head: bytes) -> str | None:
    """What a file that starts with `head` is, and what to do about it."""
    text = head.removeprefix(b"\xef\xbb\xbf")
    return next((f"is {what}. {how}" for mark, what, how in _FOREIGN if re.match(mark, text)), None)
