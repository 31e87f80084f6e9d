"""What only real processes show: imports, signals, races, pipes and terminals."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest

import lidstone
from lidstone.kernels import cache

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")

UPDATE = "update", "messages.lid", "--text", "win now", "--as", "spam"


def finish(process):
    out, errors = process.communicate(timeout=600)
    return process.returncode, out, errors


def imports(cli, *arguments):
    prelude = "import atexit, sys; atexit.register(lambda: print(*sys.modules))"
    code, out, errors = finish(cli.spawn(*arguments, prelude=prelude))
    assert code == 0, errors
    return set(out.splitlines()[-1].split())


def test_help_imports_nothing_heavy(cli):
    assert not imports(cli, "train", "--help") & {"numpy", "polars", "pyarrow", "numba"}


@pytest.mark.parametrize(
    "command",
    [
        "train patients.csv -o m.lid",
        "predict messages.lid --text hi",
        "update messages.lid messages.csv",
    ],
)
def test_commands_import_only_what_they_need(cli, command):
    arguments = command.split()
    cli(*arguments)  # compiling does need more
    unwanted = {"numba", "sklearn", "scipy", "pandas", "matplotlib", "rich", "lidstone.estimators"}
    assert not imports(cli, *arguments) & unwanted


def test_python_dash_m_runs_it():
    command = [sys.executable, "-m", "lidstone", "--version"]
    assert subprocess.check_output(command, text=True) == f"lidstone {lidstone.__version__}\n"


def test_eight_racing_updates_all_land_and_readers_see_whole_models(cli, samples):
    words = [f"racer{letter}" for letter in "abcdefgh"]
    racers = [cli.spawn("update", "messages.lid", "--text", w, "--as", "spam") for w in words]
    seen = [120]
    for racer in racers:
        while racer.poll() is None:
            seen.append(lidstone.load("messages.lid").class_count_.sum())
            with suppress(subprocess.TimeoutExpired):
                racer.wait(0.05)
    assert [finish(racer)[0] for racer in racers] == [0] * 8
    assert seen == sorted(seen) and lidstone.load("messages.lid").class_count_.sum() == 128
    assert all(word.encode() in Path("messages.lid").read_bytes() for word in words)
    assert {path.name for path in Path().iterdir()} == set(samples)


def signalled_while_saving(cli, number):
    prelude = f"import os; os.fsync = lambda _: os.kill(os.getpid(), {int(number)})"
    prelude += "\nimport signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    return finish(cli.spawn(*UPDATE, "--quiet", prelude=prelude))


def test_a_writer_killed_while_saving_leaves_the_old_model_and_no_lock(cli, samples):
    assert signalled_while_saving(cli, signal.SIGKILL)[0] == -signal.SIGKILL
    assert Path("messages.lid").read_bytes() == samples["messages.lid"]
    assert "now has 121" in cli(*UPDATE).stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_ends_quietly_and_leaves_nothing(cli, untouched, number):
    assert signalled_while_saving(cli, number) == (128 + number, "", "")
    assert untouched()


@pytest.mark.parametrize(
    "command", [UPDATE, ("predict", "messages.lid", "messages.csv", "-o", "o")]
)
def test_a_full_disk_gets_a_message_and_changes_nothing(cli, untouched, command):
    cli(*command, "-o", os.devnull)  # so that no kernel is left to be cached
    prelude = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))"
    code, _, errors = finish(
        cli.spawn(*command, prelude=prelude, env=_env(PYTHONDONTWRITEBYTECODE=1))
    )
    written = "o" if "-o" in command else "messages.lid"
    assert code == 1 and errors == f"Error: {written}: File too large.\n"
    assert untouched()


@pytest.mark.parametrize(
    ("command", "unbuffered"),
    [
        ("predict messages.lid messages.csv", "1"),
        ("predict messages.lid messages.csv", ""),
        ("evaluate messages.lid messages.csv", "1"),
        ("inspect messages.lid --json", "1"),
        ("--version", "1"),
        ("--version", ""),
    ],
)
def test_output_that_is_cut_short_is_an_error(cli, command, unbuffered):
    room = len(cli(*command.split()).stdout_bytes) - 3
    prelude = f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({room}, {room}))"
    env = _env(PYTHONUNBUFFERED=unbuffered, PYTHONDONTWRITEBYTECODE=1)
    with Path("out").open("wb") as out:
        code, _, errors = finish(cli.spawn(*command.split(), prelude=prelude, stdout=out, env=env))
    assert code == 1 and errors.endswith("Error: File too large.\n")


def test_a_pipe_that_takes_only_part_is_an_error(cli):
    Path("many.csv").write_text("text\n" + "win cash now\n" * 50_000)
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    env = _env(PYTHONUNBUFFERED=1)
    code, _, errors = finish(
        cli.spawn("predict", "messages.lid", "many.csv", stdout=writer, env=env)
    )
    os.close(reader), os.close(writer)
    assert code == 1 and errors.splitlines()[-1].startswith("Error: ")


@pytest.mark.parametrize("command", ["predict", "evaluate"])
def test_a_closed_pipe_ends_quietly(cli, command):
    reader, writer = os.pipe()
    os.close(reader)
    arguments = command, "messages.lid", "messages.csv", "--quiet"
    process = cli.spawn(*arguments, stdout=writer, env=_env(PYTHONUNBUFFERED=""))
    os.close(writer)
    code, _, errors = finish(process)
    assert code == 141
    assert all(line.startswith("Warning: The model has learned") for line in errors.splitlines())


def test_a_bar_shows_on_a_terminal_and_stays_out_of_the_results(cli):
    screen, terminal = os.openpty()
    # The work waits for standard input, which closes once the bar has been seen.
    prelude = "import os, sys; os.fsync = lambda _: sys.stdin.read()"
    options = {"stdin": subprocess.PIPE, "stderr": terminal, "env": _env(TERM="xterm")}
    process = cli.spawn("train", "messages.csv", "-o", "m.lid", prelude=prelude, **options)
    os.close(terminal)
    painted = b""
    while b"Training" not in painted:
        painted += os.read(screen, 4096)
    code, out, _ = finish(process)
    os.close(screen)
    assert code == 0 and out.startswith("Learned 120 rows") and "\x1b" not in out


def test_eight_processes_share_an_empty_kernel_cache(cli, tmp_path):
    arguments, env = _small_job(cli), _env(NUMBA_CACHE_DIR=tmp_path / "cache")
    results = [finish(p) for p in [cli.spawn(*arguments, env=env) for _ in range(8)]]
    expected = cli(*arguments).stdout
    assert [(code, out) for code, out, _ in results] == [(0, expected)] * 8
    assert any("Compiling" in errors for _, _, errors in results)
    assert finish(cli.spawn(*arguments, env=env)) == (0, expected, "")


def test_it_runs_where_no_cache_can_be_written(cli, tmp_path):
    package = tmp_path / "site" / "lidstone"
    shutil.copytree(Path(lidstone.__file__).parent, package, ignore=lambda *_: ["__pycache__"])
    for module in package.rglob("__init__.py"):  # unlike permissions, a file in the way stops root
        module.with_name("__pycache__").touch()
    nowhere = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), os.devnull)
    arguments = _small_job(cli)
    code, out, errors = finish(
        cli.spawn(*arguments, env=_env(PYTHONPATH=package.parent, **nowhere))
    )
    assert (code, out) == (0, cli(*arguments).stdout) and "Compiling" in errors


def test_what_compile_leaves_serves_a_user_who_cannot_write(cli, tmp_path):
    assert "kernels are ready" in cli("compile").stdout
    with tempfile.TemporaryDirectory() as name:  # pytest's own folders are private
        image = Path(name)
        shutil.copytree(cache.writable_folder(), image / "lidstone")
        for sample in ("messages.csv", "messages.lid", "patients.csv", "patients.lid"):
            shutil.copy(sample, image)
        for path in (*image.rglob("*"), image):
            path.chmod(path.stat().st_mode & 0o555 | 0o555 * (path == image))
        # Python itself may be in root's home, so root gives up only its power over permissions.
        drop = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.getuid() == 0 else []
        if drop and not shutil.which("setpriv"):
            pytest.skip("root needs setpriv to be refused a write")
        prelude = "from lidstone.kernels import cache; chosen = cache._folders()[:1]\n"
        prelude += "cache._folders = lambda: chosen; assert not cache.writable_folder()\n"
        command = [*drop, sys.executable, "-c", prelude + "import lidstone.__main__"]
        options = {"env": _env(NUMBA_CACHE_DIR=image), "cwd": image, "capture_output": True}
        for arguments in (
            f"train messages.csv -o {tmp_path / 'new.lid'}",
            "explain messages.lid --text prize",
            "evaluate patients.lid patients.csv",
        ):
            result = subprocess.run([*command, *arguments.split()], text=True, **options)
            assert result.returncode == 0 and "Compiling" not in result.stderr, result.stderr
        refused = subprocess.run([*command, "compile"], text=True, **options)
        assert refused.returncode == 1 and "Set NUMBA_CACHE_DIR" in refused.stderr


def _small_job(cli):
    """A prediction that needs few kernels."""
    Path("sizes.csv").write_text("size,label\n0,a\n2,a\n4,b\n6,b\n")
    cli("train", "sizes.csv", "--textbook", "-o", "sizes.lid")
    return "predict", "sizes.lid", "sizes.csv"


def _env(**variables):
    return os.environ | {name: str(value) for name, value in variables.items()}
