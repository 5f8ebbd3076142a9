"""Exit statuses, messages and clean-up, when a run goes wrong."""

import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

TROUBLE = """
#include <unistd.h>
__global__ __vector__ void trouble(char what, __gm__ float* data, volatile int zero) {
    GlobalTensor<float> gm;
    gm.SetGlobalBuffer(data);
    LocalTensor<float> local(TPosition::VECIN, 0, 64);
    if (what == 'w') *(volatile __gm__ float*)(uintptr_t(zero) + 64) = 1; // wild in the kernel
    if (what == 'l') for (volatile int i = 0;; i = 0) {} // endless
    if (what == 'a') ascendc_assert(zero == 1, "zero is %d", zero); // assertion
    if (what == 'c') DataCopy(local, gm, 12); // a warning
    if (what == 'u') Scatter(local, local, local, 0, 8); // another chip's
}
int main(int, char** arguments) {
    harness::Device device;
    harness::Buffer<float> data(harness::Pattern(64));
    const char what = arguments[1][0];
    if (what == 'l' && !fork()) pause();
    printf("%d\\n", getpid());
    if (what == 'l') fflush(stdout);
    if (what == 'h') *(volatile int*)8 = 1; // wild on the host
    if (what == 'd') return data.Data()[3]; // device memory
    if (what == 'i') return getchar();
    trouble<<<2, 0, device.stream>>>(what, data.Data(), 0);
    aclrtSynchronizeStream(device.stream);
}
"""


def group_is_gone(group):
    def is_member(stat):
        try:
            state, _, member_of = stat.read_text().rpartition(")")[2].split()[:3]
        except OSError:
            return False
        return state != "Z" and int(member_of) == group

    for _ in range(100):
        if not any(map(is_member, Path("/proc").glob("[0-9]*/stat"))):
            return True
        time.sleep(0.05)
    return False


@pytest.mark.parametrize(
    ("arguments", "code", "words", "line"),
    [
        (["--", "w"], 1, "follows a wild pointer, to 0x40", "wild in the kernel"),
        (["--", "h"], 4, "SIGSEGV in host code", "wild on the host"),
        (["--", "d"], 1, "host code reads device memory", "// device memory"),
        (["--", "a"], 4, "failed assertion", "// assertion"),
        (["--", "u"], 3, "Scatter is not simulated", "another chip's"),
        (["--timeout", "3", "--", "l"], 4, "time limit of 3 s ran out in a kernel", "// endless"),
        (["--", "c"], 0, "warning[bad-parameter]", "// a warning"),
        (["--strict", "--", "c"], 1, "error[bad-parameter]", "// a warning"),
        (["--soc", "Ascend310P3", "--", "c"], 3, "only on dav-2201", "void trouble("),
    ],
)
def test_trouble_is_reported_at_its_line(workspace, arguments, code, words, line):
    outcome = workspace.program(TROUBLE, *arguments)
    assert outcome.code == code
    assert words in outcome.err
    [site, *_] = (outcome.report["findings"] or [outcome.report])[0]["sites"]
    assert (site["file"], site["line"]) == ("main.asc", workspace.line_of("main.asc", line))
    # What was printed before a crash is kept, too.
    assert group_is_gone(int(outcome.out.split()[0]))


def test_no_check_computes_values_only(workspace):
    outcome = workspace.program(TROUBLE, "--no-check", "--", "c")
    assert (outcome.code, outcome.kinds) == (0, [])
    assert "checks were off" in outcome.err


def test_the_program_keeps_standard_input_and_its_failure_is_status_4(workspace):
    outcome = workspace.program(TROUBLE, "--", "i", stdin="A")
    assert (outcome.code, outcome.report["message"]) == (4, "the program exited with status 65")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_leaves_a_report_and_no_process(workspace, number):
    workspace.program(TROUBLE, "--", "x")
    command = [*workspace.command, "run", "main.asc", "-I", workspace.includes, "--report", "out.json", "--", "l"]
    with subprocess.Popen(command, cwd=workspace.path, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as run:
        group = int(run.stdout.readline())
        run.send_signal(number)
        error = run.communicate()[1].decode()
    assert run.returncode == 130
    assert "interrupted" in error
    assert "Traceback" not in error
    assert '"status": "failed"' in (workspace.path / "out.json").read_text()
    assert group_is_gone(group)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["absent.asc"], "absent.asc: no such file"),
        (["ok.asc", "--soc", "ascend910b3"], "did you mean Ascend910B3?"),
        (["wide.asc"], "UTF-16"),
        (["notes.txt"], "not a source file"),
        (["."], "no CMakeLists.txt"),
        (["ok.asc", "-D", "1x"], "-D takes NAME"),
        (["ok.asc", "-I", "absent"], "not a folder"),
        (["ok.asc", "--timeout", "0"], "more than 0 seconds"),
        (["ok.asc", "--fast"], "No such option"),
        (["ok.asc", "--no-timing", "--csv", "times.csv"], "do not go with --no-timing"),
        (["ok.asc", "--target", "demo"], "--target picks an executable of a CMake folder"),
    ],
)
def test_bad_input_is_status_2_with_a_report(workspace, arguments, words):
    for name, encoding in (("ok.asc", "utf-8"), ("notes.txt", "utf-8"), ("wide.asc", "utf-16")):
        workspace.write(name, "int main() {}".encode(encoding))
    outcome = workspace.run(*arguments)
    assert (outcome.code, outcome.report["status"], outcome.report["schema"]) == (2, "invalid", 1)
    assert words in outcome.err


@pytest.mark.parametrize("report", ["ok.asc", "absent/report.json", "."])
def test_a_report_that_cannot_be_written_stops_the_run_first(workspace, report):
    workspace.write("ok.asc", 'int main() { puts("ran"); }')
    outcome = workspace.ascsim("run", "ok.asc", "--report", report)
    assert (outcome.code, outcome.out) == (2, "")
    assert os.listdir(workspace.path) == ["ok.asc"]
    assert "main" in (workspace.path / "ok.asc").read_text()


@pytest.mark.skipif(not shutil.which("gdb"), reason="needs gdb")
def test_a_kernel_can_be_stopped_in_gdb(workspace):
    workspace.program(TROUBLE, "--", "x")
    commands = f"break main.asc:{workspace.line_of('main.asc', '// a warning')}\nrun\nprint what\ndelete\ncontinue\n"
    outcome = workspace.run("main.asc", "--gdb", "--", "x", stdin=commands)
    assert "$1 = 120 'x'" in outcome.out
    assert (outcome.code, len(outcome.report["launches"])) == (0, 1)
