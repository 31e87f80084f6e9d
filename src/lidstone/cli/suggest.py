"""`lidstone suggest`."""

from lidstone.cli.options import Data, Jobs, ModelFile, Output, OutputFormat, RowCount
from lidstone.errors import notices
from lidstone.files import locked


def suggest(
    model_file: ModelFile,
    data: Data,
    n: RowCount = 100,
    output: Output = None,
    output_format: OutputFormat = None,
    jobs: Jobs = None,
) -> None:
    """Pick the rows most worth labelling next, the best first, with an empty label to fill in.

    With several labels to a row it is ?, since an empty cell says that no label applies.
    MODEL notes their hashes. They are harder than most, so updates keep them out of its estimate.

    Example:
      lidstone suggest router.lid inbox.csv -n 200 -o to_label.csv
    """
    import numpy as np
    import polars as pl

    from lidstone.cli import inputs, models
    from lidstone.columns.frames import FrameRows
    from lidstone.columns.label_sets import NOT_LABELLED
    from lidstone.files import writer
    from lidstone.insight.suggest import suggest as pick
    from lidstone.learning.update import noting_suggested

    model = models.load(model_file, None, jobs, data.encoder)
    with inputs.opened(data, model, "Suggesting") as found:
        picks, chosen, start = pick(model, map(FrameRows, found.source.batches()), n), [], 0
        places = np.sort(picks.positions)
        for frame in found.source.batches():
            chosen.append(
                frame[places[(places >= start) & (places < start + frame.height)] - start]
            )
            start += frame.height
        rows = pl.concat(chosen or [found.source.collect()], how="vertical_relaxed")
        if (label := model.label or "label") not in rows.columns:
            rows = rows.with_columns(pl.lit(None, pl.String).alias(label))
        if model.plan.several and rows[label].null_count() == rows.height:
            rows = rows.with_columns(pl.lit(NOT_LABELLED).alias(label))
        with writer(
            output, format=output_format, inputs=[model_file, *found.source.paths]
        ) as write:
            write(rows[np.searchsorted(places, picks.positions)])
    try:
        with locked(model_file):
            learner = models.load_learner(model_file, jobs)
            learner.change(noting_suggested, picks.keys, picks.offered)
            learner.write(model_file)
    except OSError as error:
        notices.warning(
            f"{model_file} could not note these rows ({error.strerror}). Once it learns them, its "
            "estimate will be too low."
        )
