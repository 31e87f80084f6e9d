"""The parts that a verdict is made of."""

from typing import Literal, NamedTuple

FEW_ROWS, FEW_OF_A_CLASS = 100, 5
CLOSE = 0.02  # a gap between a probability and its outcome that changes no decision


class Figure(NamedTuple):
    value: float | None
    meaning: str
    range: tuple[float, float] | None = None
    places: int | None = None  # of a plain number. None for a percentage


class Point(NamedTuple):
    tone: Literal["good", "note", "warn", "bad"]
    lead: str
    detail: str


class Verdict(NamedTuple):
    headline: str
    figures: list[Figure]
    points: list[Point]
    calibration: Point
    estimated: bool  # whether the headline is training's estimate, and not measured here

    @classmethod
    def of(
        cls, plain: str, figures: list[Figure], points: list[Point], trust: Point, estimated: bool
    ) -> Verdict:
        """Bad news comes first, and takes the headline."""
        points = sorted(points, key=lambda point: ("bad", "good", "warn", "note").index(point.tone))
        headline = points[0].lead if points[0].tone == "bad" else plain
        return cls(headline, figures, points, trust, estimated)
