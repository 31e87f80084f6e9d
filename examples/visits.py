"""Writes made-up visits to a liver clinic, as the screening guide uses them.

visits.csv has 600 patients and new_visits.csv 400 others. A patient has up to eight visits,
whose measurements are much alike, and one outcome.
"""

import numpy as np
import polars as pl


def visits(patients: range, seed: int) -> pl.DataFrame:
    rng = np.random.default_rng(seed)
    whose = np.repeat(np.arange(len(patients)), rng.integers(1, 9, len(patients)))
    disease, age, chance, site = rng.normal(size=(4, len(patients)))[:, whose]

    def measured(link: float) -> np.ndarray:
        """Some of the disease, some of the patient's own level, and some noise."""
        own = rng.normal(size=len(patients))[whose]
        return link * disease + 0.7 * own + rng.normal(0, 0.4, len(whose))

    cholesterol = np.exp(5.7 + 0.3 * measured(0.2)).round()
    cholesterol[rng.random(len(whose)) < 0.4] = np.nan
    columns = {
        "patient": np.array(patients)[whose],
        "site": np.where(site > 0, "north", "south"),
        "age": (52 + 10 * age).round(),
        "bilirubin": np.exp(0.5 + 0.8 * measured(1)).round(1),
        "albumin": (3.5 - 0.4 * measured(0.7)).round(2),
        "cholesterol": cholesterol,
        "ascites": np.where(measured(0.8) > 1.3, "yes", "no"),
        "outcome": np.where(disease + 0.4 * age + 0.5 * chance > 0.5, "died", "lived"),
    }
    return pl.DataFrame(columns, nan_to_null=True)


visits(range(1, 601), seed=0).write_csv("visits.csv")
visits(range(601, 1001), seed=1).write_csv("new_visits.csv")
