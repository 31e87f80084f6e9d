"""What each POST does."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import msgspec

from lidstone import __version__
from lidstone.columns.frames import as_rows
from lidstone.errors import LidstoneError
from lidstone.insight.explain import explain
from lidstone.model import decisions
from lidstone.model.answers import plain_answers
from lidstone.model.model import Model
from lidstone.server import messages as m
from lidstone.server.store import Store


class Route(NamedTuple):
    summary: str
    takes: Any
    gives: Any
    work: Callable[[Store, Any], Any]


def _refuse_misspelt(model: Model, rows: list[Any]) -> None:
    """Beside rows that have a column, one that misspells it would get an empty cell."""
    if len(rows) < 2 or not isinstance(rows[0], dict):
        return
    shapes = {frozenset(row): at for at, row in enumerate(rows) if isinstance(row, dict)}
    used = {column.name for column in model.plan.used}
    usual = frozenset.intersection(*shapes) | {column.name for column in model.plan.columns}
    for keys, at in shapes.items():
        if (lacking := used - keys) and (others := keys - usual):
            raise LidstoneError(
                f"Row {at} has {min(others)!r} and lacks {min(lacking)!r}. Correct the name, or "
                "give null for an empty cell."
            )


def _predict(model: Model, asked: m.Predict) -> m.Results:
    _refuse_misspelt(model, asked.rows)
    rows = as_rows(asked.rows, model.plan.columns)
    proba = model.apply(rows, decisions.probabilities)
    results = list(map(m.Result, *plain_answers(model, rows, proba), strict=True))
    if asked.probabilities:
        names = list(map(str, model.labels.tolist()))
        for result, row in zip(results, proba.tolist(), strict=True):
            result.probabilities = dict(zip(names, row, strict=True))
    return m.Results(results)


def _explain(model: Model, asked: m.Explain) -> m.Results:
    answer = _predict(model, m.Predict(asked.rows))
    for line in explain(model, as_rows(asked.rows, model.plan.columns), asked.top).to_dicts():
        result = answer.results[line.pop("row")]
        result.evidence = result.evidence or []
        result.evidence.append(m.Evidence(**line))
    return answer


def _teach(store: Store, asked: m.Teach, forgetting: bool = False) -> dict[str, int]:
    if store.learner:
        store.read(_refuse_misspelt, asked.rows)
    return store.teach(asked.feedback(), forgetting)


ROUTES = {
    "/predict": Route(
        "Classify rows", m.Predict, m.Results, lambda store, asked: store.read(_predict, asked)
    ),
    "/explain": Route(
        "Classify rows, with the strongest evidence",
        m.Explain,
        m.Results,
        lambda store, asked: store.read(_explain, asked),
    ),
    "/update": Route("Learn rows", m.Teach, m.Changed, _teach),
    "/forget": Route("Take learned rows out", m.Teach, m.Changed, partial(_teach, forgetting=True)),
}


def openapi() -> dict[str, Any]:
    types = [m.Refusal, *(kind for route in ROUTES.values() for kind in route[1:3])]
    references, schemas = msgspec.json.schema_components(
        types, ref_template="#/components/schemas/{name}"
    )
    content = {
        kind: {"content": {"application/json": {"schema": reference}}}
        for kind, reference in zip(types, references, strict=True)
    }
    posts = {
        path: {
            "post": {
                "summary": route.summary,
                "requestBody": {"required": True} | content[route.takes],
                "responses": {
                    "200": {"description": "Done"} | content[route.gives],
                    "default": {"description": "Refused; nothing changed"} | content[m.Refusal],
                },
            }
        }
        for path, route in ROUTES.items()
    }
    gets = {
        path: {"get": {"responses": {"200": {"description": text}}}}
        for path, text in {"/health": "It can answer", "/metrics": "For Prometheus"}.items()
    }
    return {
        "openapi": "3.1.0",
        "info": {"title": "Lidstone", "version": __version__},
        "paths": posts | gets,
        "components": {
            "schemas": schemas,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
        "security": [{}, {"token": []}],
    }
