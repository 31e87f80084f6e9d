"""Model files as commands use them: loaded with the user's decisions, and changed under a lock."""

import math
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from lidstone.cli.options import Decisions, assignment
from lidstone.errors import LidstoneError
from lidstone.files import refuse_overwrite
from lidstone.model import file
from lidstone.model.decisions import class_index
from lidstone.model.model import Model


def load(path: Path, decisions: Decisions | None = None, jobs: int | None = None) -> Model:
    model = file.load(path)
    model.settings = replace(model.settings, n_jobs=jobs)
    if decisions:
        decide(model, decisions)
    return model


def save(model: Model, path: Path) -> None:
    try:
        file.save(model, path)
    except OSError as error:
        raise LidstoneError(
            f"Cannot write {path}: {error.strerror}. Nothing was changed."
        ) from error


def decide(model: Model, decisions: Decisions) -> None:
    """Put the priors, costs and confidence that were given in place of the model's own."""
    changes: dict[str, Any] = {}
    if decisions.priors:
        changes["priors"] = _priors(decisions.priors, model)
    if decisions.costs:
        changes["costs"] = _costs(decisions.costs, model)
    if decisions.min_confidence is not None:
        changes["min_confidence"] = decisions.min_confidence
    model.settings = replace(model.settings, **changes)
    if changes:
        model.prior(), model.decider()  # both refuse what makes no sense


def _priors(given: list[str], model: Model) -> Any:
    if given in (["uniform"], ["learned"]):
        return "uniform" if given == ["uniform"] else None
    shares = (_numbered(item, "--prior", "LABEL=SHARE, as in spam=0.2") for item in given)
    return {_class(name, model, "--prior"): share for name, share in shares}


def _costs(given: list[str], model: Model) -> Any:
    if given == ["none"]:
        return None
    form, costs = "TRUE:PREDICTED=COST, as in ham:spam=10", {}
    names = {str(label).lower() for label in model.classes.tolist()}
    for item in given:
        pair, cost = _numbered(item, "--cost", form)
        cuts = [(pair[:at], pair[at + 1 :]) for at, letter in enumerate(pair) if letter == ":"]
        if not cuts:
            raise LidstoneError(f"Write --cost {form}, not {item!r}.")
        # Labels may hold colons themselves.
        halves = max(cuts, key=lambda cut: sum(half.lower() in names for half in cut))
        costs[tuple(_class(half, model, "--cost") for half in halves)] = cost
    return costs


def _numbered(given: str, option: str, form: str) -> tuple[str, float]:
    name, value = assignment(given, option, form)
    try:
        if math.isfinite(number := float(value)):
            return name, number
    except ValueError:
        pass
    raise LidstoneError(f"Write {option} {form}, not {given!r}.")


def _class(name: str, model: Model, option: str) -> Any:
    return model.classes.tolist()[class_index(name.strip(), model.classes, option)]


def check_destination(path: Path, inputs: Iterable[Path]) -> None:
    """Refuse before the work what would be refused after it."""
    refuse_overwrite(path, inputs)
    folder = path.resolve().parent
    if str(path) == "-" or path.is_dir():
        raise LidstoneError(f"Cannot write a model to {path}. Name a file, such as model.lid.")
    if not folder.is_dir():
        raise LidstoneError(f"Cannot write {path}: there is no folder {folder}.")
    if not os.access(path if path.exists() else folder, os.W_OK):
        raise LidstoneError(f"Cannot write {path}: Permission denied.")


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Writers of one model take turns. Readers need no lock: a save replaces the file whole."""
    from filelock import FileLock

    target = path.resolve()
    if target.exists() and not target.is_file():  # such as /dev/null
        yield
        return
    with FileLock(target.with_name(f".{target.name[:200]}.lock")):
        yield
