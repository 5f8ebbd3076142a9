import functools
import json
import os
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest

from ascsim.device.options import Options
from ascsim.report import Report
from ascsim.toolchain import compiler

HERE = Path(__file__).parent


@functools.cache
def build(source, defines):
    settings = compiler.Settings(defines, [f"-I{HERE.parent / 'cases'}"])
    # The scenarios reach their kernels through function pointers, which is brief, and not legal on the chip.
    with mock.patch.dict(os.environ, {"ASCSIM_DEVICE_RULES": "off"} if source.parent.name != "programs" else {}):
        return compiler.link([compiler.compile_source(source, settings).object], is_executable=True)


@pytest.fixture(scope="session")
def check():
    """Runs a source with some arguments and options. The report's status leaves its findings out of account."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, HERE / "fork_server.py"], cwd=HERE, **pipes) as server:

        def run(source, *arguments, defines=(), **options):
            request = [str(build(source, defines)), Options(**options), list(map(str, arguments))]
            print(json.dumps(request), file=server.stdin, flush=True)
            return Report.from_json(json.loads(server.stdout.readline()))

        yield run
