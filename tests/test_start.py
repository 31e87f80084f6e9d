"""A short run imports little, and a model loaded that way is still at home in scikit-learn."""

import subprocess
import sys

import numpy as np
import pytest

from lidstone import NaiveBayes

HEAVY = {"numba", "pandas", "polars", "pyarrow", "rich", "scipy", "sklearn", "typer"}
HEAVY |= {f"lidstone.{name}" for name in ("evaluation", "grouping", "insight", "tuning")}
TEXTS, LABELS = ["win cash now", "see you at lunch"] * 20, ["spam", "ham"] * 20


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    """Runs code in a new process, beside three models, and returns the modules it imported."""
    folder, numbers = tmp_path_factory.mktemp("models"), np.random.default_rng(0).random((40, 2))
    records = [{"size": size, "city": "ab"[at % 2]} for at, size in enumerate(numbers[:, 0])]
    # So many words that the file packs its arrays.
    texts = [" ".join([text, *(f"w{at}x{n}" for n in range(500))]) for at, text in enumerate(TEXTS)]
    for name, X in {"texts": texts, "array": numbers, "table": records}.items():
        NaiveBayes().fit(X, LABELS).save(folder / f"{name}.lid")

    def python(code):
        code = f"import atexit, sys; atexit.register(lambda: print(*sys.modules))\n{code}"
        command = [sys.executable, "-c", code]
        result = subprocess.run(command, capture_output=True, text=True, cwd=folder)
        assert result.returncode == 0, result.stderr
        return set(result.stdout.splitlines()[-1].split())

    return python


@pytest.mark.parametrize(
    ("name", "rows", "needed"),
    [
        ("texts", "['a prize']", set()),
        ("array", "numpy.ones((1, 2))", set()),
        ("table", "[{'size': 1, 'city': 'a'}]", {"polars"}),
    ],
)
def test_loading_and_predicting_import_nothing_heavy(python, name, rows, needed):
    code = f"import lidstone, numpy; model, X = lidstone.load('{name}.lid'), {rows}\n"
    code += "model.predict(X), model.predict_proba(X), model.classes_"
    python(code)  # compiling does need more
    assert python(code) & HEAVY == needed


def test_nor_does_the_command_for_a_text(python):
    code = "sys.argv[1:] = 'predict', 'texts.lid', '--text', 'a prize'\nimport lidstone.__main__"
    python(code)
    assert python(code) & HEAVY == {"typer"}


@pytest.mark.parametrize(
    "claim",
    [
        "isinstance(model, lidstone.NaiveBayes)",
        "isinstance(model, get('base.BaseEstimator'))",
        "get('base.is_classifier')(model)",
        "type(get('base.clone')(model)) is lidstone.NaiveBayes",
        "get('utils.validation.check_is_fitted')(model) is None",
        "model.get_params().keys() == lidstone.NaiveBayes().get_params().keys()",
        "model.set_params(min_confidence=1).predict(['other']) == 'unsure'",
        "repr(model) == repr(lidstone.load('texts.lid'))",
        "'get_params' in dir(model) and not hasattr(model, 'feature_names_in_')",
        "type(pickle.loads(pickle.dumps(model))) is lidstone.NaiveBayes",
        "copy.deepcopy(model).predict(X[:1]) == copy.copy(model).predict(X[:1]) == 'spam'",
        "type(type(model)(textbook=True)) is lidstone.NaiveBayes",
        "get('pipeline.make_pipeline')(model).score(X, y) == 1",
        "get('model_selection.GridSearchCV')(model, {'min_df': [1, 2]}, cv=2).fit(X, y)",
        "get('set_config')(enable_metadata_routing=True) or model.set_fit_request(groups=True)",
        "lidstone.merge([model, model]).partial_fit(X, y) and 'sklearn' not in sys.modules",
    ],
)
def test_a_model_loaded_before_scikit_learn_is_one_of_its_estimators(python, claim):
    python(f"""
import copy, pickle, pkgutil, lidstone
model, X, y = lidstone.load("texts.lid"), {TEXTS}, {LABELS}
assert type(model).__name__ == "NaiveBayes" and "sklearn" not in sys.modules
get = lambda name: pkgutil.resolve_name("sklearn." + name)
assert {claim}
""")


def test_a_kernel_s_description_outlives_the_interpreter(python):
    """Python reads it as the kernel is freed, which at exit may be after all modules are."""
    python("""
import os, lidstone.kernels.machine
lidstone.kernels.machine._Method.__del__ = lambda _, end=os._exit: end(1)
lidstone.load("texts.lid").predict(["a prize"])
""")
