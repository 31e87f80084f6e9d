"""The HTTP server, as a real process."""

import itertools
import socket
import threading
import time
from contextlib import suppress
from http.client import HTTPException

import pytest
from core.made_up import tickets

from lidstone import NaiveBayes, editing, load

NEW = tickets(20, seed=1)
TEXTS = NEW["body"].to_list()


def test_it_answers_as_python_does_and_learns(serve, path):
    server, model = serve(path), load(path)
    results = server.ask("/predict", rows=TEXTS, probabilities=True)[1]["results"]
    assert [result["prediction"] for result in results] == model.predict(TEXTS).tolist()
    assert list(results[0]["probabilities"].values()) == pytest.approx(
        model.predict_proba(TEXTS)[0]
    )
    lines = server.ask("/explain", rows=TEXTS[:2], top=2)[1]["results"][1]["evidence"]
    assert [line["evidence"] for line in lines] == model.explain(TEXTS[1:2], 2)[
        "evidence"
    ].to_list()
    for route, rows in ("/update", 320), ("/forget", 300), ("/update", 320):
        assert server.ask(route, rows=TEXTS, labels=NEW["label"].to_list())[0] == 200
        assert server.rows() == rows
    assert set(server.ask("/openapi.json")[1]["paths"]) > {"/predict", "/update", "/health"}
    assert server.stop() == 0 and load(path).class_count_.sum() == 320
    assert [file.name for file in path.parent.iterdir()] == ["m.lid"]
    assert len([line for line in server.said.splitlines() if "Compiling kernels" not in line]) == 1


@pytest.mark.parametrize("several", [False, True])
def test_tables(serve, path, several):
    rows = tickets(300)
    y = [[label] for label in rows["label"]] if several else rows["label"]
    (model := NaiveBayes().fit(rows.drop("label"), y)).save(path)
    server, cells = serve(path), NEW.drop("label").to_dicts()
    results = server.ask("/predict", rows=cells)[1]["results"]
    said = [sorted(r["prediction"]) if several else r["prediction"] for r in results]
    assert said == model.predict(cells).tolist()
    assert server.ask("/update", rows=cells[:1], labels=[y[0]], ids=[1])[1]["learned"] == 1
    status, answer = server.ask("/predict", rows=[cells[0] | {"amount": "lots"}])
    assert status == 422 and "'amount'" in answer["error"]


def test_refusals_name_the_cause_and_change_nothing(serve, path):
    server, one = serve(path), {"rows": ["a"], "labels": ["fraud"]}
    for status, cause, request in [
        (400, "malformed", {"body": "{rows"}),
        (400, "`labels`", {"rows": ["a"]}),
        (400, "unknown field `lables`", one | {"lables": []}),
        (400, "$.labels[0]", one | {"labels": [None]}),
        (400, "$.labels[0]", one | {"labels": [" "]}),
        (400, "all rows texts", one | {"rows": ["a", {}]}),
        (400, "Cannot read", {"body": '{"rows": [' + "[" * 100_000}),
        (422, "1 rows but 2 labels", one | {"labels": ["a", "b"]}),
        (422, "same id", {"rows": ["a", "b"], "labels": ["a", "b"], "ids": [1, "1"]}),
        (422, "", one | {"labels": [1]}),
        (413, "16 MB", {"body": "{", "headers": {"Content-Length": str(17 << 20)}}),
        (415, "Content-Type", one | {"headers": {"Content-Type": "text/plain"}}),
        (403, "Web pages", one | {"headers": {"Origin": "https://example.com"}}),
        (403, "Web pages", one | {"headers": {"Sec-Fetch-Site": "cross-site"}}),
        (403, "Host", one | {"headers": {"Host": "example.com:8000"}}),
    ]:
        found, answer = server.ask("/update", **request)
        assert found == status and cause in answer["error"], request
    assert server.ask("/forget", rows=["zorb"], labels=["fraud"])[0] == 422
    assert server.rows() == 300 and server.ask("/nothing") == (404, {"error": "Not Found"})


def test_a_token_and_read_only(serve, path):
    assert "needs a token" in serve(path, "--host", "0.0.0.0", LIDSTONE_TOKEN="").said
    server, known = (
        serve(path, "--read-only", LIDSTONE_TOKEN="abc"),
        {"Authorization": "Bearer abc"},
    )
    for headers, status in ({}, 401), ({"Authorization": "Bearer abd"}, 401), (known, 200):
        assert server.ask("/predict", headers=headers, rows=["a"])[0] == status
    assert server.ask("/update", headers=known, rows=["a"], labels=["fraud"])[0] == 403
    assert (server.ask("/health")[0], server.ask("/metrics")[0]) == (200, 401)


def test_a_slow_client_is_dropped(serve, path):
    server = serve(path, prelude="from lidstone.server import limits\nlimits.SECONDS = 0.5")
    for start in (
        b"",
        b"POST /pre",
        b"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
        b"Content-Length: 9\r\n\r\n{",
    ):
        with socket.create_connection(("127.0.0.1", int(server.port)), 20) as client:
            client.sendall(start)
            with suppress(ConnectionError):
                assert client.recv(1) == b""
    assert server.stop() == 0 and "Traceback" not in server.said


def test_kills_under_load_lose_nothing(serve, path):
    numbers, acknowledged, sent = itertools.count(), [], []

    def feedback(ids):
        return {"rows": [f"word{n}" for n in ids], "labels": ["fraud"] * len(ids), "ids": ids}

    def teach(server, enough):
        with suppress(OSError, HTTPException):
            for done, n in enumerate(numbers):
                sent.append(n)
                if server.ask("/update", **feedback([n]))[0] == 200:
                    acknowledged.append(n)
                if done > 60:
                    enough.set()
        enough.set()

    for _ in range(3):
        server, enough = serve(path, "--save-every", 0), threading.Event()
        (thread := threading.Thread(target=teach, args=(server, enough))).start()
        enough.wait()
        server.stop(kill=True)
        thread.join()
    server = serve(path)
    assert server.ask("/update", **feedback(acknowledged))[1]["repeated"] == len(acknowledged) > 180
    assert server.ask("/update", **feedback(sent))[0] == 200 and server.rows() == 300 + len(sent)


def test_a_full_disk_is_an_error_and_changes_nothing(serve, path):
    limit = "import resource\nresource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))"
    server = serve(path, prelude=limit)
    status, answer = server.ask("/update", rows=["zorb " * 300_000], labels=["fraud"])
    assert status == 507 and "Nothing was changed" in answer["error"] and server.rows() == 300
    assert server.ask("/update", rows=["zorb"], labels=["fraud"])[0] == 200
    assert server.stop() == 0 and load(path).class_count_.sum() == 301


def test_it_takes_up_a_commands_change(serve, path):
    server = serve(path)
    with editing(path) as model:
        model.partial_fit(["zorb"], ["fraud"])
    for _ in range(200):
        if server.rows() == 300:
            time.sleep(0.1)
    assert server.rows() == 301


def test_answers_on_one_connection_are_whole_and_in_order(serve, path):
    server = serve(path)
    lines = "HEAD /health", "GET /predict", "GET /health", "HEAD /health"
    heads = [f"{line} HTTP/1.1\r\nHost: localhost\r\n".encode() for line in lines]
    with socket.create_connection(("127.0.0.1", int(server.port)), 20) as client:
        client.sendall(heads[0] + b"\r\n")
        assert client.recv(1000).startswith(b"HTTP/1.1 200")  # though no body follows
        client.sendall(b"\r\n".join(heads[1:]) + b"Connection: close\r\n\r\n")
        wrong, whole, head = client.makefile("rb").read().split(b"HTTP/1.1 ")[1:]
    assert wrong.startswith(b"405") and b"allow: POST" in wrong
    assert whole.endswith(b'{"status":"ok"}') and head.endswith(b"\r\n\r\n")


def test_boolean_labels_stay_boolean(serve, path):
    rows = tickets(300)
    NaiveBayes().fit(rows["body"], rows["label"] == "fraud").save(path)
    server = serve(path)
    for labels in [2], [True, -1], ["true"]:
        status, answer = server.ask("/update", rows=TEXTS[: len(labels)], labels=labels)
        assert status == 422 and f"false, but that of row {len(labels) - 1}" in answer["error"]
    assert server.ask("/update", rows=TEXTS[:3], labels=[True, 0, 1.0])[1]["learned"] == 3
    results = server.ask("/predict", rows=TEXTS)[1]["results"]
    assert {type(result["prediction"]) for result in results} == {bool} and server.rows() == 303


@pytest.mark.parametrize("columns", ["body", ["body", "amount"]])
@pytest.mark.parametrize("alpha", [0, 1, "auto"])
def test_a_textbook_model_answers_and_learns_as_in_python(serve, path, columns, alpha):
    rows = tickets(300)
    (model := NaiveBayes(textbook=True, alpha=alpha).fit(rows[columns], rows["label"])).save(path)
    new = TEXTS if columns == "body" else NEW[columns].to_dicts()
    old, labels = NEW["label"].to_list(), ["novel"] * 3

    def agrees():
        for route, more in ("/explain", {}), ("/predict", {"probabilities": True}):
            results = server.ask(route, rows=new, **more)[1]["results"]
            assert [result["prediction"] for result in results] == model.predict(new).tolist()
        for result, proba in zip(results, model.predict_proba(new), strict=True):
            assert list(result["probabilities"].values()) == pytest.approx(proba)

    server = serve(path)
    agrees()
    for at in range(3):
        assert server.ask("/update", rows=[new[at]], labels=[old[at]], ids=[at])[1]["learned"] == 1
    assert server.ask("/update", rows=new[:3], labels=labels, ids=[0, 1, 2])[1]["moved"] == 3
    assert server.ask("/forget", rows=new[:1], labels=old[:1], ids=[0])[1]["forgotten"] == 1
    model.partial_fit(new[1:3], labels[1:])
    agrees()
    server.stop(kill=True)
    server = serve(path)
    agrees()
    assert server.stop() == 0 and load(path).class_count_.tolist() == model.class_count_.tolist()


def test_a_misspelt_column_is_refused_beside_good_rows_too(serve, path):
    NaiveBayes().fit([{"size": n, "ward": "ab"[n % 2]} for n in range(40)], [0, 1] * 20).save(path)
    server, good = serve(path), {"size": 1, "ward": "a"}
    assert server.ask("/predict", rows=[good, {"size": 1}])[0] == 200
    rows = [good, {"size": 1, "wrd": "a"}]
    for status, answer in (
        server.ask("/predict", rows=rows),
        server.ask("/update", rows=rows, labels=[0, 1]),
    ):
        assert status == 422 and "Row 1 has 'wrd' and lacks 'ward'" in answer["error"]
