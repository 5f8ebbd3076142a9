import json
import os
import shutil
import signal
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis.internal.conjecture import providers

CASES = Path(__file__).with_name("cases")
HEAD = '#include "harness.h"\n#include "kernel_operator.h"\nusing namespace AscendC;\n'

# A shell starts a background job with Ctrl-C ignored, and the tests of Ctrl-C would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
# Hypothesis draws on the constants of whatever modules a worker has imported, so even seeded examples would vary.
providers.is_local_module_file = lambda path: False


def pytest_terminal_summary(terminalreporter):
    """A run without Chromium or torch passes, and must not look like a full one."""
    reasons = Counter(
        report.longrepr[2].removeprefix("Skipped: ") for report in terminalreporter.stats.get("skipped", ())
    )
    if reasons:
        terminalreporter.section("skipped, so this run was not complete", yellow=True)
    for reason, count in reasons.most_common():
        terminalreporter.line(f"{count:4} skipped: {reason}")


class Outcome(NamedTuple):
    code: int
    out: str
    err: str
    report: dict | None

    @property
    def kinds(self):
        return [finding["kind"] for finding in self.report["findings"]]


class Workspace:
    """A folder in which to write programs and to run the command line, as a user would."""

    command = (sys.executable, "-m", "ascsim")
    includes = CASES

    def __init__(self, path):
        self.path = path

    def write(self, name, text):
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).write_bytes(text if isinstance(text, bytes) else text.encode())

    def line_of(self, name, text):
        [number] = [
            n for n, line in enumerate((self.path / name).read_bytes().split(b"\n"), 1) if text.encode() in line
        ]
        return number

    def call(self, *command, env=None, stdin=""):
        done = subprocess.run(
            command, cwd=self.path, env=os.environ | (env or {}), input=stdin.encode(), capture_output=True, timeout=300
        )
        file = self.path / "report.json"
        report = json.loads(file.read_text()) if file.exists() else None
        file.unlink(missing_ok=True)
        assert b"Traceback" not in done.stderr, done.stderr.decode(errors="replace")
        return Outcome(done.returncode, *(text.decode(errors="replace") for text in (done.stdout, done.stderr)), report)

    def ascsim(self, *arguments, **options):
        return self.call(*self.command, *arguments, **options)

    def run(self, *arguments, **options):
        return self.ascsim("run", "--report", "report.json", "-I", CASES, *arguments, **options)

    def program(self, text, *arguments, **options):
        """Runs `text` after the usual includes."""
        self.write("main.asc", HEAD + text)
        return self.run("main.asc", *arguments, **options)


@pytest.fixture
def workspace(tmp_path):
    return Workspace(tmp_path)


@pytest.fixture(scope="module")
def module_workspace(tmp_path_factory):
    return Workspace(tmp_path_factory.mktemp("module"))


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    path = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not path:
        pytest.skip("needs Chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def open_page(browser):
    """Opens a file in a browser. The test fails if the page has an error, or asks for anything else."""
    troubles = []
    with browser.new_context(offline=True) as context:

        def open_page(path):
            tab = context.new_page()
            tab.on("pageerror", troubles.append)
            tab.on("console", lambda message: troubles.append(message.text))
            tab.on("request", lambda request: request.is_navigation_request() or troubles.append(request.url))
            tab.goto(path.as_uri())
            return tab

        yield open_page
    assert troubles == []
