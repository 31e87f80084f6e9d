import mailbox
import tarfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lidstone.files import mailboxes, read
from lidstone.files.mail import message_cells

ENVELOPE = b"From sender@example.com Tue Jan  2 10:00:00 2024\n"
MESSAGE = b"""\
From: =?utf-8?q?Caf=C3=A9?= <sender@example.com>
To: list@example.org
Subject: [SPAM] =?iso-8859-1?b?o/U=?= off
Date: Tue, 2 Jan 2024 10:00:00 +0000
Message-ID: <1@example.com>
X-Spam-Status: Yes
X-Bogosity: Spam
Content-Type: multipart/mixed; boundary=cut

--cut
Content-Type: text/plain; charset=iso-8859-1
Content-Transfer-Encoding: quoted-printable

d=E9j=E0 vu

From here on
--cut
Content-Type: text/html

<style>p {}</style><p>Ch<b>ea</b><!-- -->p</p><p><a href="http://example.net/x">pills</a></p>
--cut
Content-Type: image/png; name=logo.png
Content-Transfer-Encoding: base64

AAAA
--cut--
"""


def test_a_message_is_decoded_without_verdicts_dates_or_ids(make):
    source = read(make(MESSAGE, "message"))
    assert source.collect().row(0, named=True) == {
        "subject": "£õ off",
        "sender": "Café <sender@example.com>",
        "body": "déjà vu\n\nFrom here on\nCheap pills http://example.net/x\nlogo.png",
        "headers": "to: list@example.org\nmultipart/mixed\n"
        "text/plain iso-8859-1 quoted-printable\ntext/html\nimage/png base64",
    }
    assert (source.label, source.texts) == (None, source.columns)


def test_a_message_is_the_same_wherever_it_is_stored(make, stdin, tmp_path):
    row = read(make(MESSAGE, "a.eml")).collect().row(0)
    for kind, name in [(mailbox.mbox, "box"), (mailbox.Maildir, "dir")]:
        box = kind(tmp_path / name)
        box.add(MESSAGE), box.add(b"Status: RO\n" + MESSAGE)
        box.close()
        assert read(tmp_path / name).collect().rows() == [row, row]
    for variant in (MESSAGE, ENVELOPE + MESSAGE, MESSAGE.replace(b"\n", b"\r\n")):
        stdin(variant)
        assert read("-").collect().rows() == [row]


def test_an_mbox_is_split_across_chunks(make, monkeypatch):
    monkeypatch.setattr(mailboxes, "CHUNK_BYTES", 41)
    monkeypatch.setattr(mailboxes, "KEPT_BYTES", 100)
    path = make(b"".join(ENVELOPE + b"Subject: %d\n\nhi\n\n" % n for n in range(30)), "box")
    source = read(path)
    assert source.collect()["subject"].to_list() == [str(n) for n in range(30)]
    assert source.place(29) == f"{path}, message 30"


def test_class_folders_of_mail(make, tmp_path):
    make(MESSAGE, "mail/ham/cur/1"), make(MESSAGE, "mail/ham/new/2"), make("x", "mail/ham/tmp/3")
    make((ENVELOPE + MESSAGE + b"\n") * 2, "mail/spam/box")
    note = make("just words", "mail/spam/note.txt")
    for source in read(tmp_path / "mail"), read(tmp_path / "mail/ham", tmp_path / "mail/spam"):
        frame = source.collect()
        assert frame[source.label].to_list() == ["ham"] * 2 + ["spam"] * 3
        assert (frame["body"][-1], source.place(4)) == ("just words", str(note))


def test_class_folders_own_weights(make, tmp_path, caplog):
    make(" good\r\nfilm ", "r/pos/1.txt"), make("très mal".encode("utf-16"), "r/neg/deep/2.txt")
    make("about", "r/README"), make(b"\0", "r/pos/.DS_Store")
    assert read(tmp_path / "r").collect().rows() == [("très mal", "neg"), ("good\nfilm", "pos")]
    assert "README" in caplog.text
    assert read(tmp_path / "r/pos").columns == ["text"]


def test_a_mail_model_reads_anything_on_standard_input_as_a_message(stdin):
    stdin("no headers\nat all")
    frame = read("-", expected=["subject", "sender", "body"]).collect()
    assert frame["body"].to_list() == ["no headers\nat all"]


MALFORMED = {
    "unknown charset": b"Content-Type: text/plain; charset=\xff\0x\n\nword",
    "codec for no text": b"Content-Type: text/plain; charset*=hex''zz\n\nword",
    "broken encoded word": b"Subject: =?x?b?A?= =?utf-8?q?=FF?= \\u12 \xe9\n\nword",
    "no boundary": b"Content-Type: multipart/mixed; boundary=none\n\nword",
    "deep messages": b"Content-Type: message/rfc822\n\n" * 3000 + b"word",
    "deep multiparts": b"".join(
        b"Content-Type: multipart/mixed; boundary=%d\n\n--%d\n" % (n, n) for n in range(3000)
    )
    + b"\nword",
    "deep html": b"Content-Type: text/html\n\nword" + b"<div>" * 200_000,
}


@pytest.mark.parametrize("name", MALFORMED)
def test_a_malformed_message_keeps_its_words(load, name):
    assert "word" in load(MALFORMED[name], "a.eml")["body"][0]


@given(st.integers(0, len(MESSAGE)), st.binary(max_size=20))
def test_damage_never_raises(at, damage):
    for cell in message_cells(MESSAGE[:at] + damage + MESSAGE[at + 3 :]):
        cell.encode()


def test_spamassassin(data, tmp_path):
    with tarfile.open(data / "spamassassin/raw/messages.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    frame = read(tmp_path).collect()
    assert frame["label"].to_list() == ["ham"] * 300 + ["spam"] * 300
    assert frame["body"].null_count() == 0
