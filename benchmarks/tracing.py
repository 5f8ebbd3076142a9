"""What tracing costs a run that asks for it, and one that does not.

With `--against PYTHON`, that of another installation of ascsim, it counts an ordinary run's instructions in both under
callgrind. Counts do not depend on the machine's load, so they show differences that a clock cannot.
"""

import argparse
import os
import re
import resource
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from measuring import KERNELS, compare

HARNESS = Path(__file__).parents[1] / "tests/cases"
ORDINARY = {
    "add in tiles of 4096": ("add.asc", "-DROWS=512"),
    "add in tiles of 128": ("add.asc", "-DROWS=128", "-DTILE=128"),
}
# The command, with only the program's own process under callgrind.
UNDER_CALLGRIND = """
import runpy, sys
from ascsim.toolchain import processes
child, output = processes.child, sys.argv.pop(1)
processes.child = lambda *given, **named: ["valgrind", "--tool=callgrind", output, *child(*given, **named)]
runpy.run_module("ascsim", run_name="__main__")
"""


def command(python: str, name: str, *options: str) -> list[str]:
    return [python, "-m", "ascsim", "run", str(KERNELS / name), f"-I{HARNESS}", *options]


def cpu_seconds(*options: str) -> float:
    """Of the whole run."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command(sys.executable, *options), check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def asked_for(folder: str) -> None:
    line = next(n for n, text in enumerate((KERNELS / "add.asc").read_text().splitlines(), 1) if " Add(" in text)
    dump = ("--dump", f"add.asc:{line}", "--iterations", "0", "--dump-to", folder)
    for title, options in [
        ("--origin in an add", ("add.asc", "-DROWS=2048", "-DLAUNCHES=1", "--origin", "z[5]")),
        ("--dump in an add", ("add.asc", "-DROWS=2048", "-DLAUNCHES=1", *dump)),
    ]:
        ordinary = options[: next(index for index, word in enumerate(options) if word.startswith("--"))]
        cpu_seconds(*ordinary)  # builds it
        compare(title, partial(cpu_seconds, *options), "an ordinary run", partial(cpu_seconds, *ordinary))


def instructions(python: str, folder: str, *options: str) -> int:
    """Of two launches, in the program's process: those of a run with three, less those of a run with one."""
    counts = []
    for launches in (1, 3):
        arguments = command(python, *options, f"-DLAUNCHES={launches}")[3:]
        output = Path(folder, "counts")
        start = [python, "-c", UNDER_CALLGRIND, f"--callgrind-out-file={output}"]
        subprocess.run([*start, *arguments], check=True, capture_output=True, env=os.environ | {"PYTHONHASHSEED": "0"})
        counts.append(int(re.findall(r"^totals: (\d+)", output.read_text(errors="replace"), re.MULTILINE)[0]))
    return counts[1] - counts[0]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", metavar="PYTHON")
    other = parser.parse_args().against
    with tempfile.TemporaryDirectory() as temporary:
        for name, arguments in ORDINARY.items() if other else ():
            ours, theirs = (instructions(python, temporary, *arguments) for python in (sys.executable, other))
            print(f"{name}: {ours / theirs:.4f} times the other's instructions ({ours:,} and {theirs:,})", flush=True)
        if not other:
            asked_for(temporary)
