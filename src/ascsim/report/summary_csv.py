"""A report's launches in the columns of msprof's op_summary."""

import csv
import io

from ascsim.report.model import Launch, Report

_UNKNOWN = "N/A"
_NO_MODEL = 2**32 - 1  # msprof's Model ID for a task that is no part of a model
_PIPES = {"aic": ("mac", "scalar", "mte1", "mte2", "fixpipe"), "aiv": ("vec", "scalar", "mte2", "mte3")}
_CORE_TIMES = {"aic": "aicore_time(us)", "aiv": "aiv_time(us)"}
# msprof's Task Type, and the vector cores that go with the cube core of a block.
_TASK_TYPES = {
    "AIV_ONLY": ("AI_VECTOR_CORE", 0),
    "AIC_ONLY": ("AI_CORE", 0),
    "MIX_AIV_1_0": ("MIX_AIV", 0),
    "MIX_AIC_1_0": ("MIX_AIC", 0),
    "MIX_AIC_1_1": ("MIX_AIC", 1),
    "MIX_AIC_1_2": ("MIX_AIC", 2),
}


def _core_columns(kind: str) -> list[str]:
    pipes = [f"{kind}_{pipe}_{figure}" for pipe in _PIPES[kind] for figure in ("time(us)", "ratio")]
    return [_CORE_TIMES[kind], f"{kind}_total_cycles", *pipes, f"{kind}_icache_miss_rate"]


_COLUMNS = [
    *("Device_id", "Model ID", "Task ID", "Stream ID", "Op Name", "OP Type", "OP State", "Task Type"),
    *("Task Start Time(us)", "Task Duration(us)", "Task Wait Time(us)", "Block Dim", "Mix Block Dim", "HF32 Eligible"),
    *(f"{side} {what}" for side in ("Input", "Output") for what in ("Shapes", "Data Types", "Formats")),
    "Context ID",
    *_core_columns("aic"),
    *_core_columns("aiv"),
    "cube_utilization(%)",
]


def _text(name: str) -> str:
    """A spreadsheet takes a cell that starts with an apostrophe as text."""
    return f"'{name}" if name.startswith(("=", "+", "-", "@")) or name[:1].isspace() else name


def _ratio(part: float, whole: float) -> float:
    return part / whole if whole else 0


def _times(launch: Launch, task_us: float, chip_cube_cores: int) -> dict[str, str]:
    figures = {"Task Start Time(us)": launch.start_us, "Task Duration(us)": task_us, "Task Wait Time(us)": 0}
    vectors_to_a_cube = _TASK_TYPES[launch.type][1]
    cube_cores = launch.cores // (1 + vectors_to_a_cube) if launch.cores_us.get("aic") else 0
    cube_cores = launch.cube_cores if launch.tasks else cube_cores
    cycles = {}
    for kind, cores in (("aic", cube_cores), ("aiv", launch.cores - cube_cores)):
        core_us = figures[_CORE_TIMES[kind]] = launch.cores_us.get(kind, 0)
        cycles[f"{kind}_total_cycles"] = str(round(core_us * launch.mhz * cores))
        for pipe in _PIPES[kind]:
            busy_us = figures[f"{kind}_{pipe}_time(us)"] = launch.pipes_us.get(f"{kind}_{pipe}", 0)
            figures[f"{kind}_{pipe}_ratio"] = _ratio(busy_us, core_us)
    occupied_us = figures["aicore_time(us)"] * cube_cores
    figures["cube_utilization(%)"] = 100 * _ratio(occupied_us, task_us * chip_cube_cores)
    return {column: f"{figure:.3f}" for column, figure in figures.items()} | cycles


def render(report: Report, chip_cube_cores: int) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, _COLUMNS, restval=_UNKNOWN)
    writer.writeheader()
    for index, launch in enumerate(report.launches):
        task_type, vectors_to_a_cube = _TASK_TYPES[launch.type]
        row = {
            "Device_id": 0,
            "Model ID": _NO_MODEL,
            "Task ID": index,
            "Op Name": _text(launch.kernel),
            "OP Type": _text(launch.kernel),
            "OP State": "stopped" if launch.task_us is None else "estimate",
            "Task Type": task_type,
            "Block Dim": launch.blocks,
            "Mix Block Dim": launch.blocks * vectors_to_a_cube,
        }
        writer.writerow(row if launch.task_us is None else row | _times(launch, launch.task_us, chip_cube_cores))
    return text.getvalue()
