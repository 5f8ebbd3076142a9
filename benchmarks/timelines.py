"""What the timing model costs, and the trace and the page of a very long launch."""

import json
import shutil
import tempfile
from functools import partial
from pathlib import Path

from measuring import compare, launch_time, seconds, simulate
from playwright.sync_api import sync_playwright


def long_launch(folder: Path) -> None:
    trace, page = folder / "trace.json", folder / "page.html"
    options = ("-DTILE=128", "-DPASSES=5", "-DLAUNCHES=1", "--trace", str(trace), "--html", str(page))
    instructions = simulate("add.asc", *options).launch["instructions"]
    written = json.loads(trace.read_text())
    print(f"{instructions} instructions: a trace of {trace.stat().st_size / 1e6:.0f} MB; {written['otherData']}")
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        opening = seconds(lambda: (tab.goto(page.as_uri()), tab.get_by_text("is thinned").wait_for()), repeat=1)
    print(f"a page of {page.stat().st_size / 1e6:.0f} MB, which opens in {opening:.1f} s")


if __name__ == "__main__":
    for name in ("add.asc", "matmul.asc"):
        once = partial(launch_time, name, "-DLAUNCHES=1")  # later launches keep the first's estimate
        compare(f"{name} with timing", once, "a checked run without", partial(once, "--no-timing"))
    for name in ("add.asc", "matmul.asc", "scalar.asc"):
        launch = simulate(name, "-DLAUNCHES=1").launch
        print(f"the record of {name}: {launch['record_bytes']} bytes for {launch['instructions']} instructions")
    with tempfile.TemporaryDirectory() as temporary:
        long_launch(Path(temporary))
