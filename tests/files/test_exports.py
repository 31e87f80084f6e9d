"""What survey tools, trackers, banks and `cat` write. The files in exports/ are made up."""

import csv
import io
import random
from contextlib import suppress
from datetime import date
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from typer.testing import CliRunner

import lidstone
from lidstone import NaiveBayes
from lidstone.cli.app import app
from lidstone.columns.cells import SPELLINGS, detect, parse, restore
from lidstone.errors import CellError, LidstoneError
from lidstone.files import read, stream

EXPORTS = Path(__file__).parent / "exports"
ROWS = "".join(f"2024-01-{day:02},shop {day},{day}.50\n" for day in range(1, 21))
STATEMENT = f"date,text,amount\n{ROWS}"


@pytest.fixture(params=[37, 1 << 20])
def chunks(request, monkeypatch):
    monkeypatch.setattr(stream, "CHUNK_BYTES", request.param)


@pytest.fixture
def run(tmp_path):
    def run(command, name, *options):
        model, data = tmp_path / "model.lid", EXPORTS / name
        paths = [data, "-o", model] if command == "train" else [model, data]
        words = [command, *map(str, paths), *options]
        result = CliRunner().invoke(app, words, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result

    return run


def answers(result):
    return list(csv.DictReader(io.StringIO(result.stdout)))


def fit(cells, **settings):
    """A model of one column, whose first half is of one class."""
    labels = np.arange(len(cells)) >= len(cells) / 2
    return NaiveBayes(**settings).fit(pl.DataFrame({"x": cells}), labels)


def ask(model, *cells):
    return model.predict_proba(pl.DataFrame({"x": cells}))[:, 1]


@pytest.mark.parametrize("expected", [(), ("Q3",), ("Progress",)])
def test_a_survey_has_three_header_rows(expected):
    frame = read(EXPORTS / "qualtrics.csv", expected=expected).collect()
    assert (frame.height, frame["Q3"].n_unique()) == (40, 2)


def test_joined_surveys_repeat_all_their_header_rows(load):
    assert len(load((EXPORTS / "qualtrics.csv").read_bytes() * 2, expected=["Q3"])["Q3"]) == 80


@pytest.mark.parametrize(
    "rows",
    ["continuous,string,discrete\n,meta,class\n", "Your age,Why?,Verdict\n", "Age,Why?,Kind\n"],
)
def test_types_roles_and_descriptions_are_no_rows(load, rows):
    data = "".join(f"{20 + n},note {n},{'ab'[n % 2]}\n" for n in range(9))
    assert len(load(f"age,why,kind\n{rows}{data}", expected=["kind"])["age"]) == 9


def test_a_first_row_with_a_word_among_numbers_is_data(load):
    assert len(load("age,text\nunknown,hello\n1,a b\n2,c d\n3,e f\n")["age"]) == 4


def test_a_list_may_take_fewer_columns_than_in_training(run):
    run("train", "jira_january.csv", "--label", "Team")
    assert len(answers(run("predict", "jira_new.csv"))) == 4


def test_repeats_are_one_text(make):
    paths = make("id,tag,tag,tag\n1,a,,b\n2,,,\n3,,c,c\n", "a.csv"), make("id,tag\n4,d\n", "b.csv")
    source = read(*paths)
    assert source.collect()["tag"].to_list() == ["a b", None, "c", "d"]
    assert source.texts == ["tag"]


def test_repeats_stay_apart_for_a_model_that_knows_them_so(load):
    assert list(load("id,tag,tag\n1,a,b\n", expected=["tag", "tag_2"])) == ["id", "tag", "tag_2"]


def test_debits_are_negative(caplog):
    amounts = read(EXPORTS / "amount_dr_cr.csv").collect()["Amount"]
    assert list(parse(amounts, detect(amounts))[2:4]) == [-101.06, 3257.48]
    cells = pl.Series(["1,200.50Dr", "$5 cr.", "DR 7.25", "£3.00 DR", "2,5 CR"])
    assert_array_equal(parse(cells, "1.5"), [-1200.5, 5, -7.25, -3, 2.5])
    assert detect(pl.Series(["CR1234", "DR 1235"])) is None
    fit([f"{n}.25" for n in range(30)] + ["9.00 CR"] * 4)
    assert "mark them with DR" in caplog.text


def test_a_statement_ends_in_a_balance(run):
    run("train", "statement_train.csv", "--label", "Kategorie")
    result = run("predict", "statement_footer.csv")
    assert len(answers(result)) == 5
    assert "row 12: skipped as a footer" in result.stderr


@pytest.mark.parametrize(
    "footer", ["End of statement\n", "Balance,,9.99\n", "\nOpening,1.00\nClosing,2.00\n\n"]
)
def test_footers_are_skipped(load, chunks, footer, caplog):
    assert load(STATEMENT + footer) == load(STATEMENT)
    assert "skipped as a footer" in caplog.text


@pytest.mark.parametrize("row", ["pending,shop,1.00\n", ",shop\n", "NA,shop,\n", "2024-02-01,x\n"])
def test_a_last_row_that_may_be_data_is_kept(load, row):
    assert len(load(STATEMENT + row)["date"]) == 21


def test_absent_last_cells_are_empty(chunks, caplog):
    frame = read(EXPORTS / "continuation_rows.csv").collect()
    assert frame.height == 4
    assert frame.row(3) == (None, None, "PETROMAX SPRINGFIELD", None, None)
    assert "row 3: it has fewer cells" in caplog.text


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("header", ["label,text", '"label","text"'])
def test_joined_files_have_a_mark_each(load, chunks, encoding, header):
    content = f"{header}\r\na,é\r\nb,y\r\n".encode(encoding) * 9
    assert load(content, expected=["label"])["label"] == ["a", "b"] * 9


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("between", [1, 100])
def test_a_quote_may_not_swallow_whole_rows(load, chunks, between, end):
    lines = ["id,text,label", "0,a,x", '1,"best tv,x', *["2,b c,y"] * between, '3,size 55",y', ""]
    text = end.join(lines)
    with pytest.raises(LidstoneError, match=f"row 3: a quote opens here and joins {between + 2} "):
        load(text, expected=["label"])
    assert len(load(text, expected=["label"], quote=False)["id"]) == between + 3
    assert len(load(text, expected=["label"], quote=True)["id"]) == 2


def test_two_lines_that_look_like_rows_get_a_warning_and_prose_none(load, caplog):
    assert load('label,text\na,"Hi\nyes, do\nthanks, Al"\n', header=True)["label"] == ["a"]
    assert "quote" not in caplog.text
    assert load('label,text\na,"it is\n1,000"\n', header=True)["label"] == ["a"]
    assert "joins 2 lines" in caplog.text


@pytest.mark.parametrize("row", [1, 2, 32])
def test_one_bad_byte_does_not_change_the_encoding(load, row):
    lines = [b"text,label", *["café,a".encode()] * 40]
    lines[row - 1] = b"\xff" + lines[row - 1]
    with pytest.raises(LidstoneError, match=f"row {row}: the text is not valid utf-8"):
        load(b"\n".join(lines))


def test_a_code_for_no_value_is_pointed_out_and_can_be_declared(run, tmp_path):
    warned = run("train", "sentinel_minus9.csv", "--label", "outcome").stderr
    assert "--missing chol=-9" in warned
    options = "--label", "outcome", "--missing", "chol=-9", "--missing", "Smoker=9"
    assert "lies apart" not in run("train", "sentinel_minus9.csv", *options).stderr
    model = lidstone.load(tmp_path / "model.lid")
    rows = np.array([[9, 130, 200, 9], [9, 130, 200, np.nan]])
    frame = pl.DataFrame(rows, ["age", "sbp", "chol", "smoker"], orient="row")
    coded, blank = model.predict_proba(frame)
    assert_array_equal(coded, blank)


def test_a_code_holds_for_its_own_column_of_an_array():
    X = np.random.default_rng(0).integers(5, 12, (200, 2)).astype(float)
    y, blanked = X.sum(axis=1) > 16, np.where((X == 9) & [False, True], np.nan, X)
    expected = NaiveBayes().fit(blanked, y).predict_proba(blanked)
    assert_allclose(NaiveBayes(missing=["x1=9"]).fit(X, y).predict_proba(X), expected)


def test_a_code_for_an_unknown_column_is_pointed_out(caplog):
    fit(range(40), missing=["smokr=9", ">=5"])
    assert "'smokr=9', but no feature" in caplog.text
    assert ">=5" not in caplog.text


@pytest.mark.parametrize(
    ("cells", "warns"),
    [([*range(40), 999, 999], True), ([*range(100), 99], False), ([*range(-9, 30), -9], False)],
)
def test_only_a_code_that_lies_apart_is_pointed_out(cells, warns, caplog):
    fit(cells)
    assert ("lies apart" in caplog.text) == warns


@pytest.mark.parametrize("form", ["15/03/{}", "{}-03-15", None])
def test_two_digit_years_follow_the_full_ones(form):
    years = list(range(1930, 2000)) * 2
    model = fit([form.format(y) if form else date(y, 3, 15) for y in sorted(years)])
    assert_array_equal(ask(model, "15/03/50", "15/03/95"), ask(model, "15/03/1950", "15/03/1995"))


def test_two_digit_years_beside_full_ones_train_the_clean_model():
    clean = [f"15/03/{year}" for year in sorted(list(range(1930, 2000)) * 2)]
    mixed = [cell[:6] + cell[8:] if row % 2 else cell for row, cell in enumerate(clean)]
    assert_array_equal(ask(fit(mixed), *clean), ask(fit(clean), *clean))


def test_a_percentage_needs_its_sign():
    model = fit([f"{n}%" for n in range(0, 200, 2)])
    assert_array_equal(ask(model, "0.1", "0"), ask(model, "10%", "0%"))
    assert ask(model, "150%") > 0.5
    for cell in ("10", 10):
        with pytest.raises(CellError, match="no % sign in a column of percentages"):
            ask(model, cell)
    for spelling in ("1.5%", "1,5%"):
        values = np.array([1.5, np.nan, 0.25])
        assert_allclose(parse(restore(values, spelling), spelling), values)


@pytest.mark.parametrize("kind", [str, int])
def test_long_codes_stay_apart(kind):
    first, second = kind(1234567890123456781), kind(1234567890123456782)
    low, high = ask(fit([first] * 30 + [second] * 30), first, second)
    assert low < 0.1 < 0.9 < high


def mutated(draw, data):
    pieces = [*(bytes([byte]) for byte in b'",;\t\r\n \x00\xff\xe9-.:%e9'), b"\xef\xbb\xbf", b""]
    for _ in range(draw.randint(1, 6)):
        at, other = draw.randint(0, len(data)), draw.randint(0, len(data))
        piece = draw.choice([*pieces, data[other : other + 30]]) * draw.choice([1, 1, 1, 2, 9])
        data = data[:at] + piece + data[at + draw.choice([0, 0, 1, 3, 40, 900]) :]
    return data


def read_mutated_file(seed, make):
    draw = random.Random(seed)
    sample = draw.choice(sorted(EXPORTS.iterdir())).read_bytes()[: draw.choice([20, 200, 900])]
    options = [{}, {"header": True}, {"header": False}, {"skip_rows": 1}, {"quote": False}]
    options += [{"expected": ["Labels", "Q3"]}, {"names": list("abcde")}, {"encoding": "utf-8"}]
    with suppress(LidstoneError):
        read(make(mutated(draw, sample)), **draw.choice(options)).collect()


def read_mutated_cells(seed):
    draw = random.Random(seed)
    samples = ["1,234.50 DR", "(€1.234,5)", "12.5%", "<=1e3", "2:30:05.5 pm", "15/03/50", "１２²"]
    samples += ["0001-01-01T00:00:00+05:30", "Tue, 31 Dec 9999 23:30:00 -0900 (X)", "31DEC24"]
    sample = draw.choice(samples).encode()
    cells = pl.Series([mutated(draw, sample).decode(errors="ignore") for _ in range(3)])
    detect(cells)
    for spelling in (*SPELLINGS, "1.5%", "d/m/y from 1900"):
        with suppress(CellError):
            parse(cells[:1], spelling)


def test_mutated_input_is_read_or_refused(make):
    for seed in range(150):
        read_mutated_file(seed, make)
        read_mutated_cells(seed)
