"""What was acknowledged counts once, whatever happens to the process and the file."""

import shutil

import pytest
from core.made_up import tickets

from lidstone import LidstoneError, NaiveBayes, editing, load
from lidstone.server.journal import Feedback, Journal, refuse_if_served
from lidstone.server.store import Store

SECRET = "zorb quux, and THEN plugh"


def counts(store):
    return store.read(lambda m: dict(zip(m.classes.tolist(), m.label_weight, strict=True)))


def rows(store):
    return sum(counts(store).values())


def crashed(store):
    store.journal._db.close()
    return Store(store.path)


def test_an_id_counts_once_moves_and_forgets_across_restarts(path):
    before = counts(store := Store(path))
    assert store.teach([Feedback(SECRET, "fraud", 7)])["learned"] == 1
    store = crashed(store)
    assert store.teach([Feedback(SECRET, "fraud", "7")])["repeated"] == 1
    store.close()
    store = Store(path)
    assert store.teach([Feedback(SECRET, "new", 7)])["moved"] == 1
    assert counts(store) == before | {"new": 1}
    with pytest.raises(LidstoneError, match="other cells"):
        store.teach([Feedback("another", "fraud", 7)])
    for name in "forgotten", "repeated":
        assert store.teach([Feedback(SECRET, "fraud", 7)], forgetting=True)[name] == 1
    assert counts(crashed(store)) == before


def test_a_request_is_all_or_nothing(path):
    (store := Store(path)).teach([Feedback(SECRET, "fraud", 1)])
    before = counts(store)
    with pytest.raises(LidstoneError):
        store.teach([Feedback(SECRET, "new", 1), Feedback("more", ["a", "b"], 2)])
    assert counts(store) == before == counts(crashed(store))


@pytest.mark.parametrize("saved", [False, True])
def test_a_crash_while_saving_and_then_a_command(path, monkeypatch, saved):
    (store := Store(path)).teach([Feedback(SECRET, "fraud")])
    if saved:
        with monkeypatch.context() as patch:
            patch.setattr(Journal, "drop_steps_to", lambda *_: None)
            store.save()
    with editing(path) as model:
        more = tickets(2000, seed=1)
        model.partial_fit(more["body"], more["label"])
    crashed(store).close()
    assert load(path).class_count_.sum() == 2301
    assert [file.name for file in path.parent.iterdir()] == ["m.lid"]


def test_another_programs_change_is_neither_lost_nor_ignored(path):
    (store := Store(path)).teach([Feedback(SECRET, "fraud")])
    with editing(path) as model:
        model.partial_fit(["from a command"], ["fraud"])
    store.refresh()
    assert rows(store) == 302
    with editing(path) as model:
        model.partial_fit(["and another"], ["fraud"])
    store.close()
    assert load(path).class_count_.sum() == 303


@pytest.mark.parametrize("how", ["backup", "training"])
def test_a_replaced_model_can_be_taught_the_same_id(path, how):
    shutil.copy(path, backup := path.with_name("backup"))
    (store := Store(path)).teach([Feedback(SECRET, "fraud", 1)])
    store.save()
    if how == "backup":
        shutil.copy(backup, path)
    else:
        NaiveBayes().fit(tickets(300, 1)["body"], tickets(300, 1)["label"]).save(path)
    assert store.teach([Feedback(SECRET, "fraud", 1)])["learned"] == 1 and rows(store) == 301


def test_a_damaged_file_is_not_served_or_overwritten(path, caplog):
    (store := Store(path)).teach([Feedback(SECRET, "fraud")])
    good = path.read_bytes()
    path.write_bytes(b"not a model")
    with pytest.raises(LidstoneError, match="not a model"):
        store.close()
    path.write_bytes(good)
    assert rows(Store(path)) == 301


def test_rows_are_private_and_leave_the_disk_when_saved(path):
    def holders():
        return [file for file in path.parent.iterdir() if SECRET.encode() in file.read_bytes()]

    (store := Store(path)).teach([Feedback(SECRET, "fraud", SECRET)])
    assert {file.stat().st_mode & 0o77 for file in holders()} == {0}
    store.save()
    assert not holders()


def test_one_server_to_a_model(path):
    first = Store(path)
    with pytest.raises(LidstoneError, match="other server"):
        Store(path)
    assert rows(Store(path, read_only=True)) == rows(first)


@pytest.mark.parametrize("backed_up", [False, True])
@pytest.mark.parametrize("move_saved", [False, True])
def test_a_backup_brings_back_an_ids_earlier_label(path, backed_up, move_saved):
    before, backup = counts(store := Store(path)), path.read_bytes()
    store.teach([Feedback(SECRET, "fraud", 1)])
    store.save()
    backup = path.read_bytes() if backed_up else backup
    store.teach([Feedback("other", "fraud", 2)])
    store.save()
    store.teach([Feedback(SECRET, "new", 1)])
    if move_saved:
        store.save()
    path.write_bytes(backup)
    store.teach([Feedback(SECRET, "new", 1)])
    assert counts(store) == before | {"new": 1} == counts(crashed(store))


def test_ids_of_a_renamed_class(path):
    (store := Store(path)).teach([Feedback(SECRET, "fraud", 1)])
    with pytest.raises(LidstoneError, match="Stop it first"):
        refuse_if_served(path)
    store.close()
    refuse_if_served(path)
    with editing(path) as model:
        model.relabel({"fraud": "theft"})
    with pytest.raises(LidstoneError, match="no longer a class"):
        (store := Store(path)).teach([Feedback(SECRET, "theft", 1)])
    store.teach([Feedback(SECRET, "theft", 1)], forgetting=True)
    assert rows(store) == 300


def test_a_mail_filter_takes_no_third_label(tmp_path):
    store = Store(tmp_path / "mail.lid", for_mail=True)
    store.teach([Feedback("win", "spam"), Feedback("lunch", "ham")])
    with pytest.raises(LidstoneError, match="only the labels"):
        store.teach([Feedback("prize", "Spam")])


@pytest.mark.parametrize("saved", [False, True])
@pytest.mark.parametrize("forgetting", [False, True])
def test_feedback_is_corrected_at_the_weight_that_it_has_faded_to(path, saved, forgetting):
    before = counts(store := Store(path))
    store.teach([Feedback(SECRET, "fraud", 1)])
    if saved:
        store.save()
    with editing(path) as model:
        model.fade(0.5)
    store.teach([Feedback(SECRET, "new", 1)], forgetting)
    expected = {label: count / 2 for label, count in before.items()} | {"new": 1}
    assert counts(crashed(store)) | {"new": 1} == pytest.approx(expected)
    assert ("new" in counts(store)) != forgetting
