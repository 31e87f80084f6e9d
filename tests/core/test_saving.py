"""Saving loses nobody's data, and reading a model changes nothing."""

import copy
import os
import pickle
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest
from core.made_up import tickets
from numpy.testing import assert_array_equal
from typer.testing import CliRunner

from lidstone import LidstoneError, NaiveBayes, editing, load, merge
from lidstone.cli.app import app

ROWS = tickets(200).select("body", "label")


@pytest.fixture
def path(tmp_path):
    NaiveBayes().fit(ROWS, "label").save(tmp_path / "m.lid")
    return tmp_path / "m.lid"


def command(*words):
    assert CliRunner().invoke(app, list(map(str, words))).exit_code == 0


def rows_in(path):
    return load(path).class_count_.sum()


@pytest.mark.parametrize(
    "derive",
    [
        lambda m: m,
        copy.copy,
        copy.deepcopy,
        lambda m: pickle.loads(pickle.dumps(m)),
        lambda m: merge([m]),
    ],
)
def test_a_change_that_the_model_has_not_seen_is_not_overwritten(path, derive):
    model = derive(load(path)).partial_fit(["from python", "too"], ["help", "help"])
    command("update", path, "--text", "from a command", "--as", "help")
    link = path.with_name("link.lid")
    link.symlink_to(path)
    for name in (path, link):
        with pytest.raises(LidstoneError, match=r"has changed since.*editing.*overwrite=True"):
            model.save(name)
    assert rows_in(path) == 201
    model.save(path, overwrite=True)
    model.save(path)
    assert rows_in(path) == 202


def test_a_model_knows_the_file_that_it_saved(path):
    model = NaiveBayes().fit(ROWS[:50], "label")
    model.save(path)  # a new model may replace an old one
    command("update", path, "--text", "from a command", "--as", "help")
    with pytest.raises(LidstoneError, match="has changed since"):
        model.save(path)
    with pytest.raises(LidstoneError, match="has changed since"):
        model.fit(ROWS[:60], "label").save(path)


def test_workers_that_edit_one_file_all_land(path):
    def work(number):
        with editing(path) as model:
            model.partial_fit([f"word{number}"], ["help"])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(12)))
    assert rows_in(path) == 212


def test_an_edit_that_fails_saves_nothing(path):
    with pytest.raises(ZeroDivisionError), editing(path) as model:
        model.partial_fit(["lost"], ["help"]).score(ROWS, "label") / 0
    with pytest.raises(LidstoneError, match="already being edited"), editing(path) as model:
        model.partial_fit(["lost"], ["help"]).save(path)
    assert rows_in(path) == 200


def test_data_is_not_overwritten(path):
    ROWS.write_csv(data := path.with_name("data.csv"))
    with pytest.raises(LidstoneError, match="is not a model"):
        load(path).save(data)
    assert data.read_text() == ROWS.write_csv()


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
@pytest.mark.parametrize("how", ["python", "like", "update", "merge"])
def test_a_derived_file_is_as_private_as_its_source(path, how):
    path.chmod(0o600)
    derived = path.with_name("derived.lid")
    if how == "python":
        load(path).save(derived)
    elif how == "like":
        NaiveBayes().fit(ROWS, "label", like=load(path)).save(derived)
    else:
        more = ["--text", "hi", "--as", "help"] * (how == "update")
        command(how, path, *more, "-o", derived)
    assert stat.S_IMODE(derived.stat().st_mode) == 0o600


def test_a_pickle_holds_nothing_that_was_forgotten(path):
    model = load(path).partial_fit(["secretword"], ["help"])
    assert b"secretword" in pickle.dumps(model)
    assert b"secretword" not in pickle.dumps(model.forget(["secretword"], ["help"]))


def test_switching_refine_off_and_on_loses_nothing():
    model = NaiveBayes(refine=True).fit(ROWS, "label")
    refined, estimate = model.predict_proba(ROWS), model.estimate_
    assert len(model.set_params(refine=False).classes_) == 3
    assert (model.predict_proba(ROWS) != refined).any() and model.estimate_ is None
    assert_array_equal(model.set_params(refine=True).predict_proba(ROWS), refined)
    assert model.estimate_ == estimate


def test_writing_into_an_attribute_changes_no_answer(path):
    model = load(path)
    expected = model.predict(ROWS)
    model.classes_[0], model.class_count_[0] = "other", 1e9
    model.estimate_["intervals"]["accuracy"][0] = -1
    assert_array_equal(model.predict(ROWS), expected)
    assert model.estimate_ == load(path).estimate_


def test_a_shallow_copy_is_a_model_of_its_own(path):
    copy.copy(model := load(path)).forget(ROWS[:5], "label")
    assert model.class_count_.sum() == 200


def test_an_edit_goes_to_the_file_that_it_came_from(path, monkeypatch):
    (other := path.parent / "other").mkdir()
    monkeypatch.chdir(path.parent)
    with editing("m.lid") as model:
        model.partial_fit(["hi"], ["help"])
        monkeypatch.chdir(other)
    assert rows_in(path) == 201 and not list(other.iterdir())
