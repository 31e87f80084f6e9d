"""The arrays of a model with several labels: its head, and the rows that wait to move it."""

import numpy as np

from lidstone.families.counts import State, checked, finite
from lidstone.model.label_head import BLOCKS, LabelHead, LabelRows
from lidstone.model.label_terms import LabelTerms
from lidstone.model.model import Model
from lidstone.model.statistics import under


def disassemble(model: Model) -> State:
    parts = {
        "labels": model.label_head,
        "window": model.label_window and LabelRows.joined(model.label_window),
    }
    return {
        f"{prefix}/{name}": np.atleast_1d(array)
        for prefix, part in parts.items()
        if part
        for name, array in part._asdict().items()
    }


def assemble(model: Model, arrays: State) -> Model:
    state, size = under("labels", arrays), len(model.labels)
    blank = LabelHead.untuned(LabelTerms(model.statistics, 1.0).default_weights, size)._asdict()
    del blank["model_rows"]
    sums = {name: finite(state, name, *array.shape) for name, array in blank.items()}
    head = LabelHead(**sums, model_rows=int(finite(state, "model_rows", 1)[0]))
    if not (state := under("window", arrays)):
        return model.replace(label_head=head)
    blocks = checked(state, "blocks", np.int64, -1, below=BLOCKS)
    window = LabelRows(
        finite(state, "terms", len(blocks), *head.weights.shape).astype(np.float32),
        finite(state, "log_odds", len(blocks), size).astype(np.float32),
        checked(state, "truth", bool, len(blocks), size),
        checked(state, "importance", float, len(blocks)),
        blocks,
    )
    return model.replace(label_head=head, label_window=(window,))
