"""Classes that are probably one class, typed in two ways."""

import difflib
import re

import numpy as np

from lidstone.errors import notices, setting
from lidstone.kernels.arrays import Array, Floats

_MOST_CLASSES = 200  # among more, some names are bound to be close


def warn_of_lookalikes(classes: Array, weights: Floats) -> None:
    labels = classes[np.argsort(-weights, kind="stable")].tolist()
    if not 0 < len(classes) <= _MOST_CLASSES or not isinstance(labels[0], str):
        return
    sizes, pairs = np.sort(weights)[::-1], []
    keys = [re.sub(r"(?<=.)[\s_-]+(?=.)", "", label.strip()).casefold() for label in labels]
    for k, key in enumerate(keys):
        larger = keys[: np.count_nonzero(sizes >= 10 * sizes[k])] if key.isalpha() else []
        typo = difflib.get_close_matches(key, larger, 1, 0.9) if len(key) > 4 else []
        if len(key) > 1 and (twin := keys.index(typo[0] if typo else key)) < k:
            pairs.append(f"{labels[k][:40]!r} and {labels[twin][:40]!r}")
    if pairs:
        listed = "; ".join(pairs[:5]) + "; ..." * (len(pairs) > 5)
        notices.warning(
            f"These count as different classes: {listed}. Spell alike any that are one."
        )


def warn_of_lists(classes: Array) -> None:
    """Name a class that seems to be several labels in one cell."""
    names = {label for label in classes.tolist() if isinstance(label, str)}
    for name in sorted(names):
        mark = next((mark for mark in ";|," if mark in name), None)
        if re.fullmatch(r"\[['\"].+['\"], ?['\"].+['\"]\]", name):
            remedy = f"Write such a cell as a;b, and give {setting('label_separator', ';')}"
        elif mark and names.issuperset(map(str.strip, name.split(mark))):
            remedy = f"Give {setting('label_separator', mark)}"
        else:
            continue
        notices.warning(f"The label {name[:60]!r} counts as one class. Is it several? {remedy}.")
        return
