"""A damaged model file is refused with a clear error. No file, however made, causes a crash."""

import contextlib
import json
import pickle
from functools import reduce
from operator import getitem

import numpy as np
import pytest
import safetensors.numpy
from core.subjects import SUBJECTS
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from lidstone import LidstoneError, NaiveBayes, load
from lidstone.storage import file

TEXTS = ["win cash now", "see you soon", "win a prize", "see you at lunch"]
ODD_VALUES = [None, -1, 0, 3, 2**31 - 1, 2**70, 1e300, "", "text", [], [[]], {}, [0, 0]]


@pytest.fixture(autouse=True)
def no_file_left(path):
    path.unlink(missing_ok=True)


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    subject, path = SUBJECTS["phrases-default"], tmp_path_factory.mktemp("sound") / "model.lid"
    subject.fit(subject.many(20)).save(path)
    return path.read_bytes()


def write_sealed(path, arrays, version=file.FORMAT):
    """Write altered arrays under a checksum that matches them."""
    path.write_bytes(
        safetensors.numpy.save(arrays, {"lidstone": f"{version} {file._checksum(arrays)}"})
    )


def assert_refused_or_usable(subject, path):
    with contextlib.suppress(LidstoneError), np.errstate(all="ignore"):
        model = load(path)
        assert model.predict_proba(subject.probe).sum(axis=1) == pytest.approx(1)
        assert model.explain(subject.probe[:2]).height
        model.partial_fit(**subject.data(subject.many(3))).save(path)


@settings(max_examples=8 * settings().max_examples)
@given(st.data())
def test_damaged_bytes_are_refused(sound, path, data):
    start = data.draw(st.integers(0, len(sound)))
    stop = data.draw(st.sampled_from([start, start + 1, start + 8, len(sound)]))
    path.write_bytes(damaged := sound[:start] + data.draw(st.binary(max_size=8)) + sound[stop:])
    try:
        load(path).save(path)
    except LidstoneError as error:
        assert damaged != sound and str(path) in str(error)
    else:  # only padding was changed
        assert path.read_bytes() == sound


def alterations(array):
    yield from (array[:0], array[:-1], np.concatenate([array, array]), array[::-1], array[None])
    yield from (array * 0, array.astype(np.float32) + 0.5, array.astype(np.int64) - 1)
    if array.size:
        limits = np.finfo(array.dtype) if array.dtype.kind == "f" else np.iinfo(array.dtype)
        for value in (
            limits.max,
            limits.min,
            array.flat[-1] + 1,
            *[np.nan] * (array.dtype.kind == "f"),
        ):
            altered = array.copy()
            altered.flat[-1] = value
            yield altered


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@given(st.data())
def test_altered_arrays_cause_no_crash(subject, path, data):
    subject.plan.save(path, overwrite=True)
    arrays = safetensors.numpy.load(path.read_bytes())
    name = data.draw(st.sampled_from(sorted(arrays)))
    arrays[name] = np.ascontiguousarray(data.draw(st.sampled_from(list(alterations(arrays[name])))))
    write_sealed(path, arrays)
    assert_refused_or_usable(subject, path)


def places(node):
    """The path to every value in a JSON document."""
    keys = node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ()
    for key in keys:
        yield (key,)
        yield from ((key, *rest) for rest in places(node[key]))


@pytest.mark.parametrize("name", ["pairs", "phrases-default", "gaussian-textbook"])
@settings(max_examples=4 * settings().max_examples)
@given(st.data())
def test_an_altered_description_causes_no_crash(name, path, data):
    SUBJECTS[name].plan.save(path, overwrite=True)
    arrays = safetensors.numpy.load(path.read_bytes())
    description = json.loads(arrays["description"].tobytes())
    *parents, key = data.draw(st.sampled_from(list(places(description))))
    reduce(getitem, parents, description)[key] = data.draw(st.sampled_from(ODD_VALUES))
    arrays["description"] = np.frombuffer(json.dumps(description).encode(), np.uint8)
    write_sealed(path, arrays)
    assert_refused_or_usable(SUBJECTS[name], path)


@pytest.mark.parametrize(
    "content",
    [b"", b"text,label\n", pickle.dumps([1]), safetensors.numpy.save({"a": np.zeros(3)})],
    ids=["empty", "csv", "pickle", "safetensors"],
)
def test_a_foreign_file_is_refused(path, content):
    path.write_bytes(content)
    with pytest.raises(LidstoneError, match="not a Lidstone model"):
        load(path)


def test_a_newer_format_asks_for_an_upgrade(sound, path):
    write_sealed(path, safetensors.numpy.load(sound), file.FORMAT + 1)
    with pytest.raises(LidstoneError, match="Upgrade"):
        load(path)


@pytest.mark.parametrize(
    "labels", [["a", "né"], [3, -7], [True, False], [1.0, 2.0], np.array([1, 2], np.uint8)], ids=str
)
def test_labels_and_settings_keep_their_types(path, labels):
    a, b = labels
    settings = {"priors": {a: 0.1}, "costs": {(a, b): 5}, "kinds": {0: "text"}, "missing": (-999,)}
    model = NaiveBayes(**settings).fit(TEXTS, np.tile(labels, 2))
    model.save(path)
    assert load(path).get_params() == model.get_params()
    assert_array_equal(load(path).predict(TEXTS), model.predict(TEXTS), strict=True)


def test_a_large_model_is_packed_and_comes_back_whole(path):
    texts = [f"w{i} v{i % 977} {'x' * (i % 40)}" for i in range(20_000)]
    model = NaiveBayes(textbook=True, ngram_range=(1, 2)).fit(texts, np.arange(20_000) % 3)
    model.save(path)
    assert json.loads(safetensors.numpy.load(path.read_bytes())["description"].tobytes())["packed"]
    assert_array_equal(load(path).predict_proba(texts), model.predict_proba(texts))


def test_the_file_does_not_depend_on_the_order_of_rows(path):
    NaiveBayes(textbook=True).fit(TEXTS, [0, 1, 0, 1]).save(path)
    forward = path.read_bytes()
    NaiveBayes(textbook=True).fit(TEXTS[::-1], [1, 0, 1, 0]).save(path)
    assert path.read_bytes() == forward


def test_a_heavy_row_that_is_partly_forgotten_is_saved(tmp_path):
    model = NaiveBayes(textbook=True).fit(["win", "hi"], [1, 0], sample_weight=[5, 5])
    model.forget(["win", "hi"], [1, 0]).save(tmp_path / "m.lid")
    assert load(tmp_path / "m.lid").class_count_.tolist() == [4, 4]
