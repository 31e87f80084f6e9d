"""Which reader a file or folder gets. The slow ones to import are loaded on demand."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from lidstone.errors import LidstoneError, notices, setting
from lidstone.files.delimited import Delimited
from lidstone.files.documents import Document, Documents, documents_of
from lidstone.files.fasttext import FastText
from lidstone.files.foreign import foreign
from lidstone.files.jsonl import JsonLines
from lidstone.files.mailboxes import in_maildir, is_maildir, looks_like_mail
from lidstone.files.part import Options, Part, fold
from lidstone.files.partitions import Partition, partition_values
from lidstone.files.plain import HIVE_SEPARATOR, HiveText, Spaced, looks_spaced
from lidstone.files.stream import STANDARD_INPUT, File, guess_encoding, named_format

TABLE_FORMATS = (
    "csv",
    "tsv",
    "spaces",
    "hive",
    "lines",
    "fasttext",
    "jsonl",
    "parquet",
    "excel",
    "arff",
)
DOCUMENT_FORMATS = ("text", "mail", "mbox")
_SNIFF_BYTES = 1 << 16
_PARQUET = b"PAR1\x15"
_PART_NAME = re.compile(
    r"(?:000\d{3}_\d+(?:_copy_\d+)?|part-(?:[mr]-)?\d{5}[\w-]*)(?:\.gz|\.bz2|\.zst)?"
)
_REMARKS = re.compile(rb"(?:\|[^|\n]*\n)+(?=[^|\n]*(?:\n|\Z))")  # C4.5's, as in UCI's test files
_CLUTTER = re.compile(
    r"\.|~\$|__MACOSX$|(?:Thumbs\.db|desktop\.ini|.*\.msf)$"
    r"|_(?:SUCCESS|temporary|(?:common_|spark_)?metadata|committed_\d+|started_\d+)$"
)


def open_file(file: File, options: Options, in_folder: bool = False) -> Part:
    format = options.format or _sniff(file, options)
    if format in DOCUMENT_FORMATS:
        if file.name == STANDARD_INPUT and not file.size:  # most often, the sender has failed
            raise LidstoneError("Standard input is empty.")
        return Documents(file.name, [Document(file)], format, options)
    values = partition_values(file.path) if in_folder or format == "parquet" else {}
    stored = [name for name in options.expected if name not in values]
    table = _open_table(file, replace(options, expected=stored), format)
    return Partition(table, values) if values else table


def _open_table(file: File, options: Options, format: str | None) -> Part:
    if format == "parquet":
        from lidstone.files.parquet import Parquet

        return Parquet(file, options)
    if format == "excel":
        from lidstone.files.workbook import Workbook

        return Workbook(file, options)
    if format == "arff":
        from lidstone.files.arff import Arff

        return Arff(file, options)
    if format == "spaces":
        if not options.format:
            notices.info(
                f"{file.name}: split at spaces. For texts, give {setting('format', 'lines')}."
            )
        return Spaced(file, options)
    if format == "hive":
        return HiveText(file, options)
    if format == "jsonl":
        return JsonLines(file, options)
    if format == "fasttext":
        return FastText(file, options)
    if options.format == "tsv" and options.separator is None:
        options = replace(options, separator="\t")
    if not format and options.skip_rows is None and (top := _REMARKS.match(file.head())):
        options = replace(options, skip_rows=top[0].count(b"\n"))
        notices.info(f"{file.name}: skipped the remarks at the top, which start with |.")
    return Delimited(file, options, format)


def _sniff(file: File, options: Options) -> str | None:
    """The format by signature, extension or content. None is text that may have columns."""
    head, named = file.head(_SNIFF_BYTES), named_format(file.path)
    if head.startswith(_PARQUET):
        return "parquet"
    is_zip = head.startswith(b"PK\x03\x04")
    if is_zip and file.path.suffix.lower() == ".zip":
        raise LidstoneError(f"{file.name} is an archive. Unpack it, then give its file or folder.")
    if is_zip or head.startswith(b"\xd0\xcf\x11\xe0"):
        return "excel"
    if problem := foreign(head):
        raise LidstoneError(f"{file.name} {problem} If it is not, give {setting('format')}.")
    if named or options.separator:
        return named
    if looks_like_mail(head) and not options.names:
        return "mbox"
    text = head.decode(options.encoding or guess_encoding(head), "replace").lstrip("\ufeff")
    line = text.lstrip().partition("\n")[0]
    if HIVE_SEPARATOR in line and "\0" not in line:
        return "hive"
    lines = text.splitlines()[: -1 if len(head) == _SNIFF_BYTES else None]  # only whole ones
    plain = "spaces" if looks_spaced(lines, options) else None
    if options.names:
        return plain
    if {"sender", "body"} <= options.sought and "body" not in fold(line):
        return "mail"  # a mail model is given a message too malformed to recognise
    if re.match(r'\s*\{\s*["}]', text):
        return "jsonl"
    if re.match(r"(?:\s*+%.*+)*+\s*+@relation\s", text, re.I):
        return "arff"
    return "fasttext" if re.search(r"(?:^|\s)__label__\S", line) else plain


def open_folder(folder: Path, options: Options, is_class: bool) -> list[File] | Documents:
    """The table files of a folder, or its documents. `is_class` labels them by its name."""
    paths = list(_walk(folder))
    if not paths:
        raise LidstoneError(f"The folder {folder} has no files.")
    tables = _tables(paths)
    if options.format in TABLE_FORMATS:
        tables = tables or paths
    if options.format in TABLE_FORMATS or (not options.format and 2 * len(tables) >= len(paths)):
        # Spark leaves an empty file for an empty partition.
        tables = [path for path in tables if path.stat().st_size] or tables
        _report_skipped(folder, sorted(set(paths) - set(tables)), "they hold no table")
        return [File(path) for path in tables]

    depth = len(folder.parts)
    nested = [path for path in paths if len(path.parts) > depth + 1]
    documents = documents_of(nested, [path.parts[depth] for path in nested])
    if documents and not is_maildir(folder):
        _report_skipped(folder, sorted(set(paths) - set(nested)), "they are in no class folder")
    else:
        named = Path(os.path.abspath(folder))  # noqa: PTH100
        label = (named.parent if in_maildir(named) else named).name if is_class else None
        documents = documents_of(paths, [label] * len(paths))
    format = options.format or _document_format(documents, options)
    return Documents(str(folder), documents, format, options)


def _tables(paths: list[Path]) -> list[Path]:
    """Those with a table's extension. Hive and its kin write parts without one."""

    def is_parquet(path: Path) -> bool:
        return not path.suffix and File(path).head(len(_PARQUET)) == _PARQUET

    # A few are looked into first, to spare opening every message of a large folder.
    has_parquet = any(map(is_parquet, paths[:: len(paths) // 10 + 1]))
    return [
        path
        for path in paths
        if named_format(path) in TABLE_FORMATS
        or _PART_NAME.fullmatch(path.name)
        or (has_parquet and is_parquet(path))
    ]


def _document_format(documents: list[Document], options: Options) -> str:
    """Mail or text for the whole folder: as the model has it, or else as most files look."""
    if "body" in options.sought:
        return "mbox"
    sample = documents[:: len(documents) // 50 + 1]
    heads = [document.file.head(_SNIFF_BYTES) for document in sample]
    is_mail = 2 * sum(map(looks_like_mail, heads)) >= len(heads)
    return "mbox" if is_mail and "text" not in options.sought else "text"


def _walk(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Files in name order, without hidden ones and the bookkeeping of Spark and Maildir."""
    real = folder.resolve()
    if real in above:
        return
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError as error:
        raise LidstoneError(f"Cannot read {folder}: {error.strerror}.") from error
    if is_maildir(folder):
        entries = [entry for entry in entries if entry.name in ("cur", "new")]
    for entry in entries:
        if _CLUTTER.match(entry.name):
            continue
        if entry.is_dir():
            yield from _walk(folder / entry.name, (*above, real))
        elif entry.is_file():
            yield folder / entry.name


def _report_skipped(folder: Path, skipped: list[Path], reason: str) -> None:
    if skipped:
        notices.warning(
            f"{folder}: skipped {len(skipped):,} file(s), such as {skipped[0]}: {reason}."
        )
