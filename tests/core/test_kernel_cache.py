import importlib
import os
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
import pytest
from numba.core.dispatcher import Dispatcher

import lidstone
from lidstone.kernels import cache, compiler, machine
from lidstone.kernels.arrays import Floats, Out

FILES = {
    "toy/loops.py": """
from lidstone.kernels.arrays import Floats
from lidstone.kernels.compiler import kernel, summing_kernel
from toy.far import parts

@kernel
def first(values: Floats) -> float:
    return parts.scaled(values[0])
""",
    "toy/far/parts.py": """
import numpy as np
from lidstone.kernels.compiler import helper
from lidstone.kernels.lanes import count_ones, trailing_zeros
from toy.sizes import SCALE, TABLE

@helper
def scaled(value):
    return SCALE * value + _offset()

@helper
def _offset():
    return TABLE[1000] + count_ones(np.uint64(1)) - 1
""",
    "toy/sizes.py": "import numpy as np\nSCALE = 2\nTABLE = np.zeros(2000)\nUNUSED = 1\n",
}


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Import the toy package afresh and call its kernel: the answer, and whether it compiled."""
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(compiler, "_BUILDS", {})
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    numba.config.reload_config()
    compiled, compile = [], Dispatcher.compile
    monkeypatch.setattr(Dispatcher, "compile", lambda *a: compiled.append(1) or compile(*a))

    def run(after_import=lambda: None, values=None):
        compiled.clear()
        for name in [name for name in sys.modules if name.split(".")[0] == "toy"]:
            del sys.modules[name]
        first = importlib.import_module("toy.loops").first
        after_import()
        return first(np.ones(1) if values is None else values), bool(compiled)

    yield run
    monkeypatch.undo()
    numba.config.reload_config()


def edit(name, old, new):
    Path(name).write_text(FILES[name].replace(old, new))


def stored():
    return [path for path in Path("cache").rglob("*.*") if path.suffix != ".lock"]


@pytest.mark.parametrize(
    ("change", "answer"),
    [
        (("toy/far/parts.py", "- 1", "+ 1"), 4),
        (("toy/far/parts.py", "+ count_ones", "+ trailing_zeros"), 1),
        (("toy/sizes.py", "SCALE = 2", "SCALE = 3"), 3),
        (("toy/sizes.py", "UNUSED = 1", "TABLE[1000] = 5"), 7),
        (("toy/loops.py", "@kernel", "@summing_kernel"), 2),
    ],
)
def test_a_change_to_anything_inlined_compiles_again(run, change, answer):
    assert [run(), run()] == [(2, True), (2, False)]
    edit(*change)
    assert [run(), run()] == [(answer, True), (answer, False)]


def test_other_changes_do_not(run):
    run()
    edit("toy/sizes.py", "UNUSED = 1", "UNUSED = 2")
    edit("toy/loops.py", "@kernel", "# A comment.\n@kernel")
    assert run() == (2, False)


def test_bounds_checks_have_their_own_build(run, monkeypatch):
    run()
    monkeypatch.setenv("NUMBA_BOUNDSCHECK", "1")
    numba.config.reload_config()
    with pytest.raises(IndexError):
        run(values=np.ones(1)[:0])


def test_a_process_that_outlives_an_upgrade_does_not_pass_on_its_code(run):
    assert run(lambda: edit("toy/loops.py", "values[0]", "values[0] + 1")) == (2, True)
    assert run() == (4, True)


@pytest.mark.parametrize("damage", [lambda _: b"", lambda b: b[:-99], lambda b: b[:99] + b[:98:-1]])
def test_a_damaged_file_is_a_miss_and_is_replaced(run, damage):
    run()
    for path in stored():
        path.write_bytes(damage(path.read_bytes()))
    assert [run(), run()] == [(2, True), (2, False)]


def test_an_upgrade_on_a_full_disk_does_not_run_the_old_code(run):
    resource = pytest.importorskip("resource")
    run()
    edit("toy/loops.py", "values[0]", "values[0] + 1")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (4000, before[1]))
    try:
        result = run()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert [result, run(), run()] == [(4, True), (4, True), (4, False)]


def test_a_read_only_cache_is_read_and_the_next_folder_takes_the_rest(run, monkeypatch):
    run()
    folders = cache._folders()[0], Path("user")
    monkeypatch.setattr(cache, "_folders", lambda: folders)
    is_writable = cache._is_writable  # permissions would not stop root
    monkeypatch.setattr(cache, "_is_writable", lambda f: f != folders[0] and is_writable(f))
    assert run() == (2, False)
    edit("toy/sizes.py", "SCALE = 2", "SCALE = 3")
    assert [run(), run(), len(stored())] == [(3, True), (3, False), 1]


def test_old_builds_are_removed(run, monkeypatch):
    monkeypatch.setattr(cache, "_MOST_FILES", 2)
    for scale in range(4):
        edit("toy/sizes.py", "SCALE = 2", f"SCALE = {scale}")
        run()
    assert len(stored()) == 2 and run() == (3, False)


def test_arguments_are_checked_on_every_call(run):
    run()
    first = importlib.import_module("toy.loops").first
    swapped = np.ones(2, np.dtype(float).newbyteorder())
    wrong_arrays = np.ones(2, np.int64), np.ones(4)[::2], np.ones((1, 1)), np.ones(2, "f4"), swapped
    for wrong in (*wrong_arrays, np.float64(1), [1.0], None):
        with pytest.raises(TypeError, match="first: values must be"):
            first(wrong)
    for arguments in ((), (np.ones(1), np.ones(1))):
        with pytest.raises(TypeError, match="takes 1"):
            first(*arguments)


def test_scalars_are_converted_and_an_output_must_be_writable(run):
    @compiler.kernel
    def fill(at: int, value: float, negate: bool, out: Out[Floats]) -> bool:
        if at < 0:
            raise ValueError("before the start")
        out[at] = -value if negate else value
        return at > 0

    out = np.zeros(2)
    references = sys.getrefcount(out)
    assert fill(0, 2, False, out) is False and fill(np.int32(1), np.float32(3), np.True_, out)
    assert sys.getrefcount(out) == references
    assert out.tolist() == [2, -3]
    with pytest.raises(ValueError, match="before the start"):
        fill(-1, 0.0, False, out)
    with pytest.raises(TypeError, match="at must be"):
        fill(None, 0.0, False, out)
    out.flags.writeable = False
    with pytest.raises(TypeError, match="out must be"):
        fill(0, 0.0, False, out)


def test_another_cpu_has_its_own_build_unless_one_is_named(run, monkeypatch):
    def key_on(cpu, features):
        monkeypatch.setattr(machine.llvm, "get_host_cpu_name", lambda: cpu)
        monkeypatch.setattr(machine, "_features", lambda: features)
        return cache._key("a kernel")

    hosts = ("znver3", "+avx2"), ("znver3", "-avx2"), ("skylake", "+avx2")
    assert len({key_on(*host) for host in hosts}) == 3
    monkeypatch.setenv("NUMBA_CPU_NAME", "x86-64-v3")
    monkeypatch.setenv("NUMBA_CPU_FEATURES", "")
    assert len({key_on(*host) for host in hosts}) == 1


def test_every_kernel_compiles_and_another_process_finds_them_all():
    compiler.compile_all()
    code = "import sys; sys.modules['onnx'] = sys.modules['matplotlib'] = None  # no extras\n"
    code += "import logging; from lidstone.kernels.compiler import compile_all\n"
    code += "logging.getLogger('lidstone').setLevel('INFO'); logging.basicConfig()\n"
    code += "print(len(compile_all()), 'numba' in sys.modules)"
    env = os.environ | {"PYTHONHASHSEED": "random"}
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, env=env)
    source = "".join(p.read_text("utf-8") for p in Path(lidstone.__file__).parent.rglob("*.py"))
    count = source.count("\n@kernel\n") + source.count("\n@summing_kernel\n")
    assert (result.stdout, result.stderr) == (f"{count} False\n", "")
