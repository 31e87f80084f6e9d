"""The meaning of a text: its vector from a pretrained encoder."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lidstone.columns.column import Column
from lidstone.columns.rows import Rows
from lidstone.families.vectors.vectors import Vectors
from lidstone.kernels.arrays import Floats2, Ints
from lidstone.text.encoder import EncoderId


class Encoded(Vectors):
    derived = sort_by_class = True

    def __init__(self, columns: Sequence[Column], n_classes: int, encoder: EncoderId) -> None:
        self.encoder = encoder
        super().__init__(columns, n_classes)

    @property
    def size(self) -> int:
        return self.encoder.size

    def use_encoder(self, encoder: EncoderId) -> None:
        self.encoder = encoder

    def prepare(self, rows: Rows, n_jobs: int | None) -> None:
        self.encoder.open().prepare(rows.texts(self.columns[0]), n_jobs)

    def read(self, rows: Rows) -> Floats2:
        return self.encoder.open().vectors(rows.texts(self.columns[0]))

    def cell_text(self, data: Floats2, row: int, slot: int) -> str:
        return "(meaning)"

    def sample(self, y: Ints, alpha: float, random: np.random.Generator) -> list[Any]:
        return []  # the text is drawn from its words
