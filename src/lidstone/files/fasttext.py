"""fastText's lines: a text, with its labels among the words as `__label__name`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import polars as pl

from lidstone.files.delimited import Delimited
from lidstone.files.part import Block, Options
from lidstone.files.stream import File
from lidstone.files.tidy import trim

# A comma after a label is no part of its name, nor of the text.
_LABEL = r"(?:^|\s)__label__(\S*[^\s,])(?:\s*,)*"


class FastText(Delimited):
    label = "label"
    texts = ("text",)

    def __init__(self, file: File, options: Options) -> None:
        super().__init__(file, replace(options, header=False, names=None, quote=False), "lines")
        self.schema = {"text": pl.String(), "label": pl.String()}

    def blocks(self, columns: Sequence[str]) -> Iterator[Block]:
        for block in super().blocks(columns):
            lines = block.cells.to_series().str.replace_all(
                ",__label__", " __label__", literal=True
            )
            several = (lines.str.count_matches("__label__", literal=True) > 1).arg_true()
            if len(several):
                row = int(block.origins[several[0]])
                self.warn(
                    "this line has several labels. Of each such line, the first is used.", row
                )
            text, label = trim(lines.str.replace_all(_LABEL, "")), lines.str.extract(_LABEL)
            yield block._replace(cells=pl.DataFrame({"text": text, "label": label}))
