"""What a user would write in place of the `lidstone` command, importing only what it needs.

python script.py train|boost DATA MODEL | predict MODEL DATA | text MODEL TEXT | rows MODEL JSON
"""

import pickle
import sys
from pathlib import Path


def read(path):
    import pandas as pd

    frame = pd.read_parquet(path) if path.endswith(".parquet") else pd.read_csv(path)
    X = frame["text"].fillna("") if "text" in frame else frame.drop(columns="label")
    return X, frame["label"]


def train(data, model):
    from sklearn.naive_bayes import GaussianNB, MultinomialNB

    X, y = read(data)
    if X.ndim == 1:
        from sklearn.feature_extraction.text import CountVectorizer
        from sklearn.pipeline import make_pipeline

        estimator = make_pipeline(CountVectorizer(), MultinomialNB())
    else:
        estimator = GaussianNB()
    Path(model).write_bytes(pickle.dumps(estimator.fit(X, y)))


def boost(data, model):
    from lightgbm import LGBMClassifier

    X, y = read(data)
    X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number").columns, "category"))
    Path(model).write_bytes(pickle.dumps(LGBMClassifier(verbose=-1).fit(X, y)))


def predict(model, data):
    import pandas as pd

    estimator = pickle.loads(Path(model).read_bytes())
    proba = estimator.predict_proba(read(data)[0])
    columns = {"prediction": estimator.classes_[proba.argmax(1)], "probability": proba.max(1)}
    pd.DataFrame(columns).to_csv(sys.stdout, index=False)


def text(model, message):
    print(pickle.loads(Path(model).read_bytes()).predict([message])[0])


def rows(model, cells):
    import json

    X = json.loads(cells)
    if isinstance(X[0], dict):
        import pandas as pd

        X = pd.DataFrame(X)
    print(pickle.loads(Path(model).read_bytes()).predict(X)[0])


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (train, boost, predict, text, rows)}
    jobs[sys.argv[1]](*sys.argv[2:])
