"""Runs the manual's examples, page by page.

A `cpp` or `python` block that starts with a file name in a comment is saved, a `diff` block is applied, and the
commands of a `console` block are run. They must print the lines shown, in that order; `...` stands for anything.
"""

import importlib
import inspect
import os
import re
import shutil
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
WITH_EXAMPLES = "README tutorial debugging reference python ci timing matmul operators tile-graphs".split()
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def apply_diff(workspace, text):
    head, *lines = text.splitlines(keepends=True)
    file = workspace.path / head.removeprefix("--- ").strip()
    old, new = ("".join(line[1:] for line in lines if line[0] == mark) for mark in "-+")
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def run_commands(workspace, text):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", text, re.MULTILINE):
        outcome = workspace.call("sh", "-c", f"{command} 2>&1", env={"PATH": path})
        failure = 4 if "ascsim: failed" in shown else int("error[" in shown or " findings " in shown)
        assert outcome.code in (0, failure), outcome.out
        printed = iter(outcome.out.splitlines())
        for line in filter(lambda line: line.strip(". "), shown.splitlines()):
            pattern = re.escape(line).replace(re.escape("..."), ".*")
            assert any(re.fullmatch(pattern, candidate) for candidate in printed), f"no {line!r} in\n{outcome.out}"


@pytest.mark.parametrize("page", [page for page in PAGES if page.stem in WITH_EXAMPLES], ids=lambda page: page.name)
def test_the_examples_do_what_the_page_shows(page, workspace):
    shutil.copytree(ROOT / "examples", workspace.path / "examples")
    for language, text in BLOCK.findall(page.read_text()):
        if language == "console":
            run_commands(workspace, text)
        elif language == "diff":
            apply_diff(workspace, text)
        elif named := re.match(r"(?://|#) ([\w/]+\.\w+)\n", text):
            workspace.write(named[1], text)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!\w+://)([^)#]*)#?([^)]*)\)", BLOCK.sub("", page.read_text())):
        file = page.parent / target if target else page
        assert file.exists(), target
        headings = re.findall(r"^#+ (.*)", file.read_text(), re.MULTILINE) if anchor else []
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in headings]


@pytest.mark.parametrize(
    "section", (ROOT / "docs/api.md").read_text().split("\n## `")[1:], ids=lambda text: text.split("`")[0]
)
def test_the_api_page_has_each_public_name_and_its_true_signature(section):
    module = importlib.import_module(section.partition("`")[0])
    names = getattr(module, "__all__", ["install"])
    assert [name for name in names if not re.search(rf"`{name}\b", section)] == []
    first_cells = " ".join(re.findall(r"^\| (`.*?`) \|", section, re.MULTILINE))
    for name, shown in re.findall(r"`(\w+)(\(.*?\))`", first_cells):
        parameters = inspect.signature(getattr(module, name)).parameters.values()
        assert shown == str(inspect.Signature([each.replace(annotation=each.empty) for each in parameters]))
