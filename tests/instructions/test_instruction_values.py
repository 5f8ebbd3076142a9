"""Every instruction against a NumPy reference that was written from the vendor's manual. See case.py for the method."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from instructions.families import FAMILIES
from instructions.running import first_run_of

from ascsim.engine.native import engine


@pytest.fixture(scope="module", params=FAMILIES)
def first_run(request, tmp_path_factory):
    return first_run_of(request.param, tmp_path_factory)


def test_every_byte_is_as_the_reference_says(first_run):
    program, _, outcome = first_run
    wrong = [line for lines in program.wrong_values(outcome).values() for line in lines]
    assert not wrong, "\n".join(wrong[:20])


def test_uninitialized_bytes_are_followed_and_nothing_else_is_found(first_run):
    program, report, _ = first_run
    found, expected = program.findings(report)
    assert found == expected


def test_the_thread_count_changes_no_bit(tmp_path, monkeypatch):
    source = Path(__file__).parents[2] / "benchmarks/kernels/matmul.asc"
    a, b = np.random.default_rng(0).standard_normal((2, 256, 256)).astype(np.float16)
    np.savez(tmp_path / "inputs.npz", a=a, b=b)
    script = f"""
import sys, numpy as np, ascsim
c = np.zeros((256, 256), np.float32)
ascsim.load_kernel({str(source)!r}, defines={{"SIZE": 256}})[2](c=c, **np.load({str(tmp_path / "inputs.npz")!r}))
sys.stdout.buffer.write(c.tobytes())
"""
    results = set()
    for threads in ("1", "2", "5"):
        monkeypatch.setenv("ASCSIM_THREADS", threads)
        results.add(subprocess.check_output([sys.executable, "-c", script]))
    [result] = results
    np.testing.assert_allclose(np.frombuffer(result, np.float32), (a.astype(np.float64) @ b).ravel(), atol=1e-4)


def test_every_build_gives_the_same_bits(first_run):
    """The last build is the default one, so that also makes two runs of it."""
    program, _, outcome = first_run
    for name in engine.INSTRUCTION_SETS:
        differences = np.flatnonzero(program.run(name, probes=False)[1] != outcome)
        assert not len(differences), f"{name} differs in {program.case_at(differences[0]).name}"
