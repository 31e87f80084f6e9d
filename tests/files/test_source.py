import gzip
import io
import subprocess
import sys
from datetime import date

import polars as pl
import pytest
import xlsxwriter

from lidstone.errors import LidstoneError
from lidstone.files import read

FRAME = pl.DataFrame({"text": ["a b", "c"], "label": ["x", "y"]})


def as_bytes(write):
    file = io.BytesIO()
    write(file)
    return file.getvalue()


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("method", ["write_csv", "write_ndjson", "write_parquet", "write_excel"])
def test_standard_input_is_told_by_content_and_read_twice(stdin, method, pack):
    stdin(pack(as_bytes(getattr(FRAME, method))))
    source = read("-")
    assert source.collect().equals(FRAME)
    assert source.collect().equals(FRAME)
    assert source.place(1).startswith("standard input, row")


def test_batches_cover_the_rows_in_order(make, tiny_chunks):
    source = read(make("n,m\n" + "".join(f"{n},x\n" for n in range(200))))
    batches, progress = zip(*((b, source.progress) for b in source.batches(["n"])), strict=True)
    assert len(batches) > 5 and all(batch.height for batch in batches)
    assert pl.concat(batches).rows() == [(str(n),) for n in range(200)]
    assert list(progress) == sorted(progress) and progress[-1] == 1


def test_files_are_matched_by_name(make, tmp_path):
    make("text,label\na b,x\n", "1.csv")
    second = make("Label;text\ny;c\n", "2.csv")
    source = read(tmp_path / "*.csv")
    assert source.collect().equals(FRAME)
    assert source.place(1) == f"{second}, row 2"
    assert source.paths[1] == second


@pytest.mark.parametrize(("header", "column"), [("text,kind", "label"), ("text,label,z", "z")])
def test_a_mismatch_names_file_and_column(make, header, column):
    with pytest.raises(LidstoneError, match=rf"2\.csv.*'{column}'.*1\.csv"):
        read(make("text,label\na,x\n", "1.csv"), make(header + "\n", "2.csv"))


def test_types_are_the_same_in_all_files(make):
    frames = [pl.DataFrame({"n": [1], "m": [1]}), pl.DataFrame({"m": ["x"], "n": [2.5]})]
    paths = [make(as_bytes(f.write_parquet), f"{i}.parquet") for i, f in enumerate(frames)]
    assert read(*paths).collect().rows() == [(1.0, "1"), (2.5, "x")]


def test_spark_output_with_partitions(make, tmp_path):
    for text, label in FRAME.rows():
        part = as_bytes(pl.DataFrame({"text": [text]}).write_parquet)
        make(part, f"out/label={label}/part-0.snappy.parquet")
    make("", "out/_SUCCESS"), make("", "out/.part-0.crc")
    assert read(tmp_path / "out").collect().equals(FRAME)


def test_json_lines_have_one_schema(load, tiny_chunks):
    early = '{"n": 1, "m": 1, "b": true, "k": null}\n' * 5
    cells = load(early + '{"n": 2.5, "m": "x", "b": 2, "late": true, "k": 7}\n', "data.jsonl")
    assert {name: (column[0], column[-1]) for name, column in cells.items()} == {
        "n": (1.0, 2.5),
        "m": ("1", "x"),
        "b": ("true", "2"),
        "k": (None, 7),
        "late": (None, True),
    }


def test_json_lines_mixed_within_a_chunk(load):
    assert load('{"b":true,"n":1}\n{"b":2,"n":2}\n', "a.jsonl") == {"b": ["true", "2"], "n": [1, 2]}


def test_json_lines_count_blank_lines(make):
    assert read(make('{"a":1}\n\n{"a":2}', "a.jsonl")).place(1).endswith("row 3")
    with pytest.raises(LidstoneError, match="row 3: the line is not one valid JSON object"):
        read(make('{"a":1}\n\n{"a":\n', "a.jsonl"))


def test_fasttext(make, caplog):
    lines = "__label__x a b\nc __label__y\n__label__p __label__q d, e\nplain\n"
    source = read(make(lines, "train.txt"))
    rows = [("a b", ["x"]), ("c", ["y"]), ("d, e", ["p", "q"]), ("plain", [])]
    assert source.collect().rows() == rows
    assert (source.label, source.texts) == ("label", ["text"])
    assert not caplog.text


def test_fasttext_with_one_label_to_a_line(make):
    source = read(make("__label__x a b\nc __label__y\nplain\n", "train.txt"))
    assert source.collect().rows() == [("a b", "x"), ("c", "y"), ("plain", None)]


@pytest.fixture
def workbook(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx", {"default_date_format": "yyyy-mm-dd"}) as book:
        book.add_worksheet("Notes").write_row(0, 0, ["About", "this"])
        sheet = book.add_worksheet("Data")
        sheet.write(1, 1, "A title")
        sheet.write_row(3, 1, ["id", "size ", "mixed", "day"])
        sheet.write_row(4, 1, [1, 0.5, 1, date(2024, 1, 2)])
        sheet.write_row(6, 1, [2, 3, " NA", date(2024, 1, 3)])
        sheet.write_row(7, 1, ["Total", 3.5])
    return tmp_path / "a.xlsx"


@pytest.mark.parametrize("options", [{"expected": ["size"]}, {"sheet": "data"}, {"sheet": "2"}])
def test_workbook(workbook, options):
    source = read(workbook, **options)
    frame = source.collect()
    assert frame.schema == {"id": pl.Int64, "size": pl.Float64, "mixed": pl.String, "day": pl.Date}
    assert frame.rows() == [(1, 0.5, "1", date(2024, 1, 2)), (2, 3.0, "NA", date(2024, 1, 3))]
    assert source.place(1) == f"{workbook}, row 7"


def test_mistakes_get_a_message(make, workbook, tmp_path):
    for data, options, message in [
        (tmp_path / "nothing*", {}, "No file or folder matches"),
        (workbook, {"sheet": "Other"}, "`sheet` one of 'Notes', 'Data'"),
        (workbook, {"format": "xml"}, "format='xml'"),
        (workbook, {"encoding": "klingon"}, "encoding='klingon'"),
        (make("a,b\n"), {"separator": "::"}, "`separator`"),
        (make("a,b\n", "b.parquet"), {}, "not Parquet"),
        (make("a,b\n", "b.xlsx"), {}, "not a workbook"),
        (make("[{}]", "b.json"), {}, "JSON array"),
    ]:
        with pytest.raises(LidstoneError, match=message):
            read(data, **options)


def test_reading_a_table_imports_nothing_slow(make):
    paths = [make("a,b\n1, 2\n"), make(as_bytes(FRAME.write_parquet), "a.parquet")]
    code = """
import sys, lidstone.files
assert "polars" not in sys.modules
for path in sys.argv[1:]:
    with lidstone.files.writer(None) as write:
        write(lidstone.files.read(path).collect())
slow = {"pandas", "scipy", "sklearn", "chardet", "selectolax", "python_calamine"}
assert not slow & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code, *paths], check=True, capture_output=True)
