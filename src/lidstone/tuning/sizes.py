"""How many rows to tune on."""

from lidstone.corpus.sample import Sample
from lidstone.model.model import Model
from lidstone.tuning import constants as c


def sample_size(model: Model) -> int:
    """Rows to tune on. It shrinks with the classes and columns, and never grows with the data."""
    most = c.TEXT_ROWS if model.plan.text_like else c.TABLE_ROWS
    return max(min(most, c.EVIDENCE_CELLS // max(len(model.classes) * len(model.head.flat), 1)), 20)


def tuning_size(model: Model, sample: Sample) -> int:
    size = sample_size(model)
    if written := sum(sample.rows.texts(column).size for column in model.plan.texts):
        return min(size, max(c.TEXT_BYTES * len(sample) // written, c.LONG_TEXT_ROWS))
    return size
