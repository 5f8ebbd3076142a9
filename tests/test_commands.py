"""`ascsim api` and `ascsim explain`, and the report's two renderings."""

import json

import pytest

import ascsim
from ascsim.platform import Platform
from ascsim.report import Finding, Launch, Location, Report, Site, terminal


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        (["api"], 0, "DataCopyPad, "),
        (["api", "AscendC::Exp"], 0, "Types: half; float"),
        (["api", "DataCopyExtParams"], 0, "uint32_t blockLen"),
        (["api", "aclrtMalloc"], 0, "size_t size"),
        (["api", "LoadImageToLocal"], 3, "LoadImageToLocal is not simulated"),
        (["api", "datacopypad"], 2, "did you mean DataCopyPad?"),
        (["explain"], 0, "redundant-sync"),
        (["explain", "Race"], 0, "Repaired:"),
        (["explain", "races"], 2, "did you mean race?"),
        (["soc", "nothing"], 2, "unknown chip"),
        (["run"], 2, "Missing argument"),
        (["run", "a.asc", "--timeout", "nan"], 2, "more than 0 seconds"),
    ],
)
def test_command(workspace, arguments, code, words):
    outcome = workspace.ascsim(*arguments)
    assert outcome.code == code
    assert words in (outcome.err if code else outcome.out)


def test_a_report_survives_json_and_keys_from_later_versions():
    finding = Finding("race", "error", "m", "f", 3, [Site("a.asc", 4, "l", [Location("a.asc", 9)])])
    report = Report("Ascend910B1", "findings", [finding], [Launch("k", 8, 24)])
    record = json.loads(json.dumps(report.to_json()))
    record["later"] = record["findings"][0]["later"] = record["launches"][0]["later"] = 1
    assert Report.from_json(record) == report


def test_source_text_cannot_drive_the_terminal(tmp_path, capsys):
    (tmp_path / "a.asc").write_text("Add(a); // \x1b[2J [bold]x[/bold]\n")
    finding = Finding("race", "error", "[red]m", "f", 1, [Site(str(tmp_path / "a.asc"), 1)])
    terminal.show(Report("Ascend910B1", "findings", [finding]))
    shown = capsys.readouterr().err
    assert "\x1b" not in shown
    assert "[bold]x[/bold]" in shown
    assert "[red]m" in shown


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: Report.from_json({"schema": 1}), "it has no 'findings'"),
        (lambda: Report.from_json("report.json"), "not a report"),
        (lambda: Platform(None), "unknown chip"),
        (lambda: ascsim.run("add.asc", args=["a\0"]), "NUL"),
        (lambda: ascsim.run("add.asc", args=3), "args must be a list"),
    ],
)
def test_a_wrong_call_from_python_raises_our_error(call, words):
    with pytest.raises(ascsim.Error, match=words):
        call()
