"""The mail filter, through the real `spamc` and the command line."""

import shutil
import socket
import subprocess
import sys
import zlib
from pathlib import Path

import polars as pl
import pytest

from lidstone import NaiveBayes, load
from lidstone.server.verdict import Verdict, marked, row_of

MESSAGES = pl.read_csv(Path(__file__).parents[2] / "examples/messages.csv")
SPAM, HAM = "You have won a free prize, claim it now", "Are we still on for lunch tomorrow?"
needs_spamc = pytest.mark.skipif(not shutil.which("spamc"), reason="needs spamc")


def mail(text):
    return f"From: a@example.com\nSubject: Hi\n\n{text}\n".encode()


def spamc(server, raw, *options):
    command = ["spamc", "-x", "-d", "127.0.0.1", "-p", server.spamd, *options]
    done = subprocess.run(command, input=raw, capture_output=True, timeout=120)
    return done.returncode, done.stdout


@pytest.fixture(params=["mail", "texts", "textbook"])
def trained(request, tmp_path):
    rows = list(map(mail, MESSAGES["text"])) if request.param != "texts" else MESSAGES["text"]
    model = NaiveBayes(textbook=request.param == "textbook")
    model.fit(rows, MESSAGES["label"]).save(tmp_path / "mail.lid")
    return tmp_path / "mail.lid"


@needs_spamc
def test_every_command_and_the_same_without_a_server(serve, trained):
    server = serve(trained, "--spamd-port", 0)
    assert spamc(server, b"", "-K")[0] == 0
    for text, spam in (SPAM, True), (HAM, False):
        status, score = spamc(server, raw := mail(text), "-c")
        assert status == spam == (float(score.split(b"/")[0]) >= 5)
        assert (b"LIDSTONE_SPAM" in spamc(server, raw, "-y")[1]) == spam
        assert (b"probability" in spamc(server, raw, "-r")[1]) == spam
        assert b"probability" in spamc(server, raw, "-R")[1]
        whole = spamc(server, raw)[1]
        assert whole.endswith(raw) and (b"X-Spam-Flag: YES" in whole) == spam
        assert spamc(server, raw, "--headers")[1] == whole
        command = [sys.executable, "-m", "lidstone", "filter", trained]
        alone = subprocess.run(command, input=raw, capture_output=True)
        assert (alone.returncode, alone.stdout) == (3 * spam, whole)


@needs_spamc
def test_from_no_model_to_a_filter_that_is_corrected(serve, tmp_path):
    server = serve(path := tmp_path / "new.lid", "--spamd-port", 0)
    assert spamc(server, mail(SPAM), "-c")[0] == 0
    for text in MESSAGES.filter(label="spam")["text"][:15]:
        spamc(server, mail(text), "-L", "spam")
    assert spamc(server, mail(SPAM), "-c")[0] == 0  # it knows no ham
    for text, label in MESSAGES.select("text", "label").rows():
        spamc(server, mail(text), "-L", label)
    assert [spamc(server, mail(text), "-c")[0] for text in (SPAM, HAM)] == [1, 0]
    assert b"successfully" in spamc(server, raw := mail("zorbcoin"), "-L", "ham")[1]
    assert b"already" in spamc(server, raw, "-L", "ham")[1]
    assert b"successfully" in spamc(server, spamc(server, raw)[1], "-L", "spam")[1]
    assert server.rows() == 151
    for said in b"successfully", b"already":
        assert said in spamc(server, raw, "-L", "forget")[1]
    assert server.stop() == 0
    assert (
        load(path).class_count_.tolist()
        == MESSAGES["label"].value_counts().sort("label")["count"].to_list()
    )


def test_what_is_not_spamd_is_refused(serve, tmp_path):
    server = serve(tmp_path / "new.lid", "--spamd-port", 0)
    for request, reply in {
        b"POST / HTTP/1.1\r\n": b"76",
        b"CHECK SPAMC/1.5\r\nContent-length: -1\r\n\r\n": b"76",
        b"CHECK SPAMC/1.5\r\nContent-length: 9\r\n\r\nshort": b"76",
        b"CHECK SPAMC/1.5\r\nContent-length: 99999999999\r\n\r\n": b"65",
        b"CHECK SPAMC/1.5\r\nCompress: zlib\r\n\r\n" + zlib.compress(mail(HAM)): b"0",
        b"CHECK SPAMC/1.5\r\nCompress: zlib\r\n\r\n" + zlib.compress(bytes(65 << 20)): b"65",
        b"CHECK SPAMC/1.2\r\n\r\nno length": b"0",
    }.items():
        with socket.create_connection(("127.0.0.1", int(server.spamd)), 20) as client:
            client.sendall(request)
            client.shutdown(socket.SHUT_WR)
            assert client.recv(100).split()[1] == reply


def test_a_model_without_spam_is_refused(serve, path):
    assert "a class named spam" in serve(path, "--spamd-port", 0).said


@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
@pytest.mark.parametrize("start", [b"", b"From a@example.com Mon Jan  1 00:00:00 2024\n"])
@pytest.mark.parametrize("end", [b"", b"\nX-Spam-Flag: in the body \xff\0\n\nno newline"])
def test_forged_verdicts_go_and_all_else_stays(newline, start, end):
    forged = b"x-spam-STATUS: No,\n\tscore=-9\nSubject: \xe9\n folded\nX-Spam-Flag : NO\n"
    raw = (start + forged + end).replace(b"\n", newline)
    whole = b"".join(marked(raw, verdict := Verdict(True, 0.99)))
    ours = "".join(f"{line}\n" for line in verdict.headers()).encode()
    assert whole == (start + ours + b"Subject: \xe9\n folded\n" + end).replace(b"\n", newline)
    assert b"".join(marked(whole, verdict)) == whole


@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
@pytest.mark.parametrize(
    "raw",
    [
        b"  Dear friend,\nclaim your prize\n\nnow\n",
        b"\tno newline",
        b" Subject: Hi\n there\nTo: b\n\nbody\n",
        b" \n\nbody\n",
        b"\nSubject: Hi\n\nbody\n",
        b"no header\nX-Spam-Flag: NO\n\nbody\n",
        b"\xef\xbb\xbfSubject: Hi\n\nbody\n",
    ],
)
def test_a_malformed_message_is_the_same_one_once_marked(raw, newline):
    raw = raw.replace(b"\n", newline)
    whole = b"".join(marked(raw, Verdict(True, 0.99)))
    assert row_of(None, whole) == row_of(None, raw)


def test_the_score_is_on_the_side_of_the_verdict():
    assert Verdict(False, 0.8).score < 5 <= Verdict(True, 0.2).score
