"""Exports of texts, in every script."""

import subprocess
import sys
import unicodedata
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import lidstone
from lidstone import LidstoneError, NaiveBayes

MESSAGES = pl.read_csv(Path(__file__).parents[2] / "examples/messages.csv")
ODD = [
    "İstanbul ıslak I\u0307yi STRASSE Straße ΟΔΌΣ ὀδός ǅ ﬁn ᏣᎳᎩ",
    "น้ำดื่ม 東京タワー ｶﾞｽ 한국어 नमस्ते مَرْحَبًا ﷺ ١٢ ๑๒",
    "e\u0301\u0323 e\u0323\u0301 \u0301x !\u0301 zero\u200bwidth so\u00adft 👩\u200d🔬 ❤️ 𝐁𝐨𝐥𝐝",
    "__proto__ constructor </script> ''' \"\"\" \\ ${x} `a` \u2028 \0 a_b #1 50% it's",
    "",
    "!?",
]


def texts(seed):
    random = np.random.default_rng(seed)
    letters = [
        c
        for c in map(chr, random.integers(1, 0x1F700, 6000) >> random.integers(0, 8, 6000))
        if unicodedata.category(c) not in ("Cn", "Cs")
    ]
    return (
        MESSAGES["text"].to_list()
        + ODD
        + ["".join(letters[at : at + 30]) for at in range(0, 3000, 30)]
    )


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"textbook": True, "ngram_range": (1, 3), "char_ngrams": (2, 3), "alpha": 0.1},
        {"char_ngrams": (2, 5), "stop_words": ["The", "to", "Straße"], "costs": {(0, 1): 5}},
        {"ngram_range": (2, 2), "min_df": 2},
        {"ngram_range": False, "char_ngrams": (1, 2)},
        {"refine": True},
    ],
    ids=str,
)
def test_every_script_and_setting(script, settings):
    X = texts(0)
    model = NaiveBayes(**settings).fit(
        X, [len(text) % 3 if at > 149 else at % 2 for at, text in enumerate(X)]
    )
    script.check(model, X + [text[::-1].swapcase() for text in X[150:]])


def test_after_forgetting_and_unlabelled_rows(script):
    model = NaiveBayes().fit(MESSAGES[:60], "label", unlabelled=MESSAGES.select("text"))
    script.check(model.forget(MESSAGES[:20], "label"), texts(1))


def test_text_and_tokens_beside_other_columns(script):
    frame = MESSAGES.with_columns(
        size=pl.col("text").str.len_chars(),
        tags=pl.col("text").str.split(" ").list.head(3).list.concat(pl.lit("C++ 11")),
        text=pl.when(pl.col("text").str.contains("!").not_()).then("text"),
    )
    script.check(NaiveBayes().fit(frame, "label"), frame.drop("label"))


@pytest.mark.parametrize("name", ["format-1-texts", "format-2-refined"])
def test_earlier_files(script, name):
    model = lidstone.load(Path(__file__).parents[1] / f"golden/{name}.lid")
    script.check(model, model.sample(40, random_state=0)[0])


def test_pruning_fits_the_size_and_reports_its_true_cost(script):
    model, new = NaiveBayes().fit(MESSAGES[::2], "label"), MESSAGES[1::2]
    most = model.export(script.path)["bytes"] - 8000
    report = model.export(script.path, new, "label", max_bytes=most)
    assert 0.8 * most < report["bytes"] == script.path.stat().st_size <= most
    assert 0 < report["features_kept"] < report["information_kept"] < 1
    assert report["unpruned_accuracy"] == model.score(new, "label")
    labels, _ = script.answers(model, new["text"].to_list(), max_bytes=most)
    assert report["accuracy"] == pytest.approx((new["label"] == pl.Series(labels)).mean())
    with pytest.raises(LidstoneError, match="without any the file takes"):
        model.export(script.path, max_bytes=100)


def test_the_command_writes_a_file_that_needs_no_package(tmp_path):
    NaiveBayes().fit(MESSAGES, "label").save(tmp_path / "m.lid")
    MESSAGES.write_csv(tmp_path / "rows.csv")

    def run(*arguments):
        return subprocess.run(
            [sys.executable, *arguments], cwd=tmp_path, capture_output=True, text=True
        )

    done = run("-m", "lidstone", "export", "m.lid", "rows.csv", "-o", "m.py", "--max-bytes", "30k")
    assert "Accuracy goes from" in done.stderr and (tmp_path / "m.py").stat().st_size <= 30_000
    assert run("-S", "-c", "import m; print(m.predict('Claim a free prize'))").stdout == "spam\n"


def test_a_batch_is_not_taken_for_one_text(script):
    with pytest.raises((TypeError, ValueError), match="one text at a time"):
        script.answers(NaiveBayes().fit(MESSAGES, "label"), [["a prize", "lunch"]])
