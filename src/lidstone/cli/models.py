"""Loading a model with the user's priors and costs, and checking where one may be saved."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lidstone.cli.options import Decisions
from lidstone.errors import LidstoneError, notices
from lidstone.files import refuse_overwrite
from lidstone.model.decisions import class_index
from lidstone.model.model import Model
from lidstone.storage import history

if TYPE_CHECKING:
    from lidstone.learning.learner import Learner


def load(
    path: Path,
    decisions: Decisions | None = None,
    jobs: int | None = None,
    encoder: str | None = None,
) -> Model:
    """A model to read. Nothing else in a command has it, so it needs no `Learner`."""
    model = history.load(path)[0]
    model = model.with_settings(n_jobs=jobs, encoder=encoder or model.settings.encoder)
    if not decisions:
        return model
    decider = (model := decided(model, decisions)).decider()
    if decider.target and decider.target.cut is not None:
        notices.info(decider.describe())
    return model


def load_learner(
    path: Path, jobs: int | None, drop_refinement: bool = False, encoder: str | None = None
) -> Learner:
    """A model to change."""
    from lidstone.learning.learner import Learner

    learner = Learner.load(path)
    refine = learner.settings.refine and not drop_refinement
    learner.configure(n_jobs=jobs, refine=refine, encoder=encoder or learner.settings.encoder)
    return learner


def decided(model: Model, decisions: Decisions) -> Model:
    """With the priors, costs and confidence that were given in place of the model's own."""
    changes: dict[str, Any] = {}
    if decisions.priors:
        changes["priors"] = _priors(decisions, model)
    if decisions.costs:
        changes["costs"] = _costs(decisions, model)
    if decisions.min_precision or decisions.min_sensitivity:  # in place of the model's target
        changes |= {"min_precision": 0.0, "min_sensitivity": 0.0}
    for name in ("min_confidence", "min_precision", "min_sensitivity", "min_typicality"):
        if getattr(decisions, name) is not None:
            changes[name] = getattr(decisions, name)
    if decisions.positive is not None:
        model.plan.require_one_label("--positive")
        changes["positive"] = _class(decisions.positive, model, "--positive")
    if changes:
        (model := model.with_settings(**changes)).check_decisions()
    return model


def _priors(decisions: Decisions, model: Model) -> Any:
    if decisions.priors == ["uniform"]:
        return "uniform"
    return {_class(name, model, "--prior"): share for name, share in decisions.shares()} or None


def _costs(decisions: Decisions, model: Model) -> Any:
    names, costs = {str(label).lower() for label in model.classes.tolist()}, {}
    for pair, cost in decisions.mistakes():
        # Labels may hold colons themselves.
        cuts = [(pair[:at], pair[at + 1 :]) for at, letter in enumerate(pair) if letter == ":"]
        halves = max(cuts, key=lambda cut: sum(half.lower() in names for half in cut))
        costs[tuple(_class(half, model, "--cost") for half in halves)] = cost
    return costs or None


def relabelling(model: Model, renames: list[str], drops: list[str]) -> dict[Any, Any]:
    """What `relabel` takes. New names are of the classes' type, if all can be."""
    names, changes = {str(label).lower() for label in model.labels.tolist()}, {}
    for item in renames:  # labels may hold = themselves
        if not (cuts := [(item[:at], item[at + 1 :]) for at, c in enumerate(item) if c == "="]):
            raise LidstoneError(f"Write --relabel OLD=NEW, as in refunds=billing, not {item!r}.")
        old, new = max(cuts, key=lambda cut: cut[0].strip().lower() in names)
        changes[_class(old, model, "--relabel")] = new.strip()
    if model.labels.dtype.kind in "iu" and all(
        new.lstrip("-").isdecimal() for new in changes.values()
    ):
        changes = {old: int(new) for old, new in changes.items()}  # type: ignore[misc]
    dropped = dict.fromkeys(_class(name, model, "--drop") for name in drops)
    for label in changes.keys() & dropped.keys():
        raise LidstoneError(f"Give {label!r} to --relabel or to --drop, not both.")
    return changes | dropped


def _class(name: str, model: Model, option: str) -> Any:
    return model.labels.tolist()[class_index(name.strip(), model.labels, option)]


def check_destination(path: Path, inputs: Iterable[Path]) -> None:
    """Refuse before the work what would be refused after it."""
    refuse_overwrite(path, inputs, model=True)
    folder = Path(os.path.realpath(path)).parent
    if str(path) == "-" or path.is_dir():
        raise LidstoneError(f"Cannot write a model to {path}. Name a file, such as model.lid.")
    if not folder.is_dir():
        raise LidstoneError(f"Cannot write {path}: there is no folder {folder}.")
    if not os.access(path if path.exists() else folder, os.W_OK):
        raise LidstoneError(f"Cannot write {path}: Permission denied.")
