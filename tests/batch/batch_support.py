import json
import time
from pathlib import Path

MISHAPS = Path(__file__).with_name("mishaps.asc")
CASES = Path(__file__).parents[1] / "cases"

# Notes that it has started, then waits for its gate to open.
GATED = """\
import os, sys, time
from pathlib import Path
name, folder = sys.argv[1], Path(sys.argv[2])
with open(folder / "started", "a") as log:
    print(name, os.getpid(), os.environ.get("WORKER", "-"), os.getcwd(), file=log)
while name.startswith("gated") and not (folder / "gate").exists():
    time.sleep(0.02)
"""


def lines_of(*records):
    return "".join(f"{json.dumps(record)}\n" for record in records)


def records_in(path):
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def starts_in(folder):
    log = folder / "started"
    return [line.split() for line in log.read_text().splitlines()] if log.exists() else []


def eventually(condition):
    deadline = time.monotonic() + 120
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return value
