"""The real sentence encoder, which is downloaded on first use."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from core.subjects import ENCODER
from few_labels.checks import assert_same_counts, explained
from numpy.testing import assert_allclose

from lidstone import LidstoneError, NaiveBayes, load, merge
from lidstone.kernels.strings import Strings
from lidstone.text import encoder

pytest.importorskip("onnxruntime")

MESSAGES = pl.read_csv(Path(__file__).parents[2] / "examples" / "messages.csv")
TEXTS, LABELS = MESSAGES["text"].to_list(), MESSAGES["label"].to_list()
FILES = ["onnx/model.onnx", "tokenizer.json"]


@pytest.fixture(scope="module")
def model():
    return NaiveBayes(encoder=ENCODER).fit(TEXTS, LABELS)


@pytest.fixture
def folder(model, tmp_path):
    """A copy of the encoder."""
    (tmp_path / "copy/onnx").mkdir(parents=True)
    for name, file in zip(FILES, encoder._from_hub(ENCODER), strict=True):
        shutil.copyfile(file, tmp_path / "copy" / name)
    yield tmp_path / "copy"
    shutil.rmtree(tmp_path / "copy", ignore_errors=True)


def run_offline(code, cache):
    """What the code prints in a new process, with an empty cache and the hub turned off."""
    env = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(cache), "HF_HUB_CACHE": str(cache)}
    command = [sys.executable, "-c", f"import sys, lidstone\n{code}"]
    return subprocess.run(command, env=env, stdout=subprocess.PIPE, text=True, check=True).stdout


def test_it_knows_words_that_no_row_had():
    texts = ["my dog barks", "cats purr", "horses gallop", "my car broke", "bus fare", "slow train"]
    model = NaiveBayes(encoder=ENCODER).fit(texts, ["animal"] * 3 + ["vehicle"] * 3)
    assert model.predict(["puppy", "kitten", "taxi", "tram"]).tolist() == [
        *["animal"] * 2,
        *["vehicle"] * 2,
    ]


def test_a_vector_is_the_same_alone_and_in_a_batch():
    texts, files = [*TEXTS[:30], "", " ", "é 免费", "long " * 3000], encoder._from_hub(ENCODER)
    one, other = encoder.Encoder(*files), encoder.Encoder(*files)  # neither remembers any text
    alone = np.concatenate([one.vectors(Strings.of_list([text])) for text in texts])
    other.prepare(Strings.of_list(texts), 2)
    assert_allclose(other.vectors(Strings.of_list(texts)), alone, atol=1e-7)
    assert np.flatnonzero(np.isnan(alone[:, 0])).tolist() == [30, 31]
    assert_allclose(np.linalg.norm(np.delete(alone, [30, 31], 0), axis=1), 1, atol=1e-6)


def test_a_fit_encodes_each_text_once(model, monkeypatch):
    run, encoded = encoder.Encoder._run, []

    def counting(self, token_ids):
        encoded.extend(token_ids)
        return run(self, token_ids)

    monkeypatch.setattr(encoder.Encoder, "_run", counting)
    texts = [f"{text} (number {number})" for number, text in enumerate(TEXTS[:90])]
    NaiveBayes(encoder=ENCODER).fit(texts[:60] * 2, LABELS[:60] * 2, unlabelled=texts[50:])
    assert len(encoded) == len(texts)


def test_a_folder_stands_for_the_hub(model, folder, tmp_path):
    expected = model.predict_proba(TEXTS[:5])
    NaiveBayes(encoder=folder).fit(TEXTS, LABELS).save(tmp_path / "model.lid")
    assert_allclose(load(tmp_path / "model.lid").predict_proba(TEXTS[:5]), expected, atol=1e-6)
    shutil.rmtree(folder)
    moved = load(tmp_path / "model.lid").set_params(encoder=ENCODER)
    assert_allclose(moved.predict_proba(TEXTS[:5]), expected, atol=1e-6)


def test_another_encoder_is_refused(model, folder, tmp_path):
    with (folder / "tokenizer.json").open("a") as file:
        file.write("\n")
    model.save(tmp_path / "model.lid")
    with pytest.raises(LidstoneError, match="not the one that the model learned with"):
        load(tmp_path / "model.lid").set_params(encoder=folder).predict(TEXTS)
    for name in (folder, None):
        with pytest.raises(LidstoneError, match="encoders differ"):
            merge([model, NaiveBayes(encoder=name).fit(TEXTS[:10], LABELS[:10])])


def test_what_cannot_be_encoded_is_refused(tmp_path):
    with pytest.raises(LidstoneError, match=r"holds no encoder.*tokenizer\.json"):
        NaiveBayes(encoder=tmp_path).fit(TEXTS, LABELS)
    with pytest.raises(LidstoneError, match="no column is text"):
        NaiveBayes(encoder=ENCODER).fit([[0.5], [1.5]], [0, 1])
    with pytest.raises(LidstoneError, match="textbook"):
        NaiveBayes(encoder=ENCODER, textbook=True).fit(TEXTS, LABELS)


def test_without_a_network_the_error_says_how_to_use_a_folder(tmp_path):
    code = f"""try: lidstone.NaiveBayes(encoder={ENCODER!r}).fit(["a b", "c d"], [0, 1])
except lidstone.LidstoneError as error: print(error)"""
    message = run_offline(code, tmp_path)
    assert all(part in message for part in [ENCODER, "into a folder", *FILES])


def test_nothing_is_imported_or_downloaded_unless_an_encoder_is_named(tmp_path):
    code = f"""lidstone.NaiveBayes().fit({TEXTS}, {LABELS}).explain(["hello"])
print([name for name in ("huggingface_hub", "onnxruntime", "tokenizers") if name in sys.modules])"""
    assert run_offline(code, tmp_path) == "[]\n"
    assert not list(tmp_path.iterdir())


def test_updating_forgetting_and_merging_are_exact(model):
    def part(rows):
        return NaiveBayes().fit(TEXTS[rows], LABELS[rows], like=model)

    first, second, probe = part(slice(100)), part(slice(100, None)), TEXTS[::10]
    assert_same_counts(merge([first, second]), model, probe)
    encoder._opened.cache_clear()  # so that texts are encoded again, in other batches
    assert_same_counts(first.partial_fit(TEXTS[100:], LABELS[100:]), model, probe)
    assert_same_counts(first.forget(TEXTS[:100], LABELS[:100]), second, probe)


def test_an_explanation_has_one_line_for_the_meaning(model):
    lines = explained(model, ["claim your reward", "see you soon", ""])
    assert lines.filter(value="(meaning)")["row"].to_list() == [0, 1]
