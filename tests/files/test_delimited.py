import bz2
import csv
import gzip
import io

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lidstone.errors import LidstoneError
from lidstone.files import read, stream

CLEAN = 'name,weight,kind\nAl,001,NA\n"Bo, ""Jr""",2.5,café\nCy,,None\nDi,4,café\nEd,5,NA\n'
CELLS = {
    "name": ["Al", 'Bo, "Jr"', "Cy", "Di", "Ed"],
    "weight": ["001", "2.5", None, "4", "5"],
    "kind": ["NA", "café", "None", "café", "NA"],
}
HEADER, BODY = CLEAN.split("\n", 1)


def separated(separator):
    return CLEAN.replace(",", separator).replace(f"Bo{separator}", "Bo,")


VARIANTS = {
    "clean": CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no final line end": CLEAN.rstrip(),
    "semicolons": separated(";"),
    "tabs": separated("\t"),
    "pipes": separated("|"),
    "spaces": separated(", ").replace("\n", " \n").replace("Di", "\xa0Di"),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "cp1252": CLEAN.encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode()),
    "bz2": bz2.compress(CLEAN.encode()),
    "zstd": pa.compress(CLEAN.encode(), "zstd", asbytes=True),
    "title": "Report, first quarter\n\n" + CLEAN,
    "padded title": "Report,,\n,,\n" + CLEAN,
    "sep line": "sep=;\n" + separated(";"),
    "group header": "Who,What,\n" + CLEAN,
    "units": f"{HEADER}\n,kg,\n{BODY}",
    "totals": CLEAN + "Total,12.5,\n",
    "empty rows": CLEAN.replace("Cy", "\n,,\n  \nCy") + "\n\n",
    "unnamed columns": CLEAN.replace("\n", ",,\n"),
    "trailing separators": f"{HEADER}\n" + BODY.replace("\n", ",\n"),
    "joined files": CLEAN.replace("Cy", f"{HEADER}\nCy"),
}


@pytest.mark.parametrize("expected", [(), ("KIND",)])
@pytest.mark.parametrize("variant", VARIANTS)
def test_variants_give_the_clean_cells(load, variant, expected):
    assert load(VARIANTS[variant], expected=expected) == CELLS


@pytest.mark.parametrize("variant", VARIANTS)
def test_chunk_boundaries_change_nothing(load, tiny_chunks, variant):
    if variant != "totals":  # which is judged against the rows of its block
        assert load(VARIANTS[variant]) == CELLS


cells = st.text(alphabet='ab,;"\n é', max_size=8).map(lambda text: f"x{text}y")


@given(st.lists(st.tuples(cells, cells), min_size=1, max_size=30))
def test_whatever_the_csv_module_writes_is_read_back(make, tiny_chunks, rows):
    text = io.StringIO()
    csv.writer(text).writerows([("one", "two"), *rows])
    assert read(make(text.getvalue()), expected=["one"], quote=True).collect().rows() == rows


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("a,1,2\n", "row 42: it has 3 cell"),
        ("a\n", "row 42: it has 1 cell"),
        ('a,"open\nb,x\n', "row 42: a quote opens.*quote=False"),
        ('a,"open\nb,"x, y"\n', "row 42: a quote opens"),
        ('a,"open\nb,"again\n', "row 42: a quote opens"),
    ],
)
@pytest.mark.parametrize("chunk", [37, 1 << 20])
def test_faults_name_their_row(load, monkeypatch, fault, message, chunk):
    monkeypatch.setattr(stream, "CHUNK_BYTES", chunk)
    with pytest.raises(LidstoneError, match=message):
        load("label,text\n" + 'a,"two\nlines"\n' * 40 + fault + "c,end\n", expected=["label"])


def test_quotes_within_a_cell_are_text(load, tiny_chunks):
    text = "label,text\n" + 'a,5" disk\nb,"x\ny"\n' * 5
    assert load(text)["text"] == ['5" disk', "x\ny"] * 5


@pytest.mark.parametrize("lead", [1, 400])
def test_tab_separated_lines_with_bare_quotes_stay_apart(load, lead):
    text = "label\ttext\n" + "a\tplain\n" * lead + 'b\t"opens\na\tbetween\nb\tcloses"\n'
    assert load(text, "data.tsv")["text"][-3:] == ['"opens', "between", 'closes"']


def test_tab_separated_cells_may_be_quoted(load):
    assert load('label\ttext\na\t"x\ny"\nb\t"p\tq"\n', "data.tsv")["text"] == ["x\ny", "p\tq"]


def test_decimal_commas_are_not_separators(load):
    assert load("1,5;2,5\n3,5;4,5\n") == {"column_1": ["1,5", "3,5"], "column_2": ["2,5", "4,5"]}


def test_options_override_guesses(load):
    assert load('a:b\n"1:2\n', separator=":", quote=False) == {"a": ['"1'], "b": ["2"]}
    assert load("x,y\n1,2\n", header=False)["column_1"] == ["x", "1"]
    assert load("7,2\n1,2\n", header=True) == {"7": ["1"], "2": ["2"]}
    assert load("p,q\nx,y\n1,2\n", skip_rows=1) == {"x": ["1"], "y": ["2"]}
    assert load("t,u\nя,ю\n".encode("cp1251"), encoding="cp1251")["t"] == ["я"]


def test_names_are_given_to_the_data_or_replace_a_header(load):
    cells = {"a": ["1", "3"], "b": ["2", "4"]}
    assert load("1,2\n3,4\n", names=["a", "b"]) == cells
    assert load("x,y\n1,2\n3,4\n", names=["a", "b"]) == cells
    with pytest.raises(LidstoneError, match=r"2 column.*`names` gives 3"):
        load("1,2\n", names=["a", "b", "c"])


def test_a_label_value_is_not_taken_for_a_header(load):
    text = "ham,see you\nspam,win\nham,ok\nspam,cash\nham,fine\n"
    assert len(load(text, expected=["spam"])["column_1"]) == 5


def test_header_names_are_made_usable(load):
    assert list(load(",a,a, b \n0,1,2,3\n1,4,5,6\n")) == ["column_1", "a", "a_2", "b"]
    assert list(load("0,1,2,y\n5,5,5,a\n6,6,6,a\n")) == ["0", "1", "2", "y"]


def test_rows_that_only_resemble_units_or_totals_are_kept(load):
    assert len(load("x,y\n?,NA\n1,2\n3,4\n5,6\n")["x"]) == 4
    assert load("text,label\nhi,1\nbye,0\ntotal,1\n")["text"] == ["hi", "bye", "total"]


TEXTS = ["Hello, world", None, "one, two, three", '5" disk', "Well, bye"]


@pytest.mark.parametrize("name", ["texts.csv", "texts.txt"])
@pytest.mark.parametrize("header", ["", "Text\n"])
def test_one_text_to_a_line(load, name, header):
    content = header + "".join(f"{text or ''}\n" for text in TEXTS) + "\n\n"
    assert list(load(content, name, expected=["text"]).values()) == [TEXTS]


@pytest.mark.parametrize(
    "line", ["hello", "Hi, mum", "win 1,000 now", '"Stop", he said', "a, text"]
)
def test_a_single_line_is_one_text(load, line):
    assert load(line, "one.txt", expected=["text"]) == {"column_1": [line]}


def test_one_column_may_be_quoted(load):
    assert load('text\n"a,\nb"\nc, d\n', expected=["text"]) == {"text": ["a,\nb", "c, d"]}


def test_places_count_rows_as_a_spreadsheet_does(make, tiny_chunks):
    path = make('Title\n\nx,y\n"a\nb",1\n\n' + "c,2\n" * 1200)
    source = read(path)
    assert source.place(1200) == f"{path}, row 1,205"
    assert [source.place(row) for row in (0, 1)] == [f"{path}, row 4", f"{path}, row 6"]


def test_notices_are_given_once(make, caplog):
    caplog.set_level("INFO")
    source = read(make("Title\n" + CLEAN + "\nTotal,12.5,\n"))
    source.collect(), source.collect()
    assert [message.split(", ")[1][:5] for message in caplog.messages] == [
        "row 2",
        "row 8",
        "row 9",
    ]


def test_late_undecodable_byte_names_row_and_option(load):
    with pytest.raises(LidstoneError, match=r"row 12,002.*encoding='cp1252'"):
        load(b"a,b\n" + (b"x" * 99 + b",1\n") * 12_000 + b"caf\xe9,1\n")


def test_twenty_thousand_columns(make):
    text = ",".join(f"c{i}" for i in range(20_000)) + "\n" + ("1," * 19_999 + "2\n") * 2
    frame = read(make(text)).collect()
    assert frame.shape == (2, 20_000)
    assert frame["c19999"].to_list() == ["2", "2"]


def test_limits(load, monkeypatch, tiny_chunks):
    with pytest.raises(LidstoneError, match="limit is 100,000"):
        load("a," * 100_001)
    monkeypatch.setattr(stream, "MAX_ROW_BYTES", 100)
    with pytest.raises(LidstoneError, match="row 3: the row is longer"):
        load("a,b\n1,2\n3," + "x" * 500 + "\n")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (bytes(range(256)) * 9, "not text"),
        (gzip.compress(CLEAN.encode() * 50)[:-20], "cut short"),
    ],
)
def test_what_is_no_table_is_refused(load, content, message):
    with pytest.raises(LidstoneError, match=message):
        load(content)


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("sms-spam/raw/spam.csv", (5572, 2)),
        ("sms-spam/raw/SMSSpamCollection", (5574, 2)),
        ("bank-marketing/bank-additional-full.csv", (41188, 21)),
        ("titanic/train.csv", (891, 12)),
    ],
)
def test_public_files_need_no_options(data, name, shape):
    assert read(data / name).collect().shape == shape


def test_every_kind_of_space_is_trimmed_and_letters_are_not(load):
    cells = load("a,b,c,d\n,é,,\n1,x\u3000,à, \n2,y,é, z", header=True)
    assert list(cells.values())[1:] == [["é", "x", "y"], [None, "à", "é"], [None, None, "z"]]


def test_a_few_padded_cells_among_many_long_ones_are_trimmed(load):
    texts = [f"message {row}, " * 10 + "end" for row in range(200)]
    padded = {0: f" {texts[0]}", 70: f"{texts[70]}\xa0", 90: " ", 91: "", 199: f"{texts[199]}\t"}
    lines = "".join(f'a,"{padded.get(row, text)}"\n' for row, text in enumerate(texts))
    texts[90] = texts[91] = None
    assert load(f"label,text\n{lines}")["text"] == texts


def test_a_first_word_names_the_column_only_in_a_table_file(load):
    lines = "hello\nsee you\nbye now\n"
    assert load(lines, "a.txt", expected=["text"]) == {"column_1": lines.splitlines()}
    assert load(lines, "a.csv", expected=["text"]) == {"hello": ["see you", "bye now"]}


def test_long_cells_are_read_and_the_limit_of_the_csv_module_is_left_alone(load):
    assert csv.field_size_limit() == 128 * 1024
    cell = 'a 5" nail ' * 20_000 + "end"  # the stray quotes need the careful parser
    assert load(f"text,label\n{cell},x\nb,y\n", header=True)["text"] == [cell, "b"]
    assert csv.field_size_limit() == 128 * 1024
