"""A sweep's ranking as a bar chart in SVG."""

import textwrap
from collections.abc import Sequence
from pathlib import Path

import jinja2
from rich.cells import cell_len

from ascsim.batch.grid import Row
from ascsim.batch.junit import xml_safe
from ascsim.report.terminal import microseconds

MAX_BARS = 200
_BAR_WIDTH, _CHARACTER_WIDTH = 360, 7.3


def render(title: str, rows: Sequence[Row]) -> str:
    shown = rows[:MAX_BARS]
    times = [row.time for row in shown if row.time]
    bars = [
        {
            "label": row.label,
            "width": round(_BAR_WIDTH * row.time / max(times), 1) if row.time else 0,
            "time": f"{microseconds(row.time)} ({row.time / min(times):.2f}x)" if row.time else "",
            "remark": textwrap.shorten(row.remark, 70 if row.time else 120),
        }
        for row in shown
    ]
    left = round(28 + _CHARACTER_WIDTH * max(cell_len(row.label) for row in shown))
    template = jinja2.Template(Path(__file__).with_name("plot.svg.j2").read_text(), autoescape=True, trim_blocks=True)
    return xml_safe(template.render(title=title, bars=bars, left=left, width=left + _BAR_WIDTH + 620, count=len(rows)))
