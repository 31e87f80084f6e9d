"""Compares results of `evaluate`, whose sums round differently as their rows are batched."""

from pytest import approx


def assert_same_figures(found, expected):
    assert found == _roughly(expected)


def _roughly(value):
    if isinstance(value, dict):
        return {key: _roughly(part) for key, part in value.items()}
    if isinstance(value, list):
        return list(map(_roughly, value))
    return approx(value, rel=1e-9) if isinstance(value, float) else value
