"""Commands that change models: `update`, `forget`, `tune` and `merge`."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from lidstone.cli.options import Data, Jobs, Labelling, ModelFile, NewModelFile
from lidstone.cli.summary import summarise
from lidstone.cli.terminal import counted, listed, progress
from lidstone.errors import notices
from lidstone.files import locked

if TYPE_CHECKING:
    from lidstone.learning.corpus import Corpus
    from lidstone.model.model import Model

DropRefinement = Annotated[
    bool, Option("--drop-refinement", help="First remove what --refine added to the counts.")
]


@dataclass
class Target:
    """The model to change."""

    model_file: ModelFile
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", help="Write here, and leave MODEL as it is."),
    ] = None
    drop_refinement: DropRefinement = False
    jobs: Jobs = None

    @property
    def destination(self) -> Path:
        return self.output or self.model_file

    @contextmanager
    def changing(
        self, data: Data, labelling: Labelling, title: str
    ) -> Iterator[tuple["Model", "Corpus"]]:
        """Load, let the block change the model, and save, while other writers wait."""
        from lidstone.cli import inputs, models
        from lidstone.learning import change
        from lidstone.model.file import save

        models.check_destination(self.destination, [])
        with locked(self.destination):
            model = models.load(self.model_file, jobs=self.jobs)
            if self.drop_refinement:
                change.drop_refinement(model)
            with inputs.opened(data, model, title, labelling) as found:
                models.check_destination(self.destination, found.source.paths)
                yield model, found.corpus()
                save(model, self.destination)


def update(target: Target, data: Data, labelling: Labelling) -> None:
    """Teach a model more rows, which may bring new classes, words and categories.

    Any number of updates may run on one file at once, and all of them land.

    Examples:
      lidstone update spam.lid this_week.csv
      lidstone update spam.lid --text "Claim your prize" --as spam
      lidstone update mail.lid --as spam --format mail < message.eml
    """
    from lidstone.learning import change

    with target.changing(data, labelling, "Updating") as (model, corpus):
        known = set(model.classes.tolist())
        rows = change.update(model, corpus)
    if new := [repr(label) for label in model.classes.tolist() if label not in known]:
        notices.warning(f"The model has {counted(len(new), 'new class')}: {listed(new)}.")
    notices.info(f"Learned {counted(rows, 'row')}. The model now has {model.statistics.rows:,}.")


def forget(target: Target, data: Data, labelling: Labelling) -> None:
    """Take learned rows out of a model.

    If the model lacks their counts, nothing changes. It keeps no rows, so one that was never
    learned is still subtracted if others of its class cover it, as is common in tables.

    Examples:
      lidstone forget risk.lid withdrawn.csv
      lidstone forget mail.lid --as ham --format mail < message.eml
    """
    from lidstone.learning import change

    with target.changing(data, labelling, "Forgetting") as (model, corpus):
        rows = change.forget(model, corpus)
    notices.info(f"Forgot {counted(rows, 'row')}. The model now has {model.statistics.rows:,}.")


def tune(target: Target, data: Data, labelling: Labelling) -> None:
    """Fit a model's weights and estimate again, on rows that it has already learned.

    Given all of those rows, it also chooses its pairs of columns anew.

    Example:
      lidstone tune spam.lid "archive/*.csv"
    """
    from lidstone.learning import change

    with target.changing(data, labelling, "Tuning") as (model, corpus):
        change.retune(model, corpus)
    summarise(model, target.destination)


def merge(
    model_files: Annotated[list[Path], Argument(metavar="MODEL", help="Model files.")],
    output: NewModelFile,
    drop_refinement: DropRefinement = False,
    jobs: Jobs = None,
) -> None:
    """Make one model that has learned the rows of several.

    Models of tables must share their plan: train one, and the others with --like.

    Example:
      lidstone merge north.lid south.lid -o all.lid
    """
    from lidstone.cli import models
    from lidstone.files.source import once_each
    from lidstone.learning import change
    from lidstone.learning.merge import merge as merged
    from lidstone.model.file import save

    models.check_destination(output, model_files)
    with progress("Merging"):
        parts = [models.load(path, jobs=jobs) for path in once_each(model_files)]
        for part in parts if drop_refinement else ():
            change.drop_refinement(part)
        model = merged(parts)
        with locked(output):
            save(model, output)
    summarise(model, output)
