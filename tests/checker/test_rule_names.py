"""A rule is named by a string, which nothing reads until a kernel breaks that rule."""

import re
from pathlib import Path

from ascsim.findings.rules import RULES

ROOT = Path(__file__).parents[2]
DOTTED = r'"([a-z_]+\.[a-z_0-9.-]+)"'


def matches(pattern, folder, *suffixes):
    files = [path for path in (ROOT / folder).rglob("*") if path.suffix in suffixes]
    return {name for path in files for name in re.findall(pattern, path.read_text())}


def test_the_engine_names_only_rules_that_exist():
    named = matches(rf"(?<!#include )(?<!import_\(){DOTTED}", "native", ".cpp", ".h")
    assert "race.pipes" in named
    assert {name for name in named - RULES.keys() if not name.startswith("ascsim.")} == set()


def test_python_names_only_rules_that_exist():
    named = matches(rf"(?:\.(?:report|fail|wait|add)\([^\"\n]*|[rR]ule ?= ?b?){DOTTED}", "src/ascsim", ".py")
    kinds = matches(r'\bcalls\.(?:report|fail)\(\s*"([^"]*)"', "src/ascsim", ".py")
    assert {"deadlock.mailbox", "deadlock.matmul_answer", "bounds.host"} <= named and "overlap" in kinds
    assert (named | {f"library.{kind}.error" for kind in kinds}) - RULES.keys() == set()
