"""A compiled program's processes and descriptors."""

import pytest

from ascsim.toolchain import compiler


def test_ranks_share_one_finding_whether_forked_or_started(workspace):
    settings = compiler.Settings((), [f"-I{workspace.includes}"])
    built = compiler.link([compiler.compile_source(workspace.path / "ranks.asc", settings).object], is_executable=True)
    outcome = workspace.call(built, "ranks", built, env={"ASCSIM_OPTIONS": "--report report.json"})
    assert (outcome.code, outcome.kinds, outcome.report["findings"][0]["count"]) == (1, ["race"], 5)
    assert outcome.err.count("error[race]") == 1
    starts = [launch["start_us"] for launch in outcome.report["launches"]]
    assert len(starts) == 5 and starts == sorted(set(starts))


@pytest.fixture(scope="module")
def ranks(module_workspace, request):
    module_workspace.write("ranks.asc", request.path.with_name("ranks.asc").read_text())
    return lambda what: module_workspace.run("ranks.asc", "--", what)


def test_a_program_that_takes_our_descriptors_keeps_its_findings_and_its_file(ranks, module_workspace):
    outcome = ranks("careless")
    assert (outcome.kinds, outcome.report["findings"][0]["sites"][0]["file"]) == (["race"], "ranks.asc")
    assert outcome.report["sites"][0]["line"] == module_workspace.line_of("ranks.asc", "// wild")
    assert (module_workspace.path / "own.bin").read_text() == "own"


def test_a_fork_beside_a_launching_thread_can_launch(ranks):
    outcome = ranks("threads")
    assert (outcome.code, outcome.kinds) == (0, [])


@pytest.mark.parametrize(
    ("what", "code", "message", "line"),
    [
        ("kernel", 4, "a worker process was ended by SIGABRT in a kernel", "void aborts"),
        ("heeded", 4, "status 1; a worker process was ended by SIGSEGV in host code: a stack overflow", "int deeper"),
        ("ignored", 0, "", None),
    ],
)
def test_a_workers_crash(ranks, module_workspace, what, code, message, line):
    outcome = ranks(what)
    assert outcome.code == code and message in outcome.report["message"]
    lines = [module_workspace.line_of("ranks.asc", line)] if line else []
    assert [site["line"] for site in outcome.report["sites"]] == lines
