"""Commands that change models: `update`, `forget`, `tune` and `merge`."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from lidstone.cli.options import Data, Jobs, Labelling, ModelFile, NewModelFile
from lidstone.cli.summary import summarise
from lidstone.cli.terminal import counted, listed
from lidstone.errors import LidstoneError, notices
from lidstone.files import locked
from lidstone.files.progress import progress

if TYPE_CHECKING:
    from lidstone.corpus.corpus import Corpus
    from lidstone.learning.change import Change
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

    def change(
        self,
        how: Callable[[Model, Corpus], Change],
        data: Data,
        labelling: Labelling,
        title: str,
        was: str | None = None,
    ) -> tuple[Model, int, set[Any]]:
        """Load, change and save the model while other writers wait. Rows move from `was`, if given.

        Returns it, the number of rows that the change took, and its classes from before.
        """
        from lidstone.cli import inputs, models
        from lidstone.learning.edits import move

        models.check_destination(self.destination, [])
        with locked(self.destination):
            learner = models.load_learner(
                self.model_file, self.jobs, self.drop_refinement, data.encoder
            )
            model = learner.read(lambda model: model)  # no other thread will change it
            estimated = bool(model.expected)
            with inputs.opened(data, model, title, labelling) as found:
                models.check_destination(self.destination, found.source.paths)
                classes = set(model.classes.tolist())
                if was is None:
                    rows = learner.change(how, found.corpus())
                else:
                    rows = learner.change(move, found.corpus(was), found.corpus())
                learner.write(self.destination)
        if estimated and not learner.snapshot().expected:
            notices.info(learner.snapshot().note)
        return learner.snapshot(), rows, classes


def update(
    target: Target,
    data: Data,
    labelling: Labelling,
    was: Annotated[
        str | None,
        Option(
            "--from", metavar="LABEL", help="Move the rows, in one step, from this learned label."
        ),
    ] = None,
) -> None:
    """Teach a model more rows, which may bring new classes, words and categories.

    Any number of updates may run on one file at once, and all of them land.

    Examples:
      lidstone update spam.lid this_week.csv
      lidstone update spam.lid --text "Claim your prize" --as spam
      lidstone update mail.lid --as spam --format mail < message.eml
      lidstone update mail.lid --from ham --as spam --format mail < message.eml
    """
    from lidstone.learning.update import update

    model, rows, known = target.change(update, data, labelling, "Updating", was)
    if new := [repr(label) for label in model.classes.tolist() if label not in known]:
        notices.warning(f"The model has {counted(len(new), 'new class')}: {listed(new)}.")
    verb = "Moved" if was else "Learned"
    notices.info(f"{verb} {counted(rows, 'row')}. The model now has {model.statistics.rows:,}.")


def forget(target: Target, data: Data, labelling: Labelling) -> None:
    """Take learned rows out of a model.

    If the model lacks their counts, nothing changes. It keeps no rows, so one that was never
    learned is still subtracted if others of its class cover it, as is common in tables.

    Examples:
      lidstone forget risk.lid withdrawn.csv
      lidstone forget mail.lid --as ham --format mail < message.eml
    """
    from lidstone.learning.forget import forget

    model, rows, _ = target.change(forget, data, labelling, "Forgetting")
    notices.info(f"Forgot {counted(rows, 'row')}. The model now has {model.statistics.rows:,}.")


def tune(target: Target, data: Data, labelling: Labelling) -> None:
    """Fit a model's weights and estimate again, on rows that it has already learned.

    Given all of those rows, it also chooses its pairs of columns anew.

    Example:
      lidstone tune spam.lid "archive/*.csv"
    """
    from lidstone.learning.forget import retune

    summarise(target.change(retune, data, labelling, "Tuning")[0], target.destination)


def edit(
    target: Target,
    renames: Annotated[
        list[str] | None,
        Option(
            "--relabel",
            metavar="OLD=NEW",
            help="Rename a class, or join it to another. Repeatable.",
        ),
    ] = None,
    drops: Annotated[
        list[str] | None, Option("--drop", metavar="LABEL", help="Drop a class. Repeatable.")
    ] = None,
    fade: Annotated[
        float | None, Option(metavar="FACTOR", help="Let all that was learned count this much.")
    ] = None,
) -> None:
    """Change a model without its rows: rename, join or drop classes, or fade old evidence.

    All of the changes are made, or none.

    Examples:
      lidstone edit router.lid --relabel refunds=billing --drop test
      lidstone edit spam.lid --fade 0.9
    """
    from lidstone.cli import models
    from lidstone.learning import edits
    from lidstone.server.journal import refuse_if_served

    if not (renames or drops or fade is not None):
        raise LidstoneError("Give --relabel, --drop or --fade.")
    models.check_destination(target.destination, [])
    if renames or drops:
        refuse_if_served(target.destination)
    with locked(target.destination):
        learner = models.load_learner(target.model_file, target.jobs, target.drop_refinement)
        if renames or drops:
            changes = learner.read(models.relabelling, renames or [], drops or [])
            learner.change(edits.relabel, changes)
        if fade is not None:
            learner.change(edits.fade, fade)
        learner.write(target.destination)
    learner.read(summarise, target.destination)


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
    from lidstone.learning.merge import merge as merged

    models.check_destination(output, model_files)
    with progress("Merging"):
        paths = once_each(model_files)
        learner = merged([models.load_learner(path, jobs, drop_refinement) for path in paths])
        learner.save(output)
    learner.read(summarise, output)
