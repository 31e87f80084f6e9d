"""Files as other programs write them."""

import io
import json
import random
import sys
import tarfile
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from importlib import import_module
from pathlib import Path, PureWindowsPath

import arff
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from typer.testing import CliRunner

from lidstone.cli.app import app
from lidstone.cli.terminal import print_json
from lidstone.errors import LidstoneError
from lidstone.files import atomic, read

SAMPLES = Path(__file__).with_name("samples")
ARFF = "@relation r\n@attribute n numeric\n@attribute c {a,b}\n@data\n"


def run(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def parquet(table, **options):
    file = io.BytesIO()
    pq.write_table(pa.table(table), file, **options)
    return file.getvalue()


def workbook(columns):
    forms = {time: "hh:mm:ss", timedelta: "[h]:mm", date: "yyyy-mm-dd", datetime: "d/m/yy hh:mm"}
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        sheet = book.add_worksheet()
        styles = {kind: book.add_format({"num_format": form}) for kind, form in forms.items()}
        for at, (name, cells) in enumerate(columns.items()):
            for row, cell in enumerate([name, *cells]):
                sheet.write(row, at, cell, styles.get(type(cell)))
    return file.getvalue()


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ([1.25e-10, "NA", 0.1234567890123], ["1.25e-10", "NA", "0.1234567890123"]),
        ([time(8, 30), None, time(0)], None),
        ([time(8, 30), "NA", time(23, 0, 5)], ["08:30:00", "NA", "23:00:05"]),
        ([timedelta(hours=30), None, timedelta(minutes=5)], None),
        ([timedelta(hours=30), "?", timedelta(minutes=5)], ["30:00:00", "?", "0:05:00"]),
        ([date(2024, 1, 2), "?", 7], ["2024-01-02", "?", "7"]),
        ([datetime(2024, 1, 2), None, datetime(2024, 1, 2, 6)], None),
        ([True, None, False], None),
    ],
)
def test_workbook_cells_keep_their_values(load, cells, expected):
    content = workbook({"id": [1, 2, 3], "v": cells})
    assert load(content, "a.xlsx", header=True)["v"] == (expected or cells)


def test_arff_by_extension_and_by_content(make):
    source = read(SAMPLES / "weka.arff")
    frame = source.collect()
    assert (frame.columns, frame.height) == (["height", "width", "class"], 30)
    assert frame.row(0) == (-0.3, 4.1, "low")
    assert source.place(0).endswith("row 7")
    assert read(make((SAMPLES / "weka.arff").read_bytes(), "plants")).collect().equals(frame)


def test_arff_with_every_type_and_sparse_rows(load):
    content = (
        "@RELATION two words\n@ATTRIBUTE\t'the size'\tINTEGER\n@attribute note string\n"
        '@attribute seen date "yyyy-MM-dd"\n@attribute c{a, b}\n\n@DATA\n% remark\n'
        "1.5, 'it\\'s, so', 2024-01-02, b\n?,?,?,?\n{1 x, 2 2024-01-03}\n"
    )
    assert load(content, "a.arff") == {
        "the size": [1.5, None, 0],
        "note": ["it's, so", None, "x"],
        "seen": ["2024-01-02", None, "2024-01-03"],
        "c": ["b", None, "a"],
    }


@pytest.mark.parametrize("row", ["1,z", "x,a", "1", "1,a,2", "{5 1}", "1,'a", "1,'\\q'", "1,%"])
def test_a_bad_arff_row_is_named(load, row):
    with pytest.raises(LidstoneError, match="row 6: the line is not valid ARFF"):
        load(f"{ARFF}1,a\n{row}\n", "a.arff")


def test_uci_data_and_test(tmp_path):
    data, test, model = SAMPLES / "uci.data", SAMPLES / "uci.test", tmp_path / "m.lid"
    assert read(data, test).collect().shape == (36, 3)
    assert read(test).place(0).endswith("row 2")
    run("train", data, "--label", "column_3", "-o", model)
    assert json.loads(run("evaluate", model, test, "--json"))["accuracy"] == 1


def test_an_unnamed_first_column_is_no_remark(load):
    assert load("|a\n0|x\n1|y\n", "frame.data", expected=["a"])["a"] == ["x", "y"]


@pytest.mark.parametrize("options", [{}, {"expected": ["column_3"]}, {"names": ["a", "b", "c"]}])
def test_columns_between_spaces(options):
    frame = read(SAMPLES / "spaces.data", **options).collect()
    assert (frame.shape, frame.row(0)) == ((30, 3), ("-0.3", "4.1", "0"))


def test_aligned_columns_with_a_header_and_quotes(load, tiny_chunks):
    content = "  mpg   hp name\r\n" + ' 18.0  130\t"ford, torino"  \r\n' * 12
    expected = {"mpg": ["18.0"] * 12, "hp": ["130"] * 12, "name": ["ford, torino"] * 12}
    assert load(content, "cars.data") == expected


@pytest.mark.parametrize(
    ("line", "expected"), [("good film", []), ("call 0800", ["text", "label"]), ("> so", [])]
)
def test_short_texts_stay_whole(load, line, expected):
    assert load(f"{line}\n" * 12, "a.txt", expected=expected) == {"column_1": [line] * 12}


@pytest.mark.parametrize(
    ("content", "name"),
    [
        ((SAMPLES / "sparse.libsvm").read_bytes(), "LIBSVM"),
        ("# made by a script\n-1\n+1 qid:2 3:1e-3 # a\r\n", "LIBSVM"),
        ((SAMPLES / "reads.fasta").read_bytes(), "FASTA"),
        ("@read\nACGT\n+\nIIII\n", "FASTQ"),
        ("ORC\x11\0\0", "ORC"),
        ("Obj\x01\x04", "Avro"),
    ],
)
def test_other_formats_are_refused_by_name(make, content, name):
    with pytest.raises(LidstoneError, match=f"is in {name} format"):
        read(make(content, "data"))


def test_commas_after_fasttext_labels(load):
    labels = read(SAMPLES / "fasttext_comma.txt").collect()["label"].to_list()
    assert labels[:3] == [["1", "news"], ["2"], ["2", "news"]]
    lines = "__label__1 , a, b\n__label__2,__label__3, c\nd __label__x,y\n"
    labels = [["1"], ["2", "3"], ["x,y"]]
    assert load(lines, "a.txt") == {"text": ["a, b", "c", "d"], "label": labels}


def test_pythons_nan_in_json_lines(load):
    nan, text = float("nan"), 'a": NaN, \\'
    rows = [{"n": nan, "t": text, "i": 1.5}, {"n": 2.5, "t": nan, "i": -float("inf")}]
    cells = load("\n".join(map(json.dumps, rows)), "a.jsonl")
    assert cells == {"n": [None, 2.5], "t": [text, None], "i": ["1.5", "-inf"]}


def test_only_a_real_archive_is_one(make, load, tmp_path):
    content = "text,label\n".ljust(256, "a") + "mustard,x\n"
    assert load(content)["label"] == ["x"]
    for format in (tarfile.GNU_FORMAT, tarfile.PAX_FORMAT):
        with tarfile.open(tmp_path / "all", "w", format=format) as archive:
            archive.add(make(content), "data.csv")
        with pytest.raises(LidstoneError, match="is an archive"):
            read(tmp_path / "all")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("000000_0", parquet({"a": ["1", "2"], "b": ["x", None]})),
        ("20240102_101500_00007_k3x9a_0f2e", parquet({"a": ["1", "2"], "b": ["x", None]})),
        ("000000_0", "1\x01x\n2\x01\\N\n"),
        ("part-00000", "a,b\n1,x\n2,\n"),
        ("part-00000-c000.csv", "a,b\n1,x\n2,\n"),
        ("part-00000-c000.json", '{"a":"1","b":"x"}\n{"a":"2"}\n'),
    ],
    ids=lambda value: value[:8] if isinstance(value, str) else "",
)
def test_partitioned_folders(make, tmp_path, name, content):
    for value in ("__HIVE_DEFAULT_PARTITION__", "a%2Fb"):
        make(content, f"out/year=2024/label={value}/{name}")
    source = read(tmp_path / "out", expected=["label"])
    rows = [(*row, label, "2024") for label in (None, "a/b") for row in [("1", "x"), ("2", None)]]
    assert source.collect().rows() == rows
    assert next(source.batches(["label"])).height == 4


def test_pandas_index_is_read_only_when_asked_for(tmp_path):
    path, model = tmp_path / "a.parquet", tmp_path / "m.lid"
    frame = pd.DataFrame({"id": list("pqrs"), "n": [1, 2, 8, 9], "label": list("aabb")})
    frame.set_index("id").to_parquet(path)
    assert read(path).columns == ["n", "label"]
    run("train", path, "-o", model)
    assert run("predict", model, path, "--keep", "id").splitlines()[1].startswith("p,")


def test_sparks_times_reach_the_year_9999(load):
    moments = [datetime(9999, 12, 31), datetime(1900, 1, 1)]  # older PyArrows cannot write 1600
    content = parquet({"until": moments}, use_deprecated_int96_timestamps=True)
    assert load(content, "a.parquet") == {"until": moments}


def test_json_is_valid_in_any_encoding(monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "cp1252", "backslashreplace"))
    print_json(["é😀\x81\x1b"])
    sys.stdout.flush()
    assert json.loads(sys.stdout.buffer.getvalue()) == ["é😀\x81\x1b"]


def test_standard_output_is_the_stream_with_windows_paths(monkeypatch, capfd):
    monkeypatch.setattr(import_module("lidstone.files.atomic"), "Path", PureWindowsPath)
    with atomic("/dev/stdout") as file:
        file.write(b"rows")
    assert capfd.readouterr().out == "rows"


def test_odd_names_and_metadata(load):
    assert load('{"a":1,"":2}\n', "a.jsonl") == {"a": [1], "": [2]}
    table = pa.table({"a": [1]}, metadata={b"signature": b"\xff"})
    assert load(parquet(table), "a.parquet") == {"a": [1]}


@pytest.mark.parametrize("seed", range(2))
def test_damaged_files_are_read_or_refused(make, seed):
    draw = random.Random(seed)
    for name, content in in_every_format(random_table(seed, 12)).items():
        for _ in range(10):
            data = bytearray(content.encode() if isinstance(content, str) else content)
            data[draw.randrange(len(data))] = draw.choice(b"\0\n\xff\"'{},% ")
            with suppress(LidstoneError):
                read(make(bytes(data), name)).collect()


def random_table(seed, rows=80):
    draw = random.Random(seed)
    scale, words = 10.0 ** draw.randint(-11, 6), ["win", "cash", "café", "so,", "it's", "NaN", "x"]
    makers = {
        "size": lambda y: float(f"{draw.gauss(y, 1) * scale:.6g}"),
        "count": lambda y: draw.randrange(30) + 9 * y,
        "flag": lambda y: draw.random() < 0.3 + 0.4 * y,
        "seen": lambda y: date(2024, 1, 1) + timedelta(draw.randrange(99) + 40 * y),
        "hour": lambda y: time(draw.randrange(12) + 8 * y, draw.randrange(60)),
        "city": lambda y: draw.choice(["Zürich", "São Paulo", "Leeds", "Oslo"][y : y + 3]),
        "note": lambda y: " ".join(draw.choices(words[y : y + 6], k=8)),
    }
    labels = [draw.randrange(2) for _ in range(rows)]
    cells = {n: [f(y) if draw.random() > 0.1 else None for y in labels] for n, f in makers.items()}
    return pl.DataFrame(cells | {"label": [["no", "yes"][y] for y in labels]})


def in_every_format(frame):
    text, numeric = frame.cast(pl.String), ("size", "count")
    text = text.with_columns(hour=frame["hour"].dt.to_string("%H:%M:%S"))
    kinds = [(name, "NUMERIC" if name in numeric else "STRING") for name in frame.columns]
    gaps = [{k: float("nan") if v is None else v for k, v in r.items()} for r in frame.to_dicts()]
    quoted = text.fill_null("").write_csv(separator=" ", quote_style="always")
    return {
        "a.csv": text.write_csv(),
        "a.tsv": text.write_csv(separator="\t"),
        "a.data": quoted,
        "000000_0": text.write_csv(separator="\x01", null_value="\\N", include_header=False),
        "a.jsonl": frame.write_ndjson(),
        "python.jsonl": "\n".join(json.dumps(row, default=str) for row in gaps),
        "a.parquet": parquet(frame.to_arrow()),
        "a.xlsx": workbook(frame.to_dict(as_series=False)),
        "a.arff": arff.dumps({"relation": "r", "attributes": kinds, "data": text.rows()}),
    }


@pytest.mark.parametrize("seed", range(3))
def test_every_format_gives_the_same_answers(make, tmp_path, seed):
    frame, answers = random_table(seed), {}
    first = tmp_path / "a.csv.lid"
    for name, content in in_every_format(frame).items():
        data = [make(content, name), *["--names", ",".join(frame.columns)] * ("." not in name)]
        run("train", *data, "-o", tmp_path / f"{name}.lid")
        for model in (first, tmp_path / f"{name}.lid"):
            table = pl.read_csv(run("predict", model, *data, "--probabilities").encode())
            answers[name, model.name] = table["p_yes"].to_list()
    expected = answers["a.csv", first.name]
    assert len(set(expected)) > 20
    assert [key for key, found in answers.items() if found != pytest.approx(expected)] == []
