"""`lidstone train`."""

import json
import re
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from lidstone.cli.options import Data, Decisions, Jobs, Labelling, NewModelFile, assignments
from lidstone.cli.summary import summarise
from lidstone.cli.terminal import flag
from lidstone.errors import LidstoneError, notices

if TYPE_CHECKING:
    from lidstone.model.model import Model
    from lidstone.model.settings import Settings

_model = partial(Option, rich_help_panel="The model")


@dataclass
class Recipe:
    """The options that shape a model: `Settings`, as typed."""

    textbook: Annotated[
        bool, _model("--textbook", help="The plain model: word counts, Gaussians, nothing tuned.")
    ] = False
    alpha: Annotated[
        str | None,
        _model(metavar="A", help="The textbook model's pseudocount (1 by default), or auto."),
    ] = None
    refine: Annotated[
        bool,
        _model("--refine", help="For text: more accurate, but unable to forget or merge."),
    ] = False
    kinds: Annotated[
        list[str] | None,
        _model(
            "--kind",
            metavar="COLUMN=KIND",
            help="text, tokens, vector, histogram, gaussian, categorical, bernoulli, poisson, "
            "multinomial or ignore, in place of what is inferred. Or how numbers or dates are "
            "spelled: 1.5, "
            "1,5, y-m-d, d/m/y or m/d/y. Repeatable.",
        ),
    ] = None
    missing: Annotated[
        list[str] | None,
        _model(
            metavar="VALUE",
            help="A value that means no value: -999, or smoker=9 for one column. Repeatable.",
        ),
    ] = None
    informative_missing: Annotated[
        bool,
        _model(
            "--informative-missing/--no-informative-missing",
            help="Whether an empty cell can be evidence, where it was seen to go with the label.",
        ),
    ] = True
    ngrams: Annotated[
        str | None,
        _model(
            metavar="MIN-MAX", help="Words in a phrase: 1-2, or 1-1 in the textbook model. Or off."
        ),
    ] = None
    char_ngrams: Annotated[
        str | None,
        _model(
            metavar="MIN-MAX",
            help="Runs of characters, or off. Short texts get 2-5 if it helps.",
        ),
    ] = None
    stop_words: Annotated[
        str | None, _model(metavar="A,B,...", help="Words to take out of texts, or english.")
    ] = None
    min_df: Annotated[
        int | None, _model(metavar="N", min=1, help="Ignore words in fewer rows than this.")
    ] = None
    max_features: Annotated[
        int | None,
        _model(metavar="N", min=2, help="Words and phrases kept in a column: 20 million."),
    ] = None
    unlabelled: Annotated[
        list[str] | None,
        _model(metavar="DATA", help="Rows without labels, to learn from if they help. Repeatable."),
    ] = None
    use_unlabelled: Annotated[
        bool, _model("--use-unlabelled", help="Likewise for the rows of DATA whose label is empty.")
    ] = False
    like: Annotated[
        Path | None,
        _model(metavar="MODEL", help="Take this model's columns and settings, to merge with it."),
    ] = None
    seed: Annotated[int, _model(metavar="N", min=0, help="Seeds the tuning sample.")] = 0

    def settings(self, jobs: int | None, like: Model | None, **others: Any) -> Settings:
        from lidstone.model.settings import Settings

        plan: dict[str, Any] = {
            "textbook": self.textbook,
            "kinds": dict(assignments(self.kinds, "--kind COLUMN=KIND, as in zip=categorical")),
            "missing": self.missing,
            "ngram_range": _range(self.ngrams, "--ngrams"),
            "stop_words": _stop_words(self.stop_words),
            "char_ngrams": _range(self.char_ngrams, "--char-ngrams"),
            "min_df": self.min_df,
            "max_features": self.max_features,
        }
        plan = {
            name: value
            for name, value in plan.items()
            if value or (value is False and name != "textbook")
        }
        for name, value in plan.items():
            if like and json.dumps(value) != json.dumps(getattr(like.settings, name)):
                notices.warning(f"Ignoring {flag(name)}: the model given with --like decides.")
        if self.refine and self.textbook:
            raise LidstoneError("Give --refine or --textbook, not both.")
        if self.unlabelled and self.use_unlabelled:
            raise LidstoneError("Give --unlabelled or --use-unlabelled, not both.")
        if self.alpha and not (like.plan.textbook if like else self.textbook):
            raise LidstoneError("--alpha needs --textbook: the default model tunes its smoothing.")
        plan |= {"alpha": _alpha(self.alpha or "1"), "refine": self.refine}
        plan["informative_missing"] = self.informative_missing
        try:
            return Settings(**plan | others, n_jobs=jobs, random_state=self.seed)
        except LidstoneError as error:
            name, rule = str(error).split(" ", 1)
            raise LidstoneError(f"{flag(name)} {rule}") from error


def train(
    data: Data,
    output: NewModelFile,
    labelling: Labelling,
    recipe: Recipe,
    decisions: Decisions,
    jobs: Jobs = None,
) -> None:
    """Learn a model from labelled rows, and estimate how well it will do.

    Examples:
      lidstone train messages.csv --label label -o spam.lid
      lidstone train patients.xlsx --label outcome --kind ward=categorical -o risk.lid
      lidstone train tickets.csv --encoder Xenova/all-MiniLM-L6-v2 -o router.lid
      lidstone train mail/ham mail/spam -o mail.lid
    """
    from lidstone.cli import inputs, models
    from lidstone.learning.learner import Learner
    from lidstone.learning.train import train as learn
    from lidstone.storage.history import History

    like = models.load(recipe.like, jobs=jobs) if recipe.like else None
    settings = recipe.settings(
        jobs, like, encoder=data.encoder, label_separator=labelling.label_separator
    )
    with inputs.opened(data, like, "Training", labelling, settings) as found:
        models.check_destination(output, [*found.source.paths, *filter(None, [recipe.like])])
        corpus = found.corpus()
        unlabelled = corpus if recipe.use_unlabelled else None
        if recipe.unlabelled:
            unlabelled = inputs.Unlabelled(
                replace(data, paths=recipe.unlabelled, texts=None), found
            )
            models.check_destination(output, unlabelled.source.paths)
        model = models.decided(learn(settings, corpus, like, unlabelled), decisions)
        sources = frozenset(str(path.resolve()) for path in [recipe.like] if path)
        Learner(model, History(sources=sources)).save(output)
    summarise(model, output)


def _range(given: str | None, option: str) -> tuple[int, int] | bool | None:
    if given is None or given == "off":
        return None if given is None else False
    if not (ends := re.fullmatch(r"(\d{1,9})\s*[-,: ]\s*(\d{1,9})", given.strip())):
        raise LidstoneError(f"Write {option} MIN-MAX, as in 1-3, not {given!r}.")
    return int(ends[1]), int(ends[2])


def _stop_words(given: str | None) -> str | list[str] | None:
    return given if given in (None, "english") else str(given).replace(",", " ").split()


def _alpha(given: str) -> float | str:
    try:
        return float(given)
    except ValueError:
        return given  # "auto", or a mistake that Settings explains
