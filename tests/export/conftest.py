"""Each place where an export runs, as a function from a model and rows to its answers."""

import csv
import io
import json
import os
import pwd
import runpy
import shutil
import sqlite3
import subprocess
import tempfile
from datetime import date
from pathlib import Path

import duckdb
import numpy as np
import onnx
import polars as pl
import pytest

NODE = """
import { readFileSync } from "node:fs";
import { LABELS, predict, predictProba } from "./model.mjs";
const shares = (row) => LABELS.map(function (label) { return this[label]; }, predictProba(row));
const rows = JSON.parse(readFileSync(0, "utf8"));
console.log(JSON.stringify([rows.map(predict), rows.map(shares)]));
"""


class Postgres:
    """A server of its own, which listens only on a socket in a private folder."""

    def __init__(self, programs, folder):
        self.programs, self.folder = programs, folder
        self.user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        if self.user:
            os.chown(folder, pwd.getpwnam(self.user).pw_uid, -1)
        self.run("initdb", "-D", "data", "-U", "test", "-E", "UTF8", "--no-locale", "--no-sync")
        options = f"-k {folder} -c listen_addresses= -c fsync=off"
        self.run("pg_ctl", "-D", "data", "-l", "log", "-o", options, "-w", "start")

    def run(self, program, *arguments, text=None):
        command = [self.programs / program, *arguments]
        done = subprocess.run(
            command, input=text, capture_output=True, cwd=self.folder, user=self.user
        )
        assert not done.returncode, done.stderr.decode()[:2000]
        return done.stdout.decode()

    def select(self, query, frame):
        types = {
            pl.String: "TEXT",
            pl.Boolean: "BOOLEAN",
            pl.Date: "DATE",
            pl.Datetime: "TIMESTAMP",
        }
        types |= {pl.Float32: "REAL", pl.Float64: "FLOAT"}
        columns = (
            f"{quoted(n)} {types.get(t.base_type(), 'BIGINT')}" for n, t in frame.schema.items()
        )
        script = (
            f"CREATE TEMP TABLE input ({', '.join(columns)});\nCOPY input FROM STDIN CSV;\n"
            f"{frame.write_csv(include_header=False)}\\.\n{query};"
        )
        options = (
            "-Xq",
            "--csv",
            "-v",
            "ON_ERROR_STOP=1",
            "-h",
            self.folder,
            "-U",
            "test",
            "postgres",
        )
        names, *rows = csv.reader(
            io.StringIO(self.run("psql", *options, text=script.encode()), newline="")
        )
        return names, [[cell or None for cell in row] for row in rows]


@pytest.fixture(scope="session")
def postgres():
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None
    )
    if not found:
        pytest.skip("install PostgreSQL")
    with tempfile.TemporaryDirectory() as folder:
        yield (server := Postgres(Path(found).resolve().parent, folder))
        server.run("pg_ctl", "-D", "data", "-m", "immediate", "stop")


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def in_sqlite(query, frame):
    database = sqlite3.connect(":memory:")
    database.execute(f"CREATE TABLE input ({', '.join(map(quoted, frame.columns))})")
    rows = ([str(c) if isinstance(c, date) else c for c in row] for row in frame.rows())
    database.executemany(f"INSERT INTO input VALUES ({','.join('?' * frame.width)})", rows)
    return fetched(database, query)


def in_duckdb(query, frame):
    database = duckdb.connect()
    database.from_arrow(frame.to_arrow()).create("input")
    return fetched(database, query)


def fetched(database, query):
    cursor = database.execute(query)
    found = [column[0] for column in cursor.description], cursor.fetchall()
    database.close()
    return found


def in_database(select, path, model, X):
    X = X.with_row_index("row number")
    names, rows = select(path.read_bytes().decode(), X)
    shares = [f"p_{str(k).lower() if isinstance(k, bool) else k}" for k in model.classes_.tolist()]
    assert names == [*X.columns, "prediction", *shares] and len(rows) == len(X)
    table = np.array(sorted(rows, key=lambda row: int(row[0])), object)[:, X.width :]
    return table[:, 0], table[:, 1:].astype(float)


def in_onnx(path, X):
    onnx.checker.check_model(path, full_check=True)
    session, cells = pytest.importorskip("onnxruntime").InferenceSession(path), {}
    for one in session.get_inputs():
        column = X.get_column(one.name)
        if one.type == "tensor(string)":
            cells[one.name] = column.cast(str).fill_null("").to_numpy()
        else:
            column = column.dt.epoch("us") / 86_400e6 if column.dtype.is_temporal() else column
            cells[one.name] = column.cast(float).to_numpy()
    return session.run(["label", "probabilities"], cells)


def in_python(path, rows):
    program = runpy.run_path(path)
    return list(map(program["predict"], rows)), [
        [*program["predict_proba"](r).values()] for r in rows
    ]


def in_node(path, rows):
    if not shutil.which("node"):
        pytest.skip("install Node.js")
    command, text = ["node", "--input-type=module", "-e", NODE], json.dumps(rows, default=str)
    done = subprocess.run(command, input=text, cwd=path.parent, capture_output=True, text=True)
    if done.returncode:
        raise ValueError(done.stderr[-2000:])
    return json.loads(done.stdout)


class Place:
    def __init__(self, request, folder):
        self.name, self._request = request.param, request
        self.path = (
            folder / f"model.{request.param if request.param in ('py', 'mjs', 'onnx') else 'sql'}"
        )

    def answers(self, model, X, **options):
        model.export(self.path, **options)
        if self.name == "onnx":
            return in_onnx(self.path, X)
        if self.name in ("py", "mjs"):
            rows = X if isinstance(X, list) else X.fill_nan(None).to_dicts()
            return (in_python if self.name == "py" else in_node)(self.path, rows)
        select = {"sqlite": in_sqlite, "duckdb": in_duckdb}.get(self.name)
        return in_database(
            select or self._request.getfixturevalue("postgres").select, self.path, model, X
        )

    def check(self, model, X):
        labels, proba = self.answers(model, X)
        np.testing.assert_allclose(proba, expected := model.predict_proba(X), rtol=0, atol=1e-5)
        top = np.sort(expected)[:, -2:]
        clear = top[:, 1] - top[:, 0] > 1e-5
        assert np.array(labels, str)[clear].tolist() == model.predict(X).astype(str)[clear].tolist()


@pytest.fixture(params=["py", "mjs", "onnx", "sqlite", "duckdb", "postgres"])
def place(request, tmp_path):
    return Place(request, tmp_path)


@pytest.fixture(params=["py", "mjs"])
def script(request, tmp_path):
    return Place(request, tmp_path)
