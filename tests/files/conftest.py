import io
import sys

import pytest

from lidstone.files import read, source, stream


@pytest.fixture
def make(tmp_path):
    """Write text or bytes to a file, and return its path."""

    def make(content, name="data.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return make


@pytest.fixture
def load(make):
    """Read text or bytes as a file, into a dict of lists."""

    def load(content, name="data.csv", **options):
        return read(make(content, name), **options).collect().to_dict(as_series=False)

    return load


@pytest.fixture
def stdin(monkeypatch):
    def stdin(content):
        data = content.encode() if isinstance(content, str) else content
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))

    return stdin


@pytest.fixture
def tiny_chunks(monkeypatch):
    """Make a small file span many chunks and batches."""
    monkeypatch.setattr(stream, "CHUNK_BYTES", 37)
    monkeypatch.setattr(source, "BATCH_BYTES", 200)
