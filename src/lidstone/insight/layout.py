"""Titled tables and paragraphs, as plain text or HTML. Users' text stays text in both."""

import textwrap
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import fields
from html import escape
from typing import Any, NamedTuple

import polars as pl
from rich.cells import cell_len

from lidstone.files.terminal import printable, shown

_PAGE_STYLE = (
    "body{font:14px/1.4 system-ui,sans-serif;max-width:44em;margin:2em auto;padding:0 1em}"
    "table{border-collapse:collapse}td,th{padding:.1em .8em;border-bottom:1px solid #ccc}"
    "tr{break-inside:avoid}p:has(b){margin-top:1.6em;break-after:avoid}"
)


class Section(NamedTuple):
    title: str
    notes: Sequence[str] = ()
    headers: Sequence[str] = ()
    rows: Sequence[Sequence[str]] = ()
    align: str = ""  # < or > for each column


class Readable(ABC):
    """A dataclass of frames that prints well, in a terminal and in a notebook."""

    @abstractmethod
    def sections(self) -> Iterator[Section]: ...

    def to_dict(self) -> dict[str, Any]:
        """Plain values for JSON, with each frame as a list of rows."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}  # type: ignore[arg-type]
        return {
            k: v.to_dicts() if isinstance(v, pl.DataFrame) else v
            for k, v in values.items()
            if k[0] != "_"
        }

    def to_text(self, width: int = 100) -> str:
        return "\n\n".join("\n".join(_lines(section, width)) for section in self.sections())

    def to_html(self) -> str:
        """A printable page that needs no other file."""
        title = escape(next(self.sections()).title)
        return (
            '<!doctype html><html lang="en"><meta charset="utf-8">'
            '<meta name="viewport" content="width=device-width,initial-scale=1">'
            f"<title>{title}</title><style>{_PAGE_STYLE}</style>{self._repr_html_()}</html>\n"
        )

    def __repr__(self) -> str:
        return self.to_text()

    def _repr_html_(self) -> str:
        # The classes keep MathJax away from dollar signs.
        body = "".join(map(_html, self.sections()))
        return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'


def brief(value: object, width: int = 40) -> str:
    """A user's label, name or cell, short enough to stand in a list."""
    return shown(value, width)


def _lines(section: Section, width: int) -> Iterator[str]:
    yield printable(section.title)
    for note in section.notes:
        yield from _wrapped("  ", note, width, 2 + 2 * note.startswith("- "))
    table = [[printable(cell) for cell in row] for row in (section.headers, *section.rows)]
    widths = [max(map(cell_len, column)) for column in zip(*table, strict=True)]
    for row in table if section.rows else ():
        cells = [_padded(*cell) for cell in zip(row, widths, section.align, strict=True)]
        start = "  ".join(["", *cells[:-1], ""])
        if section.align[-1] == ">":
            yield start + cells[-1]
        else:  # the last cell may be a long list
            yield from _wrapped(start, row[-1], width, cell_len(start))


def _padded(cell: str, width: int, side: str) -> str:
    space = " " * (width - cell_len(cell))
    return cell + space if side == "<" else space + cell


def _wrapped(start: str, text: str, width: int, indent: int) -> Iterator[str]:
    text = printable(text)
    room = max(max(width - indent, 30) * len(text) // max(cell_len(text), 1), 1)
    items = text.split(", ")
    if start.strip() and max(map(len, items)) < room:  # a list in a table keeps its items whole
        text = ", ".join(item.replace(" ", "\0") for item in items)
    lines = textwrap.wrap(text, room, break_on_hyphens=False) or [""]
    for at, line in enumerate(lines):
        yield ((" " * indent if at else start) + line.replace("\0", " ")).rstrip()


def _html(section: Section) -> str:
    def line(tag: str, cells: Sequence[str]) -> str:
        sides = ("left" if side == "<" else "right" for side in section.align)
        parts = zip(sides, map(escape, cells), strict=True)
        inner = "".join(f'<{tag} style="text-align:{side}">{cell}</{tag}>' for side, cell in parts)
        return f"<tr>{inner}</tr>"

    html = f"<p><b>{escape(section.title)}</b></p>"
    html += "".join(f"<p>{escape(note)}</p>" for note in section.notes)
    if section.rows:
        body = "".join(line("td", row) for row in section.rows)
        html += f"<table><thead>{line('th', section.headers)}</thead><tbody>{body}</tbody></table>"
    return html
