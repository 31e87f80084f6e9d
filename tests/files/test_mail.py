import base64
import email
import email.policy
import gzip
import io
import lzma
import mailbox
import random

import pytest

from lidstone import LidstoneError, NaiveBayes
from lidstone.files import mailboxes, read
from lidstone.files.mail import HIDDEN, message_cells

HEAD = b"From: b@example.net\nSubject: Prize\n"
SPAM = HEAD + b"Message-ID: <1@example.net>\n\nClaim your free prize now\n"
HAM = b"From: a@example.com\nSubject: Lunch\n\nSee you at noon\n"
ENVELOPE = b"From - Mon Jan 01 10:00:00 2024\n"


def multipart(kind, *parts):
    cut = kind.encode()
    head = HEAD + b"Content-Type: multipart/%b; boundary=%b\n\n" % (cut, cut)
    return head + b"".join(b"--%b\n%b\n" % (cut, part) for part in parts) + b"--%b--\n" % cut


def html(markup):
    return HEAD + b"Content-Type: text/html\n\n" + markup.encode()


def body(raw):
    return message_cells(raw)[2]


def subjects(*data, **options):
    return read(*data, **options).collect()["subject"].to_list()


@pytest.mark.parametrize("end", [b"\n", b"\r\n"])
@pytest.mark.parametrize(
    "separator",
    [b"", b"- ", b"a@b", b"a@b 2024-01-02T10:00:00Z", b"a@b 1704189600", b"- 2 janv. 24 10h00"],
)
def test_an_mbox_has_the_messages_that_the_mailbox_module_finds(make, monkeypatch, separator, end):
    monkeypatch.setattr(mailboxes, "CHUNK_BYTES", 41)
    monkeypatch.setattr(mailboxes, "KEPT_BYTES", 100)
    text = b"".join(b"From %b\nX-A: b\n c\nSubject: %d\n\nhi\n" % (separator, n) for n in range(99))
    path = make(text.replace(b"\n", end), "box")
    box = mailbox.mbox(path)
    assert subjects(path) == [one["subject"] for one in box] == [str(n) for n in range(99)]
    box.close()


def test_an_mbox_may_have_a_byte_order_mark_and_messages_without_headers(make):
    path = make(b"\xef\xbb\xbf" + ENVELOPE + HAM + ENVELOPE + b"\nbare\n" + ENVELOPE + SPAM, "box")
    assert subjects(path) == ["Lunch", None, "Prize"]


def test_a_sentence_that_starts_with_from_separates_nothing(stdin):
    stdin(ENVELOPE + HAM + b"\nFrom what I hear\nNote: it rains\n\nFrom 10:00 on 1 May 2024\n\nx")
    assert subjects("-") == ["Lunch"]


@pytest.mark.parametrize(
    ("flag", "deleted"),
    [
        (b"X-Mozilla-Status: 0009", True),
        (b"X-Mozilla-Status: 001a", True),
        (b"X-Mozilla-Status2: 00200000", True),
        (b"X-Status: AD", True),
        (b"X-IMAP: 1700000000 0000000002", True),
        (b"X-Mozilla-Status: 8001", False),
        (b"X-Mozilla-Status2: 10800000", False),
        (b"X-Status: Delivered", False),
        (b"\nX-Status: D", False),
    ],
)
def test_deleted_mail_is_skipped(make, stdin, flag, deleted):
    marked = ENVELOPE + HEAD + flag + b"\n\nClaim\n"
    for end in (b"\n", b"\r\n", b"\r"):
        path = make((ENVELOPE + HAM + marked).replace(b"\n", end), "Inbox.mbox")
        assert subjects(path) == ["Lunch"] + ["Prize"] * (not deleted)
    assert subjects(make(marked, "Junk")) == ["Prize"] * (not deleted)
    stdin(marked)
    assert subjects("-") == ["Prize"]


def test_trashed_messages_and_indexes_in_a_folder_are_skipped(make, tmp_path):
    make(HAM, "m/cur/1!2,S"), make(SPAM, "m/cur/2!2,ST")
    make(ENVELOPE + HAM, "t/Inbox"), make("// <!-- <mdb:mork", "t/Inbox.msf")
    assert subjects(tmp_path / "m") == subjects(tmp_path / "t") == ["Lunch"]


@pytest.mark.parametrize("kind", [b"message/rfc822", b"text/plain"])
def test_only_the_original_is_read_of_a_filters_report(kind):
    def wrap(cut, raw):
        original = b"Content-Type: %b; x-spam-type=original\n\n%b" % (kind, raw)
        return multipart(cut, b"\n 3.5 BAYES_99", original)

    once = wrap("mixed", SPAM)
    assert message_cells(once) == message_cells(wrap("report", once)) == message_cells(SPAM)


def test_a_forwarded_message_keeps_the_note_above_it():
    raw = multipart("mixed", b"\nLook", b"Content-Type: message/rfc822\n\n" + HAM)
    assert body(raw) == "Look\nSee you at noon"
    head = b"Content-Type: message/rfc822\nContent-Transfer-Encoding: base64\n\n"
    assert body(multipart("mixed", b"\nLook", head + base64.encodebytes(HAM))).strip() == body(raw)


HIDING = [
    '<div style="display:none">minutes</div>',
    '<div style="DISPLAY : /**/ n\\6f ne !important; display: block"><p>minutes</p></div>',
    "<p hidden>minutes <a href=http://example.org>x</a></p>",
    '<p style="visibility:hidden"><b>minutes</b></p>',
    '<p style="opacity:0">minutes</p>',
    '<p style="font-size:0"><i style="font-size:2em">minutes</i></p>',
    '<p style="font:1px Arial">minutes</p>',
    '<p style="max-height:0;overflow:hidden">minutes</p>',
    '<p style="position:absolute;left:-9999px">minutes</p>',
    '<p style="color:transparent">minutes</p>',
    '<font color="FEFEFE">minutes</font>',
    '<table bgcolor=navy><td style="color:rgb(0,0,128)">minutes</table>',
    "<style>p, .a {display:none} p {display:block}</style><p class=a>minutes</p>",
    "<style>@media screen {div > #a {font-size:0}}</style><div><p id=a>minutes</p></div>",
]
SHOWING = [
    '<div style="font-size:0"><p style="font-size:14px">minutes</p></div>',
    '<div style="visibility:hidden"><p style="visibility:visible">minutes</p></div>',
    '<div style="background:#000"><font color=white>minutes</font></div>',
    '<p style="color:#fff;background:#fff url(a.png)">minutes</p>',
    '<p style="color:#fff;background:linear-gradient(red,blue)">minutes</p>',
    '<p style="height:0">minutes</p>',
    '<p style="height:100%;overflow:hidden;opacity:50%">minutes</p>',
    '<style>p {display:none}</style><p style="display:block">minutes</p>',
    "<style>@media print {p {display:none}} p:hover {display:none}</style><p>minutes</p>",
    '<title>Title</title><p style="display:none">&nbsp;</p><p>minutes</p>',
]


@pytest.mark.parametrize("markup", HIDING + SHOWING)
def test_only_what_is_shown_is_read_and_hiding_is_noted(markup):
    _, _, text, headers = message_cells(html(f"<div>Claim</div>{markup}"))
    expected = ("Claim", True) if markup in HIDING else ("Claim minutes", False)
    assert (text, HIDDEN in headers) == expected


def test_hidden_letters_do_not_break_a_word():
    assert body(html('pr<div style="display:none">x</div>i<font color=white>y</font>ze')) == "prize"


def test_of_alternatives_the_one_that_is_shown_is_read():
    invitation = b"Content-Type: text/calendar\n\nBEGIN"
    assert body(multipart("alternative", b"\nminutes", html("Claim"), invitation)) == "Claim"
    assert body(multipart("alternative", b"\nminutes", html(" "))) == "minutes"


@pytest.mark.parametrize(
    ("label", "codec", "text"),
    [
        ("gb2312", "gbk", "免費領取獎品"),
        ("GB2312 (Chinese)", "gb18030", "免費𠀀"),
        ("", "iso2022_jp", "無料のプレゼントを受け取る"),
        ("us-ascii", "iso2022_jp", "無料のプレゼントを受け取る"),
        ("iso-2022-jp", "iso2022_jp_ext", "無料ﾌﾟﾚｾﾞﾝﾄ"),
        ("x-sjis", "cp932", "①無料"),
        ("ks_c_5601-1987", "cp949", "똠방"),
        ("iso-8859-1", "cp1252", "“5 €”"),
        ("windows-874", "cp874", "ฟรี"),
        ("iso-2022-kr", "iso2022_kr", "무료"),
        ("utf-7", "utf-7", "déjà"),
        ("utf-16", "utf-16", "déjà"),
    ],
)
def test_charset_labels(label, codec, text):
    data = base64.b64encode(text.encode(codec)).decode()
    subject = f"=?{label.split()[0]}?B?{data}?=" if label else text.encode(codec).decode()
    raw = f"Subject: {subject}\nContent-Type: text/plain; charset={label}\n"
    raw += f"Content-Transfer-Encoding: base64\n\n{data}"
    assert message_cells(raw.encode())[::2] == (text, text)


@pytest.mark.parametrize(
    "name", [b"base64 ", b"\n base64", b"BASE64 (a file)", b"(x) base64;", b'"base64"']
)
def test_spellings_of_a_transfer_encoding(name):
    raw = HEAD + b"Content-Transfer-Encoding: %b\n\nQ2xhaW0="
    assert message_cells(raw % name) == message_cells(raw % b"base64")
    assert body(raw % name) == "Claim"


@pytest.mark.parametrize(
    "header",
    [
        b'; name="=?utf-8?B?UmVjaG51bmcgZsO8ci5wZGY=?="',
        b'; name="=?utf-8?Q?Rechnung_f=C3?=\n =?utf-8?Q?=BCr?=.pdf"',
        b"\nContent-Disposition: attachment; filename*=latin1''Rechnung%20f%FCr.pdf",
        '; name="Rechnung für.pdf"'.encode(),
    ],
)
def test_names_of_attachments_are_decoded(header):
    assert body(b"Content-Type: application/pdf%b\n\nx" % header) == "Rechnung für.pdf"


def test_text_beside_an_encoded_word_is_kept():
    raw = "Subject: C:\\users né =?utf-8?q?caf=C3=A9?= =?utf-8?q?s?= ici\n\nx".encode()
    assert message_cells(raw)[0] == "C:\\users né cafés ici"


def test_a_packed_message_is_unpacked_or_refused(make, tmp_path):
    make(gzip.compress(SPAM), "m/cur/1")
    assert subjects(tmp_path / "m") == ["Prize"]
    make(lzma.compress(SPAM), "m/cur/2")
    with pytest.raises(LidstoneError, match="2: it is not text"):
        subjects(tmp_path / "m", expected=["body"])
    with pytest.raises(LidstoneError, match="input 1: it is not text"):
        subjects(lzma.compress(SPAM), format="mail")
    assert subjects(b"\0\1rubbish", format="mail") == [None]
    assert subjects(make(HEAD + b"\n\0\0x", "a.eml")) == ["Prize"]
    assert subjects(make(SPAM.decode().encode("utf-16"), "b.eml")) == ["Prize"]


def test_a_maildir_names_the_class_of_its_folders(make, tmp_path):
    make(HAM, "ham/cur/1"), make(HAM, "ham/new/2"), make(SPAM, "spam/cur/1")
    make(HAM, "new/1"), make(HAM, "old/1")
    for names, labels in [
        ("ham/cur ham/new spam/cur", "ham ham spam"),
        ("ham spam", "ham ham spam"),
        ("new old", "new old"),
    ]:
        source = read(*(tmp_path / name for name in names.split()))
        assert source.collect()["label"].to_list() == labels.split()


def test_a_message_is_followed_when_it_is_renamed(make, tmp_path, caplog):
    first, second, third = make(HAM, "m/cur/1!2,"), make(SPAM, "m/new/2"), make(HAM, "m/new/3")
    source = read(tmp_path / "m")
    third.unlink()
    for flags in ("S", "RS"):
        first = first.rename(tmp_path / f"m/cur/1!2,{flags}")
        second = second.rename(tmp_path / f"m/cur/2!2,{flags}")
        assert source.collect()["subject"].to_list() == ["Lunch", "Prize"]
    assert "removed" in caplog.text
    first.unlink()
    with pytest.raises(LidstoneError, match="was removed"):
        source.collect()


RICH = multipart(
    "mixed",
    b"Content-Type: text/plain; charset=latin1\n\nd\xe9j\xe0\n\nFrom here",
    multipart("alternative", b"\nplain", html("".join(HIDING + SHOWING))),
    b"Content-Type: image/png; name*=utf-8''%C3%A9\nContent-Transfer-Encoding: base64\n\nAAAA",
    b"Content-Type: message/rfc822\n\n" + HAM,
).replace(b"Prize", "Prix spécial\n =?utf-8?q?=C3=A9?=".encode(), 1)
FORMS = [
    bytes,
    bytearray,
    io.BytesIO,
    email.message_from_bytes,
    mailbox.mboxMessage,
    lambda raw: email.message_from_bytes(raw, policy=email.policy.default),
]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("raw", [RICH, RICH.replace(b"\n", b"\r\n"), b"Subject: a\n\nb,c"])
def test_mail_from_python_has_the_cells_of_a_file(make, form, raw):
    assert read(form(raw), form(raw)).collect().rows() == 2 * [
        read(make(raw, "a.eml")).collect().row(0)
    ]


@pytest.mark.parametrize("charset", ["utf-8", "latin1", "us-ascii", "none"])
def test_a_message_parsed_from_a_string(charset):
    message = email.message_from_string(
        f"Subject: déjà vu\nContent-Type: text/plain; charset={charset}\n\ndéjà vu"
    )
    assert read(message).collect().row(0)[::2] == ("déjà vu", "déjà vu")


@pytest.mark.parametrize("form", FORMS)
def test_mail_as_x(make, form):
    model = NaiveBayes().fit([form(raw) for raw in [HAM, SPAM] * 5], ["ham", "spam"] * 5)
    expected = model.predict_proba(read(make(SPAM, "a.eml"))).tolist()
    assert model.predict_proba(form(SPAM)).tolist() == expected
    assert model.predict([form(SPAM), form(HAM)]).tolist() == ["spam", "ham"]
    model.partial_fit(form(SPAM), ["spam"]).forget([form(SPAM)], ["spam"])


def test_what_is_not_one_message(make):
    box = ENVELOPE + HAM + ENVELOPE + SPAM
    assert subjects(box) == subjects(io.BytesIO(gzip.compress(box))) == ["Lunch", "Prize"]
    assert read(io.BytesIO(b"a,b\n1,2\n")).columns == ["a", "b"]
    with pytest.raises(LidstoneError, match=r"X\[1\] holds several messages"):
        NaiveBayes().fit([HAM, box], ["ham", "spam"])
    with pytest.raises(LidstoneError, match='mode "rb"'):
        read(io.StringIO("Subject: a"))
    with pytest.raises(LidstoneError, match="not both"):
        read(HAM, make(HAM, "a.eml"))


@pytest.mark.parametrize(
    "markup",
    [
        "<style>p {color:" + "(" * 2000 + "</style>",
        "<style>" + "@media all{" * 2000 + "</style>",
        "<style>p {top:" + "9" * 5000 + "}</style>",
        '<b style="color:hsl(1e999,1e999%,1%)"></b>',
        "<style>" + "* {color:red}" * 5000 + "</style>" + "<br>" * 15_000,
        "<style>" + "x div div div {color:red}" * 300 + "</style>" + "<div>" * 5000,
    ],
    ids=range(6),
)
def test_a_tangled_style_uncovers_nothing(markup):
    assert body(html(f'{markup}<p>Claim</p><p style="display:none">minutes</p>')) == "Claim"


SPLINTERS = [
    *b"\n \0 \xff =? ?= ( \" ; * *0*= '' < { } \\ % 1e999 9e99% rgb( url( @media\tall{".split(b" "),
    b"\nContent-Transfer-Encoding: x-uuencode\n",
    b"\nContent-Type: message/delivery-status\n",
    b"; x-spam-type=original",
    b"; charset*=\xff''\xff",
]


def mutated(raw, seed):
    chance, data = random.Random(seed), bytearray(raw)
    for _ in range(chance.randint(1, 12)):
        at, other = chance.randrange(len(data)), chance.randrange(len(data))
        splinter = chance.choice(SPLINTERS) * chance.choice([1, 1, 1, 2, 2000])
        piece = chance.choice([splinter, splinter, chance.randbytes(2), data[other : other + 60]])
        data[at : at + chance.choice([0, 0, 1, 9])] = piece
    return bytes(data)


def test_mutations_never_raise():
    for seed in range(200):
        for cell in message_cells(mutated(RICH, seed)):
            cell.encode()


def test_the_quick_parser_reads_as_the_full_one_does(monkeypatch):
    lines = [
        *(b"Subject: a", b"subject:", b"To:\tb \xe9", b"From: c", b"From d", b"Received: e"),
        *(b" folded", b"\t", b":", b"no name", b"", b"", b"aGk=", b"<b>x</b>=\x0c", b"--b"),
        *(b"Content-Type: text/html;", b" charset=koi8-r", b"content-type: image/png; name=n"),
        *(b"Content-Type: multipart/mixed; boundary=b", b"Content-Type: message/rfc822"),
        *(
            b"Content-Transfer-Encoding: base64",
            b"Content-Transfer-Encoding:",
            b" quoted-printable",
        ),
        b"Content-Disposition: inline; filename=f",
    ]
    choose = random.Random(0).choices
    raws = [b"\n".join([*choose(lines, k=4), b"", *choose(lines, k=3)]) for _ in range(3000)]
    quick = list(map(message_cells, raws))
    monkeypatch.setattr("lidstone.files.mail._parse_simple", lambda raw: None)
    assert list(map(message_cells, raws)) == quick
