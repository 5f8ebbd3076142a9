"""`ascsim batch` with two workers beside one, on 200 jobs of which a tenth go wrong. Each must get its verdict."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1] / "tests"
JOBS = 200
# Each job's limits, and the status and the exceeded limit that it should end with.
MISHAPS = {
    "crash": ({}, ("failed", "")),
    "hang": ({"timeout": 1}, ("failed", "time")),
    "flood": ({}, ("failed", "output")),
    "hog": ({"memory": "256M"}, ("failed", "memory")),
    "race": ({}, ("findings", "")),
}
NONE = ({}, ("ok", ""))


def timed(folder: Path, mishaps: list[str], workers: int) -> float:
    program = {"path": str(TESTS / "batch/mishaps.asc"), "includes": str(TESTS / "cases")}
    jobs = [
        {**program, "name": f"{mishap} {number}", "args": [mishap], **MISHAPS.get(mishap, NONE)[0]}
        for number, mishap in enumerate(mishaps)
    ]
    (folder / "jobs.jsonl").write_text("\n".join(map(json.dumps, jobs)))
    (results := folder / "results.jsonl").unlink(missing_ok=True)
    command = [sys.executable, "-m", "ascsim", "batch", "jobs.jsonl", "--results", results.name, f"-j{workers}"]
    start = time.perf_counter()
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    seconds = time.perf_counter() - start
    records = map(json.loads, results.read_text().splitlines())
    verdicts = sorted((record["name"], record["status"], record["exceeded"]) for record in records)
    if verdicts != sorted((job["name"], *MISHAPS.get(job["args"][0], NONE)[1]) for job in jobs):
        sys.exit(f"{done.stderr}\nsome job did not get its verdict")
    return seconds


def main() -> None:
    mishaps = [list(MISHAPS)[number // 10 % len(MISHAPS)] if number % 10 == 0 else "none" for number in range(JOBS)]
    with tempfile.TemporaryDirectory() as folder:
        timed(Path(folder), ["none"], 1)  # so that both find the program built
        one, two = (timed(Path(folder), mishaps, workers) for workers in (1, 2))
    print(f"{JOBS} jobs, each with its verdict: one worker {one:.1f} s, two {two:.1f} s, speed-up {one / two:.2f}")


if __name__ == "__main__":
    main()
