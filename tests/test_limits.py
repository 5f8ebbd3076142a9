"""The limits of docs/limits.md: all is well at each, and past it the run says which it was."""

import numpy as np
import pytest

import ascsim
from ascsim import asc
from ascsim.engine import limits
from ascsim.kernel import launching
from ascsim.report import terminal

PROGRAM = r"""
__global__ __vector__ void count(__gm__ int64_t* last) {
    if (GetBlockIdx() == GetBlockNum() - 1) *last = GetBlockNum();
}
int main(int, char** argv) {
    harness::Device device;
    const long long amount = atoll(argv[2]);
    void* memory;
    long long taken = 0;
    if (argv[1][0] == 'b') {
        harness::Buffer<int64_t> last(std::vector<int64_t>(1));
        count<<<amount, 0, device.stream>>>(last.Data());
        aclrtSynchronizeStream(device.stream);
        taken = last.Download()[0];
    } else {
        while (aclrtMalloc(&memory, amount, ACL_MEM_MALLOC_HUGE_FIRST) == ACL_SUCCESS) ++taken;
    }
    printf("%lld", taken);
}
"""


@pytest.mark.parametrize(
    ("size", "taken", "limit"), [(16 << 30, 4, "68,719,476,736 bytes"), (1, 100_000, "100,000 allocations")]
)
def test_device_memory(workspace, size, taken, limit):
    outcome = workspace.program(PROGRAM, "--", "memory", str(size))
    [note] = outcome.report["notes"]
    assert (outcome.code, outcome.out) == (0, str(taken)) and limit in note and f"note: {note}" in outcome.err


def test_blocks(workspace):
    outcome = workspace.program(PROGRAM, "--", "blocks", "65535")
    assert (outcome.code, outcome.out) == (0, "65535")
    outcome = workspace.program(PROGRAM, "--", "blocks", "65536")
    assert outcome.kinds == ["bad-parameter"] and "outside 1 to 65535" in outcome.err


@pytest.fixture
def small_limits(monkeypatch):
    """A device reads some limits once, and a change of settings makes a new one."""
    monkeypatch.setattr(limits, "FINDINGS", 8)
    monkeypatch.setattr(limits, "RECORD_ENTRIES", 100)
    with ascsim.simulate("Ascend910B4") as report:
        yield report
    monkeypatch.undo()
    with ascsim.simulate():
        launching.launch("nothing", lambda _: None, 1, {})


def test_a_launch_too_long_to_record_keeps_its_values_and_checks(small_limits):
    def add_ones(arguments):
        tile = asc.LocalTensor(asc.int32, asc.TPosition.VECCALC, 0, 8)
        asc.duplicate(tile, 0, 8)
        for _ in range(arguments["times"]):
            asc.adds(tile, tile, 1, 8)
        asc.data_copy(asc.GlobalTensor(arguments["y"]), tile, 8)  # with no flag before it

    for times, notes in ((90, 0), (110, 1)):
        launching.launch("add_ones", add_ones, 1, {"times": times, "y": (y := np.zeros(8, np.int32))})
        assert set(y) == {times} and len(small_limits.notes) == notes
    assert [launch.task_us is None for launch in small_limits.launches] == [False, True]
    assert [(finding.kind, finding.count) for finding in small_limits.findings] == [("race", 2)]
    assert "note: add_ones has no estimated time" in terminal.plain(small_limits)


@pytest.mark.parametrize("launches", [1, 10])
def test_findings_kept(small_limits, tmp_path, launches):
    def lines_that(name, statement):
        """Ten lines, each with a finding of its own, shared out among the launches."""
        (file := tmp_path / f"{name}.py").write_text(
            "".join(f"if {line} % launches == turn: {statement}\n" for line in range(10))
        )
        code = compile(file.read_text(), str(file), "exec")
        for turn in range(launches):
            scope = {"asc": asc, "launches": launches, "turn": turn}
            launching.launch(name, lambda _, scope=scope: exec(code, scope), 1, {})

    tile = "asc.LocalTensor(asc.int32, asc.TPosition.VECCALC, {}, 8)"
    lines_that("warns", f"{tile.format(0)}.get_value(0)")
    assert [finding.severity for finding in small_limits.findings] == ["warning"] * 4
    lines_that("fails", f"asc.duplicate({tile.format(4)}, 0, 8)")
    assert [finding.severity for finding in small_limits.findings] == ["warning"] * 4 + ["error"] * 4
    assert small_limits.notes == [
        "warnings after the first 4 findings were left out",
        "errors after the first 8 findings were left out",
    ]
