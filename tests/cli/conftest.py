import csv
import io
import random
import subprocess
import sys
from datetime import date, timedelta
from pathlib import Path

import polars as pl
import pytest
from typer.testing import CliRunner

from lidstone.cli.app import app
from lidstone.files import source, stream

WORDS = {
    "ham": "see you at lunch, mum café tomorrow meeting notes thanks soon call now",
    "spam": "win cash prize, free claim £100 urgent offer crème bonus call now",
}


def _messages(rows):
    draw = random.Random(0)
    labels = draw.choices(["ham", "spam"], [3, 2], k=rows)
    pools = {
        label: (words + " " + words + " " + " ".join(WORDS.values()))
        for label, words in WORDS.items()
    }
    texts = [" ".join(draw.choices(pools[label].split(), k=7)) for label in labels]
    return pl.DataFrame({"text": texts, "label": labels})


def _patients(rows):
    draw = random.Random(0)
    return pl.DataFrame(
        {
            "id": f"{row:04}",
            "age": int(draw.gauss(50 + 10 * ill, 9)),
            "weight": round(draw.gauss(70 + 8 * ill, 9), 1),
            "city": draw.choice(["Zürich", "São Paulo", "Leeds"] + ["Besançon"] * 2 * ill),
            "seen": str(date(2024, 1, 1) + timedelta(draw.randrange(300) + 60 * ill)),
            "label": "ill" if ill else "well",
        }
        for row, ill in enumerate(draw.random() < 0.4 for _ in range(rows))
    )


class Cli:
    """Runs commands in this process. An exception that would be a traceback fails the test."""

    def __call__(self, *arguments, stdin=None, code=0):
        words = list(map(str, arguments))
        result = CliRunner().invoke(app, words, input=stdin, catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result

    def table(self, *arguments, stdin=None):
        """The CSV that a command prints, as a dict of columns."""
        header, *rows = csv.reader(io.StringIO(self(*arguments, stdin=stdin).stdout))
        return {name: [row[at] for row in rows] for at, name in enumerate(header)}

    def probabilities(self, model, *arguments):
        """Every class's probability for every row, in one flat list."""
        table = self.table("predict", model, *arguments, "--probabilities")
        return [float(p) for name in table if name.startswith("p_") for p in table[name]]

    def refusal(self, *arguments, stdin=None):
        """The one line with which a command fails."""
        result = self(*arguments, stdin=stdin, code=1)
        (line,) = [line for line in result.stderr.splitlines() if line.startswith("Error: ")]
        assert not result.stdout
        return line

    def spawn(self, *arguments, prelude="", **options):
        """Start a real process, which first runs the code in `prelude`."""
        code = f"{prelude}\nfrom lidstone.cli import main\nmain()"
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        command = [sys.executable, "-c", code, *map(str, arguments)]
        return subprocess.Popen(command, text=True, **pipes | options)


@pytest.fixture(scope="session")
def samples(tmp_path_factory):
    """The bytes of messages.csv, patients.csv, and a model of each."""
    folder = tmp_path_factory.mktemp("samples")
    for name, frame in {"messages": _messages(120), "patients": _patients(120)}.items():
        frame.write_csv(folder / f"{name}.csv")
        Cli()("train", folder / f"{name}.csv", "-o", folder / f"{name}.lid")
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture
def cli(samples, tmp_path, monkeypatch):
    """The command line, in a fresh folder that holds the samples."""
    monkeypatch.chdir(tmp_path)
    for name, content in samples.items():
        Path(name).write_bytes(content)
    return Cli()


@pytest.fixture
def untouched(cli, samples):
    """Whether the folder holds the samples as they were, and nothing else."""
    return lambda: {path.name: path.read_bytes() for path in Path().iterdir()} == samples


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(stream, "CHUNK_BYTES", 500)
    monkeypatch.setattr(source, "BATCH_BYTES", 2000)
