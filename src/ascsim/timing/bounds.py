"""What bounds a launch, and so how far its estimate can be trusted."""

from ascsim.timing.estimates import Replayed

# For each pipe: the words for it, and its key in the Arch's ranges.
_PIPES = {
    "S": ("scalar code", "scalar"),
    "V": ("the vector pipe", "vector"),
    "M": ("the cube", "cube"),
    "MTE1": ("loads into L0 (MTE1)", "cube"),
    "MTE2": ("loads from GM (MTE2)", "copies"),
    "MTE3": ("stores to GM (MTE3)", "copies"),
    "FIX": ("Fixpipe", "cube"),
}


def bound(replayed: Replayed, task_us: float) -> tuple[str, str]:
    """In words, and as a key of the Arch's ranges."""
    rates, mhz = replayed.rates, replayed.mhz
    last_start = max([total.start for total in replayed.totals.values()]) / mhz
    if last_start + rates.prologue_us + rates.cold_us + rates.completion_us > 0.5 * task_us:
        return "launch overhead", "latency"
    if replayed.result["hbm_cycles"] / mhz > 0.85 * task_us:
        return "HBM bandwidth", "hbm"
    if replayed.result["l2_cycles"] / mhz > 0.85 * task_us:
        return "L2 bandwidth", "copies"
    busy, pipe = max((time, pipe) for pipe, time in replayed.pipes_us(replayed.cores, max).items())
    return _PIPES[pipe] if busy > 0.6 * task_us else ("waiting between pipes or cores", "latency")
