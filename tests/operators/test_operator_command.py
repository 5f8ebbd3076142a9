import json
import platform
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import ascsim
from ascsim.operators import Attribute, Definition, Parameter, files

PROBE = Path(__file__).with_name("probe")
X = np.arange(40, dtype=np.float32)
DEFINITION = Definition(
    "Op",
    [Parameter("x", "float32"), Parameter("rest", "float32", kind="dynamic")],
    [Parameter("y", "float32")],
    [Attribute("axes", "list_int"), Attribute("on", "bool"), Attribute("mode", "str"), Attribute("cap", "float")],
)


def probe(workspace, *arguments):
    np.save(workspace.path / "x.npy", X)
    return workspace.ascsim("op", PROBE, "x.npy", "factor=3", "--report", "report.json", *arguments)


def test_a_mismatch_is_shown_and_the_output_is_kept(workspace):
    workspace.write("ref.py", "def wrong(x, factor):\n    return factor * x + (x == 7)\n")
    outcome = probe(workspace, "-o", "y.NPY", "--reference", "ref.py:wrong")
    assert (outcome.code, outcome.report["status"], len(outcome.report["launches"])) == (4, "failed", 1)
    assert "1 of 40 values" in outcome.err and "[7] is 21.0, not 22.0" in outcome.err
    np.testing.assert_array_equal(np.load(workspace.path / "y.NPY"), 3 * X)


@pytest.mark.parametrize(
    ("fault", "code", "message", "file"),
    [
        ("null", 4, "null or wild pointer", "probe_tiling.cpp"),
        pytest.param(
            *("divide", 1, "divided by zero", None),
            marks=pytest.mark.skipif(platform.machine() != "x86_64", reason="the quotient is 0 on Arm"),
        ),
        ("overrun", 1, "out-of-bounds", None),
    ],
)
def test_a_crash_gives_a_report_and_spoils_no_file(workspace, fault, code, message, file):
    workspace.write("y.bin", "earlier")
    outcome = probe(workspace, f"fault={fault}", "-o", "y.bin")
    assert outcome.code == code and message in outcome.err
    assert [Path(site["file"]).name for site in outcome.report["sites"]] == [file] * bool(file)
    assert sorted(path.name for path in workspace.path.iterdir()) == ["x.npy", "y.bin"]
    assert (workspace.path / "y.bin").read_text() == "earlier"


def test_a_warning_under_strict_writes_no_output(workspace):
    assert probe(workspace, "fault=short", "--strict", "-o", "y.bin").code == 1
    assert not (workspace.path / "y.bin").exists()


def test_an_accepted_finding_lets_the_output_be_written(workspace):
    workspace.write("known.txt", "uninitialized *\n")
    outcome = probe(workspace, "fault=short", "--strict", "--accept", "known.txt", "-o", "y.bin")
    assert outcome.code == 0, outcome.err
    assert (workspace.path / "y.bin").exists()


def test_a_reference_that_exits_is_no_success(workspace):
    workspace.write("ref.py", "raise SystemExit(0)\n")
    outcome = probe(workspace, "--reference", "ref.py")
    assert outcome.code == 2 and "SystemExit" in outcome.err


def test_the_tiling_is_printed_as_json(workspace):
    assert json.loads(probe(workspace, "--tiling").out)["fields"]["span"]["end"] == 40


def test_an_output_may_not_replace_an_input(workspace):
    outcome = probe(workspace, "-o", "x.npy")
    assert outcome.code == 2 and "would overwrite" in outcome.err


@pytest.fixture
def saved(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("a b.npy", X.astype(ml_dtypes.bfloat16))
    X.tofile("x.BIN")
    Path("cut.npy").write_bytes(Path("a b.npy").read_bytes()[:-3])


def test_arguments_as_users_type_them(saved):
    typed = ["a b.npy", "x.BIN:5x8:float", "x.BIN:float32:[40]:nchw", "y=half:2,3", "axes=0,-1", "on=TRUE", "mode=1"]
    keywords = files.keywords_from(DEFINITION, [*typed, "cap=inf"])
    assert keywords["x"].dtype == ml_dtypes.bfloat16 and keywords["x"].tolist() == X.tolist()
    assert keywords["rest"][0].tolist() == X.reshape(5, 8).tolist() and keywords["rest"][1].format == "NCHW"
    assert str(keywords["y"]) == "float16[2, 3]"
    assert [keywords[name] for name in ("axes", "on", "mode", "cap")] == [(0, -1), True, "1", np.inf]


@pytest.mark.parametrize(
    ("argument", "message"),
    [
        ("x.BIN", "needs its type and shape"),
        ("x.BIN:float32:41", "has 160 bytes"),
        ("x.BIN:float32:39", "has 160 bytes"),
        ("cut.npy", "not a whole .npy file"),
        ("absent.npy", "cannot read"),
        ("x.txt", "neither a .npy or .bin file"),
        ("axis=1", "did you mean `axes`"),
    ],
)
def test_a_bad_argument_is_refused(saved, argument, message):
    with pytest.raises(ascsim.InvalidInput, match=message):
        files.keywords_from(DEFINITION, [argument])
