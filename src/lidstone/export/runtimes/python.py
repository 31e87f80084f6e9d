"""A Naive Bayes classifier, exported by Lidstone. It needs only Python's standard library.

`predict_proba(row)` gives each label's probability, and `predict(row)` the answer. A row is a text
or a dict of cells. None, NaN and "" are empty cells.
"""

from __future__ import annotations

import json
import math
import re
import unicodedata
from bisect import bisect_left, bisect_right
from datetime import datetime, timezone
from functools import cache
from operator import mul

TYPE_CHECKING = False  # importing `typing` would slow the start
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

_MODEL = json.loads("MODEL AS JSON")
LABELS = [label for label, _ in _MODEL["outputs"]]
_FLAGS = {"true": 1, "yes": 1, "y": 1, "t": 1, "false": 0, "no": 0, "n": 0, "f": 0}

for _input in _MODEL["inputs"]:
    _input["places"] = {value: at for at, value in enumerate(_input["categories"])}
for _level in (level for text in _MODEL["texts"] for level in text["levels"]):
    _level["features"] = _level["features"].split(_level["separator"])
    _level["cells"] = _level["cells"].split(";")


def predict_proba(row: Any) -> dict[Any, float]:
    """Each label's probability."""
    proba = [*_probabilities(row), 0.0]
    return {label: proba[k] for label, k in _MODEL["outputs"]}


def _probabilities(row: Any) -> list[float]:
    scores = [math.fsum(terms) for terms in zip(*_evidence(row))]
    top = max(scores)
    weights = [math.exp(score - top) for score in scores]
    total = sum(weights)
    return [weight / total for weight in weights]


def predict(row: Any) -> Any:
    """The label under the model's costs and target, or "unsure"."""
    rule, proba = _MODEL["rule"], _probabilities(row)
    gains = list(proba)
    for true, said, cost in rule["costs"]:
        gains[said] -= proba[true] * cost
    chosen, sure = gains.index(max(gains)), max(proba) >= rule["least"]
    if rule["scales"]:
        scaled = list(map(mul, proba, rule["scales"]))
        sure &= scaled[chosen] >= rule["sure"] * sum(scaled)
        sure &= len(proba) == 2 or scaled[chosen] == max(scaled)
    if (positive := rule["positive"]) is not None:
        if proba[positive] >= rule["threshold"] or (rule["costs"] and sure and chosen == positive):
            return _MODEL["labels"][positive]
        chosen = 1 - positive
    return _MODEL["labels"][chosen] if sure else "unsure"


def _evidence(row: Any) -> Iterator[list[float]]:
    """Everything that adds to the classes' scores."""
    given = _cells(row)
    cells = dict(given)
    for column in _MODEL["inputs"]:
        for name, intercept, slope in column["surrogates"]:
            if cells[column["name"]] is None and given[name] is not None:
                cells[column["name"]] = intercept + slope * given[name]
    yield _MODEL["intercept"]
    yield from (_curve(one, cells[one["column"]]) for one in _MODEL["curves"])
    yield from (_table(one, cells) for one in _MODEL["tables"])
    yield from (_distances(one, given) for one in _MODEL["distances"])
    yield from (_text(one, cells[one["column"]]) for one in _MODEL["texts"])


# Reading cells


def _cells(row: Any) -> dict[str, Any]:
    inputs = _MODEL["inputs"]
    cells: dict[str, Any] = {}
    if not hasattr(row, "keys"):
        if [column["cells"] for column in inputs] != ["text"]:
            raise TypeError(f"This model takes a dict of {[column['name'] for column in inputs]}.")
        if not (row is None or isinstance(row, str) or _MODEL["texts"][0]["given"]):
            raise TypeError(f"Give one text at a time, not {type(row).__name__}.")
        row = {inputs[0]["name"]: row}
    for column in inputs:
        if (name := column["name"]) not in row:
            raise ValueError(f"The row has no column {name!r}. Give None for an empty cell.")
        cell = row[name]
        if cell is None or (
            not isinstance(cell, str) and str(cell).lower() in ("nan", "nat", "<na>")
        ):
            cells[name] = None
        elif column["cells"] == "text":
            cells[name] = cell
        else:
            cells[name] = (_category if column["cells"] == "categories" else _number)(column, cell)
    return cells


def _category(column: Any, cell: Any) -> int | None:
    """Its place among the known ones, or their number if it is unseen."""
    if isinstance(cell, float):
        cell = int(cell) if cell.is_integer() else _decimal(cell)
    text, places = unicodedata.normalize("NFKC", str(cell).strip()), column["places"]
    text = (
        text.lower() if text.lower() in ("true", "false") else re.sub(r"^(-*\d+)\.0$", r"\1", text)
    )
    if text.lower() in column["missing_words"]:
        return None
    if column["boolean"] and text not in places:
        text = {"1": "true", "0": "false"}.get(text, text)
    alike = {text.lower(), text.upper(), text.title()} & places.keys()
    if text not in places and len(alike) == 1 and len(text) > 1:
        text = alike.pop()
    return int(places.get(text, len(places)))


def _number(column: Any, cell: Any) -> float | None:
    text = str(cell).strip()
    if text.lower() in column["missing_words"]:
        return None
    try:
        if column["dates"]:
            moment = datetime.fromisoformat(text)
            x = moment.replace(tzinfo=moment.tzinfo or timezone.utc).timestamp() / 86400
        elif not isinstance(cell, str):
            x = float(cell)
        elif column["cells"] == "flags" and text.lower() in _FLAGS:
            x = float(_FLAGS[text.lower()])
        else:
            text = text.replace(".", " ").replace(",", ".") if column["decimal_comma"] else text
            x = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except (TypeError, ValueError):
        x = math.nan
    if not math.isfinite(x):
        wanted = "a date such as 2024-12-31" if column["dates"] else "a plain number"
        raise ValueError(f"Column {column['name']!r}: {cell!r} is not {wanted}.")
    if x in column["missing_numbers"]:
        return None
    if column["percent"] and abs(x) > 1 and not text.endswith("%"):
        raise ValueError(f"Column {column['name']!r}: write {cell!r} with its %, or as a share.")
    return _decimal(x) if column["decimals"] else x


def _decimal(x: float) -> float:
    """0.1, if x is what float32 makes of 0.1."""
    rounded = float(f"{x:.7g}")
    fraction, exponent = math.frexp(rounded)
    return rounded if x % 1 and math.ldexp(round(fraction * 2**24), exponent - 24) == x else x


@cache
def _folded(character: str) -> tuple[str, str]:
    """What it becomes, and a role for each of those: letter, mark, single, punctuation or gap."""
    rules, text, roles = _MODEL["characters"], "", ""
    folded = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", character).casefold())
    for c in folded.casefold():
        if bisect_right(rules["hidden"], ord(c)) % 2:
            continue
        kind, text = unicodedata.category(c), text + c
        if kind[0] in "MZ" or kind in ("Cc", "Cs"):
            roles += "M" if kind[0] == "M" else " "
        elif kind[0] in "LN" or c == "_":
            roles += "S" if bisect_right(rules["unspaced"], ord(c)) % 2 and kind != "Nd" else "L"
        else:
            roles += "P" if kind[0] == "P" and c not in rules["symbols"] else "S"
    return text, roles


def _tokens(formula: Any, cell: Any) -> list[str]:
    parts = (
        []
        if cell is None
        else cell
        if isinstance(cell, (list, tuple))
        else str(cell).split()
        if formula["given"]
        else [cell]
    )
    tokens = [str(part) for part in parts if part not in (None, "")]
    if not formula["given"]:
        text, roles = [""], [""]
        for character in " ".join(tokens):
            if formula["one_i"] and character == "\u0307" and text[-1].endswith("i"):
                continue
            pair = _folded("i" if formula["one_i"] and character in "İı" else character)
            if pair[0]:
                text.append(pair[0])
                roles.append(pair[1])
        joined, found = "".join(text), re.finditer("[LM]+|[SP]M*", "".join(roles))
        tokens = [
            unicodedata.normalize("NFD", joined[token.start() : token.end()])
            for token in found
            if formula["punctuation"] or token[0][0] != "P"
        ]
    stop_words = set(formula["stop_words"])
    return [token for token in tokens if token not in stop_words]


# Formulas


def _curve(curve: Any, x: float | None) -> Any:
    if x is None:
        return curve["empty"]
    piece = bisect_right(curve["starts"], x)
    powers = [(x - curve["origins"][piece]) ** n for n in range(len(curve["coefficients"][0]))]
    return [_dot(own, powers) for own in zip(*curve["coefficients"][piece])]


def _table(table: Any, cells: dict[str, Any]) -> Any:
    at = 0
    for axis in table["axes"]:
        if (cell := cells[axis["column"]]) is None:
            return table["empty"]
        at *= axis["size"]
        at += axis["of_value"][cell] if axis["of_value"] else bisect_left(axis["cuts"], cell)
    return table["rows"][at]


def _distances(formula: Any, cells: dict[str, Any]) -> list[float]:
    precision, wild = formula["precision"], formula["wild"]
    x = [
        math.inf if cells[name] is None else (cells[name] - centre) / scale
        for name, centre, scale in zip(formula["columns"], formula["centres"], formula["scales"])
    ]
    gaps = [j for j, value in enumerate(x) if abs(value) > wild]
    away = [
        [v - m if abs(v) <= wild else 0.0 for v, m in zip(x, mean)]
        for mean in zip(*formula["means"])
    ]
    pulls = [[_dot(line, own) for line in precision] for own in away]
    squares = list(map(_dot, away, pulls))
    # Gaussian elimination gives each empty cell the value that is nearest to each class.
    lines = [[precision[i][j] for j in gaps] + [pull[i] for pull in pulls] for i in gaps]
    for step, pivot in enumerate(lines):
        squares = [s - pull * pull / pivot[step] for s, pull in zip(squares, pivot[len(gaps) :])]
        for line in lines[step + 1 :]:
            share = line[step] / pivot[step]
            line[:] = [value - share * other for value, other in zip(line, pivot)]
    trust = (formula["limit"] / max(min(squares), formula["limit"])) ** 2
    return [-0.5 * formula["weight"] * trust * square for square in squares]


def _text(formula: Any, cell: Any) -> Any:
    tokens = _tokens(formula, cell)
    first = formula["present" if tokens else "empty"]
    counting, sums, sizes = formula["counting"], [], []
    for level in formula["levels"]:
        features = _features(level, tokens, formula["between"])
        features = features if counting == "each" else dict.fromkeys(features)
        found = list(_looked_up(level, features))
        total = [len(found) * absent for absent in level["absent"]]
        for place, cells in enumerate(found):
            early = 1 - (2 * place + 1) / len(found)
            for at in range(0, len(cells), 3):
                total[cells[at]] += cells[at + 1] + early * cells[at + 2]
        sums.append(total)
        sizes.append(len(found))
    sizes = {"each": [1] * len(sizes), "set": sizes, "pooled": [sum(sizes)] * len(sizes)}[counting]
    scales = [max(size, 1) ** -0.5 for size in sizes]
    return [there + _dot(own, scales) for there, own in zip(first, zip(*sums))]


def _features(level: Any, tokens: list[str], between: str) -> Any:
    if words := level["words"]:
        return [between.join(tokens[at : at + words]) for at in range(len(tokens) - words + 1)]
    text, (shortest, longest) = " ".join(["", *tokens, ""]), level["characters"]
    return [
        text[at:end]
        for at in range(len(text))
        for end in range(at + shortest, min(at + longest, len(text)) + 1)
    ]


def _looked_up(level: Any, features: Any) -> Iterator[Any]:
    """The cells of the known features. Each is parsed when it is first wanted."""
    known, cells, places = level["features"], level["cells"], level["places"]
    digits = len(places) // len(known)
    for feature in features:
        at = bisect_right(known, feature) - 1
        if known[at] == feature:
            place = int(places[at * digits : (at + 1) * digits], 16)
            if isinstance(own := cells[place], str):
                own = cells[place] = json.loads(f"[{own}]")
            yield own


def _dot(a: Any, b: Any) -> float:
    return float(sum(map(mul, a, b)))
