"""The examples check themselves, and each gives the same bits and counts in both languages."""

import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

import ascsim
from ascsim import asc

EXAMPLES = Path(__file__).parents[2] / "examples"


def random(*shape, dtype=np.float32):
    return np.random.default_rng(shape).standard_normal(shape).astype(dtype)


# Cores, inputs, the output's shape, the other arguments, and those that only Python takes.
LAUNCHES = {
    "add": (8, [random(32768), random(1, 32768)], 32768, [], [4, 1024]),
    "softmax": (5, [random(13, 1003)], (13, 1003), [13, 1003], []),
    "matmul": (2, [random(32, 128, dtype=np.float16), random(128, 48, dtype=np.float16)], (32, 48), [128, 48], []),
}


@pytest.mark.parametrize("suffix", [".py", ".asc"])
@pytest.mark.parametrize("name", LAUNCHES)
def test_an_example_passes(name, suffix, capfd):
    report = ascsim.run(EXAMPLES / f"{name}{suffix}", pedantic=True)
    assert (report.status, report.findings, [launch.kernel for launch in report.launches]) == ("ok", [], [name])
    assert "are right" in capfd.readouterr().out


@pytest.mark.parametrize("name", LAUNCHES)
def test_both_languages_agree(name, monkeypatch):
    monkeypatch.setitem(sys.modules, "asc", asc)
    monkeypatch.setitem(sys.modules, "asc.runtime", asc.runtime)
    cores, inputs, shape, others, only_python = LAUNCHES[name]
    from_python, from_cpp = np.zeros(shape, np.float32), np.zeros(shape, np.float32)
    with ascsim.simulate() as report:
        runpy.run_path(EXAMPLES / f"{name}.py")[name][cores](*inputs, from_python, *others, *only_python)
        ascsim.load_kernel(EXAMPLES / f"{name}.asc")[cores](*inputs, from_cpp, *others)
    assert from_python.all()
    assert from_python.tobytes() == from_cpp.tobytes()
    first, second = ((launch.kernel, launch.cores, launch.instructions) for launch in report.launches)
    assert (first, report.findings) == (second, [])
