"""How many threads are used."""

import os

import pytest

from lidstone.kernels import threads

V1 = "4:memory:/other\n2:cpu,cpuacct:/docker/a\n"


@pytest.mark.parametrize(
    ("groups", "files", "cores"),
    [
        ("0::/\n", {"cpu.max": "250000 100000\n"}, 3),
        ("0::/\n", {"cpu.max": "max 100000\n"}, 64),
        ("0::/\n", {"cpu.max": "10000 100000\n"}, 1),
        ("0::/\n", {"cpu.max": "9900000 100000\n"}, 64),
        ("0::/pod/a\n", {"pod/cpu.max": "400000 100000", "pod/a/cpu.max": "max 100000"}, 4),
        (V1, {"cpu/cpu.cfs_quota_us": "200000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 2),
        (V1, {"cpu/docker/cpu.cfs_quota_us": "50", "cpu/docker/cpu.cfs_period_us": "10"}, 5),
        (V1, {"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 64),
        ("nonsense", {"cpu.max": ""}, 64),
        ("", {}, 64),
    ],
)
def test_a_cpu_quota_limits_the_threads(groups, files, cores, tmp_path, monkeypatch):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | {"proc/self/cgroup": groups}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(threads, "_ROOT", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    assert threads.thread_count(None) == cores
    assert threads.thread_count(-2) == max(cores - 1, 1)
    assert threads.thread_count(7) == 7
