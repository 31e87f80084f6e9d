"""Ordinary input that looks a little like an export's oddities is read as it is."""

import polars as pl
import pytest

import lidstone
from lidstone.files.markup import shown_text


def read(tmp_path, text, name="data.csv", **options):
    (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return pl.concat(lidstone.read(path, **options).batches())


@pytest.mark.parametrize(
    ("text", "shape"),
    [
        ("title,review\nMisleading title,My first review here\nGood,Fine\nBad,Poor\n", (3, 2)),
        ('a,b,city\n"$1,200",$300,Rome\n5,6,Oslo\n7,8,Bern\n9,1,Riga\n', (4, 3)),
        ("note,a,b\nhello there,unknown,refused\nfine,1,2\nwell,3,4\nso,5,6\n", (4, 3)),
        ("text,note\nignore,\nhello,a\nbye,b\n", (3, 2)),
        ("ticket,cabin,fare\n113803,C1,5\n17463,E4,6\nPC 17599,,7\nA/5 21171,B2,8\n", (4, 3)),
        ('text,label\n"Hi Bob,\nThanks for this,\nRegards,\nAl",b\nhello,a\n', (2, 2)),
        ("Response,Response,Response\nYes,No,Yes\nNo,Yes,Yes\n", (2, 3)),
    ],
)
def test_no_row_or_column_is_lost(tmp_path, text, shape):
    assert read(tmp_path, text).shape == shape


@pytest.mark.parametrize(
    "text",
    [
        "text me at 5\ncall me at 6\n",
        "".join(f"Order {1000 + i} shipped\n" for i in range(30)),
        "@united thanks\nhello\n+1 to that\nfoo bar\n",
        ">quoted reply\nCONGRATULATIONS\nhello\n",
        "1 10:30\n2 11:45\n",
    ],
)
def test_short_texts_stay_texts(tmp_path, text):
    assert (
        read(tmp_path, text, "new.txt", expected=["text"]).to_series().to_list()
        == text.splitlines()
    )


def test_a_file_named_alone_takes_no_column_from_its_folder(tmp_path):
    assert read(tmp_path, "a,b\n1,2\n", "lr=0.1/data.csv").columns == ["a", "b"]


def test_documents_with_numbered_names_are_no_table(tmp_path):
    for label in ("ham", "spam"):
        (tmp_path / label).mkdir()
        (tmp_path / label / "202400_1").write_text("One line.\nAnd another.\n")
    assert pl.concat(lidstone.read(tmp_path).batches())["label"].to_list() == ["ham", "spam"]


def test_doors_are_no_debits():
    frame = pl.DataFrame({"body": ["2dr", "4DR"] * 20})
    assert lidstone.NaiveBayes().fit(frame, [0, 1] * 20).kinds_ == {"body": "categorical"}


@pytest.mark.parametrize(
    "html",
    [
        '<div style="background:#036"><p style="background:rgba(255,255,255,.15);color:#fff">Sale',
        '<div style="background:#000;color:rgb(255 255 255)">Sale',
        '<div style="background:#000;color:var(--fg)">Sale',
        '<div style="background:rebeccapurple;color:#fff">Sale',
        "<style>p[class=h]{background:#000}</style><p class=h style=color:#fff>Sale",
        "<link rel=stylesheet href=a.css><p class=h style=color:#fff>Sale",
        "<style>.d{display:none}@media (min-width:480px){.d{display:block}}</style><p class=d>Sale",
        '<body bgcolor="#0000ff" link="#ffffff"><a href="cid:1">Sale</a>',
    ],
)
def test_text_that_may_be_visible_is_kept(html):
    assert shown_text(html) == ("Sale", False)


def test_no_picture_is_no_excuse():
    assert shown_text('<p style="background-image:none;color:#fff">Sale') == ("", True)
