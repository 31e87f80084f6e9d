"""The compiled tokeniser against its rules in plain Python."""

import sys
import unicodedata
from itertools import pairwise

import polars as pl
import pytest
import regex
from hypothesis import given, settings
from hypothesis import strategies as st

from lidstone.kernels.strings import Strings
from lidstone.text.tokens import character_grams, tokenise

HIDDEN = regex.compile(r"\p{Default_Ignorable_Code_Point}")
UNSPACED = regex.compile(
    r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Yi}\p{Ideographic}\p{Line_Break=SA}ー]"
)
AWKWARD = "aZ_9 .$#'\t\0ßİſﬁ½ﷺé\u0301\u0323\u0345\u093f\u200b\u200d\ufe0f免が한ก\u0e33😍"


def role(character):
    category = unicodedata.category(character)
    if category[0] in "LN" or character == "_":
        return "s" if UNSPACED.match(character) and category != "Nd" else "w"
    if category == "Cc" or character in "#%&@":
        return " " if category == "Cc" else "s"
    return {"M": "m", "Z": " ", "P": "p"}.get(category[0], "s")


def plain_tokens(text, punctuation):
    """A word with its marks; or a symbol, or maybe a punctuation mark, with its marks."""
    text = regex.sub("[İı]|[iI]\u0307", "i", text)
    folded = "".join(
        unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", c).casefold()) for c in text
    )
    text = unicodedata.normalize("NFD", HIDDEN.sub("", folded.casefold()))
    found = regex.finditer(r"[wm]+|[sp]m*", "".join(map(role, text)))
    kept = (text[m.start() : m.end()] for m in found if punctuation or m[0][0] != "p")
    return [unicodedata.normalize("NFC", token) for token in kept]


def by_row(tokens):
    spellings = tokens.spellings()
    return [spellings[start:stop] for start, stop in pairwise(tokens.offsets)]


def compiled_tokens(texts, punctuation):
    return tokenise(Strings.of_series(pl.Series(texts, dtype=pl.String)), punctuation)


fragments = st.one_of(
    st.text(),
    st.text(AWKWARD),
    st.text(st.characters(max_codepoint=127), min_size=60, max_size=70),
    st.integers(0, 70).map("x".__mul__),
)
texts = st.lists(st.lists(fragments, max_size=4).map("".join), max_size=4)


@settings(max_examples=6 * settings().max_examples)
@given(texts, st.booleans())
def test_any_text(texts, punctuation):
    expected = [plain_tokens(text, punctuation) for text in texts]
    assert by_row(compiled_tokens(texts, punctuation)) == expected
    assert by_row(tokenise(Strings.of_list(texts), punctuation)) == expected


def test_every_assigned_character():
    characters = map(chr, range(sys.maxunicode + 1))
    assigned = [c for c in characters if unicodedata.category(c) not in ("Cn", "Co", "Cs")]
    others = [c for i, c in enumerate(assigned) if unicodedata.category(c) != "Lo" or i % 7 == 0]
    texts = ["a".join(others[i : i + 50]) for i in range(0, len(others), 50)]
    for text, found in zip(texts, by_row(compiled_tokens(texts, True)), strict=True):
        assert found == plain_tokens(text, True)


@pytest.mark.parametrize("wide", ["Ж", "漢", "😀"])
def test_a_wide_character_at_each_place_in_a_block(wide):
    texts = ["x" * before + wide + "y" * after for before in range(132) for after in (0, 1, 70)]
    assert by_row(compiled_tokens(texts, True)) == [plain_tokens(text, True) for text in texts]


def test_the_lane_for_ascii_agrees_with_the_rest():
    text = "".join(f"a{chr(point)}B" for point in range(128))
    for punctuation in (True, False):
        assert by_row(compiled_tokens([text], punctuation)) == [plain_tokens(text, punctuation)]


@given(texts)
def test_keys_are_equal_when_tokens_are(texts):
    tokens = compiled_tokens(texts + texts[::-1], True)
    spellings, keys = tokens.spellings(), tokens.keys.tolist()
    assert len(set(spellings)) == len(set(keys)) == len(set(zip(spellings, keys, strict=True)))


@given(texts, st.integers(1, 4), st.integers(0, 2))
def test_character_grams(texts, shortest, more):
    tokens = compiled_tokens(texts, True)
    grams = by_row(character_grams(tokens, shortest, shortest + more))
    for words, found in zip(by_row(tokens), grams, strict=True):
        line = unicodedata.normalize("NFD", " ".join(["", *words, ""]))
        spans = ((i, i + n) for i in range(len(line)) for n in range(shortest, shortest + more + 1))
        assert found == [
            unicodedata.normalize("NFC", line[i:j]) for i, j in spans if j <= len(line)
        ]


@pytest.mark.parametrize("text", ["ﷺ" * 5000, "a" + "\u0301" * 5000, "x" * 100_000, "!" * 5000])
def test_extreme_texts(text):
    assert by_row(compiled_tokens([text], True)) == [plain_tokens(text, True)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("मुझे पैसे दो", ["मुझे", "पैसे", "दो"]),
        ("Win $5, ＦＲＥＥ!", ["win", "$", "5", "free"]),
        ("re\u0301sume\u0301 RÉSUMÉ", ["résumé", "résumé"]),
        ("免费iPhone", ["免", "费", "iphone"]),
        ("안녕 하세요", ["안녕", "하세요"]),
        ("lone \ud800 half", ["lone", "half"]),
    ],
)
def test_examples(text, expected):
    assert by_row(tokenise(Strings.of_list([text]), False)) == [expected]
