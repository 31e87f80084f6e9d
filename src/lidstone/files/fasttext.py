"""fastText's lines: a text, with its labels among the words as `__label__name`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import polars as pl

from lidstone.files.delimited import Delimited
from lidstone.files.part import Block, Options
from lidstone.files.stream import File
from lidstone.files.tidy import trim

_MARK = "__label__"
# A comma after a label is no part of its name, nor of the text.
_LABEL = r"(?:^|\s)__label__(\S*[^\s,])(?:\s*,)*"


class FastText(Delimited):
    """If any line has several labels, the label of every line is a list."""

    label = "label"
    texts = ("text",)

    def __init__(self, file: File, options: Options) -> None:
        super().__init__(file, replace(options, header=False, names=None, quote=False), "lines")
        self._several = any(
            (block.cells.to_series().str.count_matches(_MARK, literal=True) > 1).any()
            for block in super().blocks([])
        )
        self.schema = {
            "text": pl.String(),
            "label": pl.List(pl.String) if self._several else pl.String(),
        }

    def blocks(self, columns: Sequence[str]) -> Iterator[Block]:
        for block in super().blocks(columns):
            lines = block.cells.to_series().str.replace_all(f",{_MARK}", f" {_MARK}", literal=True)
            if self._several:
                label = lines.str.extract_all(_LABEL).list.eval(pl.element().str.extract(_LABEL))
            else:
                label = lines.str.extract(_LABEL)
            text = trim(lines.str.replace_all(_LABEL, ""))
            yield block._replace(cells=pl.DataFrame({"text": text, "label": label}))
