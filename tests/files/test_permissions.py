import os
import struct
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from lidstone.files import atomic, locked

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's ACLs")
as_root = pytest.mark.skipif(sys.platform != "linux" or os.geteuid(), reason="needs root")

ACL, DEFAULT_ACL = "system.posix_acl_access", "system.posix_acl_default"
OWNER, MEMBER, GUEST, TEAM = 5001, 5002, 5003, 6000


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    before = os.umask(0o022)
    yield
    os.umask(before)


@pytest.fixture
def shared():
    """A folder that every user can reach and write."""
    with tempfile.TemporaryDirectory() as name:
        Path(name).chmod(0o777)
        yield Path(name)


@contextmanager
def acting_as(user, *groups):
    before = os.getgroups(), os.getegid()
    os.setgroups(groups), os.setegid(user), os.seteuid(user)
    try:
        yield
    finally:
        os.seteuid(0), os.setegid(before[1]), os.setgroups(before[0])


def made(name, mode, owner=-1, group=-1):
    path = Path(name)
    path.write_text("old")
    os.chown(path, owner, group)
    path.chmod(mode)
    return path


def let_guest_read(path, name=ACL, group=0, others=0):
    entries = [(1, 6, -1), (2, 4, GUEST), (4, group, -1), (16, 4, -1), (32, others, -1)]
    try:
        os.setxattr(path, name, b"\2\0\0\0" + b"".join(struct.pack("<HHi", *e) for e in entries))
    except OSError:
        pytest.skip("the file system has no ACLs")


def written(path, **options):
    with atomic(path, **options) as file:
        file.write(b"new")
    status = Path(path).stat()
    return status.st_uid, status.st_gid, status.st_mode & 0o7777


@as_root
def test_root_keeps_the_owner_and_group():
    path = made("m", 0o660, OWNER, TEAM)
    assert written(path) == written(path, sources=[path]) == (OWNER, TEAM, 0o660)


def test_the_acl_and_attributes_are_kept():
    let_guest_read(path := made("m", 0o600))
    os.setxattr(path, "user.note", b"kept")
    acl = os.getxattr(path, ACL)
    assert written(path, sources=[path])[2] == 0o640
    assert (os.getxattr(path, ACL), os.getxattr(path, "user.note")) == (acl, b"kept")


def test_a_replacement_does_not_gain_the_default_acl_of_its_folder():
    path = made("m", 0o640)
    let_guest_read(".", DEFAULT_ACL)
    assert written(path)[2] == 0o640 and ACL not in os.listxattr(path)


@as_root
@pytest.mark.parametrize(
    ("groups", "mode", "expected"),
    [([TEAM], 0o660, (TEAM, 0o660)), ([], 0o660, (MEMBER, 0o600)), ([], 0o664, (MEMBER, 0o644))],
)
def test_another_user_keeps_the_group_or_else_its_rights_go(shared, groups, mode, expected):
    path = made(shared / "m", mode, OWNER, TEAM)
    with acting_as(MEMBER, *groups):
        assert written(path) == (MEMBER, *expected)


@as_root
def test_whoever_may_replace_a_read_only_file_may_lock_it(shared):
    path = made(shared / "m", 0o644, OWNER, TEAM)
    with acting_as(MEMBER), locked(path):
        assert written(path)[0] == MEMBER


@pytest.mark.parametrize(
    ("old", "sources", "expected"),
    [
        (None, [0o600], 0o600),
        (None, [0o644, 0o640], 0o640),
        (None, [0o666], 0o644),
        (None, [0o444], 0o644),
        (0o664, [0o600], 0o600),
        (0o664, [0o644], 0o664),
        (0o600, [0o644], 0o600),
    ],
)
def test_a_derived_file_is_no_more_readable_than_its_sources(old, sources, expected):
    path = made("m", old) if old else "m"
    sources = [made(f"source{mode}", mode) for mode in sources]
    assert written(path, sources=sources)[2] == expected
    assert len(list(Path().iterdir())) == len(sources) + 1


@as_root
@pytest.mark.parametrize(("mode", "expected"), [(0o640, 0o600), (0o604, 0o600), (0o644, 0o644)])
def test_a_source_of_another_group_is_shared_with_all_or_none(mode, expected):
    assert written("m", sources=[made("source", mode, group=TEAM)])[2] == expected


def test_the_mask_of_a_source_is_not_taken_for_the_rights_of_its_group():
    let_guest_read(source := made("source", 0o600))
    assert written("m", sources=[source])[2] == 0o600


def test_a_source_that_has_gone_counts_as_private():
    assert written("m", sources=["gone"])[2] == 0o600


@pytest.mark.parametrize("acl", [False, True])
def test_the_draft_is_never_more_readable_than_the_result(monkeypatch, acl):
    path, source, modes = made("m", 0o600), made("source", 0o600), set()
    if acl:
        let_guest_read(path, group=4, others=4)

    def watched(function):
        def call(*arguments, **options):
            modes.update(draft.stat().st_mode & 0o777 for draft in Path().glob(".*.tmp"))
            return function(*arguments, **options)

        return call

    for name in ("chmod", "fchmod", "fchown", "setxattr", "fsync"):
        monkeypatch.setattr(os, name, watched(getattr(os, name)))
    assert written(path, **{"sources": [source]} if acl else {})[2] == 0o600
    assert modes == {0o600}
