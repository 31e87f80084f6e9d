import os
import subprocess
import sys
import threading

import pytest

from lidstone.errors import LidstoneError
from lidstone.files import atomic, locked

fcntl = pytest.importorskip("fcntl")


def is_held(path):
    with path.open("rb") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


@pytest.mark.parametrize("link", [None, os.symlink, os.link])
def test_locking_again_in_one_thread_is_refused(make, tmp_path, monkeypatch, link):
    flock = fcntl.flock  # so that a deadlock is a failure
    monkeypatch.setattr(fcntl, "flock", lambda file, how: flock(file, how | fcntl.LOCK_NB))
    path = again = make("old")
    if link:
        link(path, again := tmp_path / "link")
    with locked(path), locked(make("", "other")):
        with pytest.raises(LidstoneError, match="already being edited here"), locked(again):
            pass
        assert is_held(path)
    with locked(again):
        assert is_held(path)
    assert not is_held(path)


def test_threads_take_turns(make):
    path = make("0")

    def count():
        for _ in range(10):
            with locked(path), atomic(path) as file:
                file.write(b"%d" % (int(path.read_text()) + 1))

    threads = [threading.Thread(target=count) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert path.read_text() == "40"


def forking(path, child, parent):
    """A process that forks while it holds the file. Both sides then leave the block."""
    code = f"""
import os, pathlib, sys
from lidstone.files import locked
with locked(pathlib.Path(sys.argv[1])):
    if os.fork():
        {parent}
    else:
        {child}
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    return subprocess.Popen([sys.executable, "-c", code, path], **pipes)


@pytest.mark.parametrize("end", ["pass", "os._exit(0)"])
def test_a_child_does_not_keep_the_lock(make, end):
    with forking(path := make("old"), "print(flush=True); sys.stdin.read()", end) as process:
        process.stdout.readline(), process.wait()
        assert not is_held(path)


def test_a_child_does_not_release_the_lock(make):
    parent = "os.wait(); print(flush=True); sys.stdin.read()"
    with forking(path := make("old"), "pass", parent) as process:
        process.stdout.readline()
        assert is_held(path)
