"""The public data sets, as pairs of training and test rows with a column named label."""

import numpy as np
import polars as pl
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

# The least accuracy in percent, and the most log loss. Each leaves about a point, or 5% of the
# loss, and more where few rows are scored. Tighten them when the model improves.
TEXTS = {
    "20newsgroups": (86.0, 0.519),
    "ag-news": (87.8, 0.376),
    "banking77": (90.2, 0.327),
    "chnsenticorp-hotel": (88.8, 0.275),
    "clinc150": (91.0, 0.315),
    "imdb": (89.2, 0.257),
    "reuters-r8": (96.2, 0.116),
    "rt-polarity": (77.4, 0.476),
    "sms-spam": (98.1, 0.033),
    "sst2": (83.2, 0.382),
    "tatoeba": (94.5, 0.155),
}
TABLES = {
    "adult": (86.5, 0.288),
    "bank-marketing": (90.8, 0.183),
    "breast-cancer-wisconsin": (94.8, 0.104),
    "crabs": (91.5, 0.13),
    "credit-g": (73.1, 0.544),
    "heart-cleveland": (81.0, 0.427),
    "house-votes-84": (93.9, 0.116),
    "kr-vs-kp": (95.8, 0.084),
    "lending-club": (93.8, 0.194),
    "letter": (94.3, 0.161),
    "meats": (94.0, 0.12),
    "monks-1": (98.0, 0.03),
    "mushroom": (99.0, 0.009),
    "nafld": (91.9, 0.225),
    "pbcseq": (76.1, 0.54),
    "pima-diabetes": (74.3, 0.509),
    "soybean": (92.1, 0.162),
    "spambase": (93.6, 0.152),
    "splice": (94.9, 0.123),
    "steroid-toxicity": (69.7, 0.58),
    "tic-tac-toe": (97.9, 0.044),
    "titanic": (78.0, 0.478),
}
LABELS = {"titanic": "Survived"}  # otherwise the last column
DROPPED = {
    "breast-cancer-wisconsin": ["id"],
    "pbcseq": ["id"],
    "splice": ["Instance_name"],
    "titanic": ["PassengerId", "Name", "Ticket"],
}


def text_splits(folder):
    train, test = (pl.read_parquet(folder / f"{part}.parquet") for part in ("train", "test"))
    yield train, test.filter(pl.col("label") != "oos")  # clinc150's rows of no class


def table_splits(folder):
    """The standard split if there is one, or else three folds."""
    name, files = folder.name, sorted(folder.glob("*.csv"), reverse=True)
    separator = ";" if name == "bank-marketing" else ","
    options = {"separator": separator, "null_values": "?", "infer_schema_length": None}
    parts = [pl.read_csv(file, **options) for file in files]
    whole = pl.concat(parts)
    rows = whole.rename({LABELS.get(name, whole.columns[-1]): "label"}).drop(DROPPED.get(name, []))
    if name == "monks-1":  # its numbers are names
        rows = rows.cast(pl.String).cast(dict.fromkeys(rows.columns[:-1], pl.Categorical))
    if len(parts) == 2:
        folds = [np.split(np.arange(len(rows)), [len(parts[0])])]
    elif name == "pbcseq":  # a patient's visits stay together
        folds = StratifiedGroupKFold(3).split(rows, rows["label"], whole["id"])
    else:
        folds = StratifiedKFold(3, shuffle=True, random_state=0).split(rows, rows["label"])
    return ((rows[train], rows[test]) for train, test in folds)
