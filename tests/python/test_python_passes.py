"""A loop whose passes the engine plays leaves the report and the values of one that Python runs."""

import numpy as np
import pytest

import ascsim
from ascsim import asc
from ascsim.asc import passes
from ascsim.engine import scripts

ROWS, WIDTH = 150, 64
seen = []


@asc.jit
def load(queue, source, dtype: asc.ConstExpr):
    tile = queue.alloc_tensor(dtype)
    asc.data_copy(tile, source, WIDTH)
    queue.enque(tile)
    return queue.deque(dtype)


@asc.jit
def note(row):
    seen.append(row)


@asc.jit
def rows(x, y, last, count: int, dtype: asc.ConstExpr, form: asc.ConstExpr[str]):
    x_gm, y_gm, pipe = asc.GlobalTensor(x), asc.GlobalTensor(y), asc.TPipe()
    inputs, outputs = asc.TQue(asc.TPosition.VECIN, 1), asc.TQue(asc.TPosition.VECOUT, 1)
    pipe.init_buffer(inputs, 2, WIDTH * 4)
    pipe.init_buffer(outputs, 3, WIDTH * 4)
    for row in range(asc.get_block_idx(), count, asc.get_block_num()):
        place = (ROWS - 1 - row) * WIDTH if form == "backwards" else row // 5 * 5 * WIDTH + row % 5 * WIDTH
        a, b = load(inputs, x_gm[place // 2 :][place - place // 2 :], dtype), outputs.alloc_tensor(dtype)
        if form == "by its first":
            asc.muls(b, a, 3 / a.get_value(0) - row.cast(dtype), WIDTH)
        elif form == "its first":
            asc.duplicate(b, a.get_value(0), WIDTH)
        elif form == "by its sign" and a.get_value(1) > 0:
            asc.muls(b, a, -1, WIDTH)
        elif form == "clamped":
            asc.adv.axpy(a, a, a.get_value(2), WIDTH)
            asc.adds(b, a, 0, WIDTH)
        else:
            asc.adds(b, a, row * 100_000 * 100_000 if form == "wraps" else 1, WIDTH)
        if form == "notes":
            note(row)
        outputs.enque(b)
        inputs.free_tensor(a)
        b = outputs.deque(dtype)
        asc.data_copy(y_gm[row * WIDTH :], b, WIDTH)
        outputs.free_tensor(b)
    if asc.get_block_idx() == 0:
        asc.GlobalTensor(last).set_value(0, place)


@asc.jit
def carries(y):
    tile, total = asc.LocalTensor(asc.int32, asc.TPosition.VECCALC, 0, 8), 0
    for row in range(ROWS):
        asc.duplicate(tile, total, 8)
        total = total + row
        asc.pipe_barrier(asc.PipeID.PIPE_ALL)
        asc.data_copy(asc.GlobalTensor(y), tile, 8)
        asc.pipe_barrier(asc.PipeID.PIPE_ALL)


def outcome(form, dtype, count):
    x = np.random.default_rng(1).integers(-9, 9, (ROWS + 50, WIDTH)).astype(dtype)
    if dtype.startswith("float"):
        x.view(f"u{x.itemsize}")[::7, 0] = 0xFD01 if dtype == "float16" else 0xFF800001  # NaN with a payload
    y, last = np.zeros((ROWS, WIDTH), dtype), np.zeros(1, np.int32)
    with ascsim.simulate() as report:
        rows[2](x, y, last, count, getattr(asc, dtype), form)
    return report.to_json(), y.tobytes(), last[0]


@pytest.mark.parametrize(
    ("form", "dtype", "count", "is_played"),
    [
        ("plain", "float32", ROWS, True),
        ("backwards", "int16", ROWS, True),
        ("by its first", "float32", ROWS, True),
        ("by its first", "float16", ROWS, True),
        ("its first", "float16", ROWS, True),
        ("its first", "float32", ROWS, True),
        ("wraps", "int32", ROWS, True),
        ("clamped", "float32", ROWS, True),
        ("plain", "float32", ROWS + 9, True),
        ("by its sign", "float32", ROWS, False),
        ("notes", "float32", ROWS, False),
    ],
)
def test_played_passes_change_nothing(monkeypatch, form, dtype, count, is_played):
    played, play = [], scripts.play_passes
    monkeypatch.setattr(scripts, "play_passes", lambda *given: played.append(play(*given)) or played[-1])
    passes._refused.clear()
    seen.clear()
    outcomes = []
    for least in (passes._LEAST_PASSES, 10**9):
        monkeypatch.setattr(passes, "_LEAST_PASSES", least)
        outcomes.append(outcome(form, dtype, count))
    assert outcomes[0] == outcomes[1]
    assert (sum(played) > ROWS // 2) == is_played
    assert bool(outcomes[0][0]["findings"]) == (count > ROWS)
    assert len(seen) == 2 * ROWS * (form == "notes")


def test_a_variable_that_is_carried_keeps_the_loop_in_python():
    carries[1](y := np.zeros(8, np.int32))
    assert y[0] == sum(range(ROWS - 1))


@asc.jit
def keeps_state(y, form: asc.ConstExpr[str]):
    log, counts, last, tile = [], iter([*range(ROWS)]), 0, asc.LocalTensor(asc.int32, asc.TPosition.VECCALC, 0, 8)
    y_gm = asc.GlobalTensor(y)

    def previous():
        return last

    for row in range(ROWS * (form == "list")):
        alias = log
        alias += [0]
        asc.duplicate(tile, len(alias) - 1, 8), asc.pipe_barrier(asc.PipeID.PIPE_ALL)
        asc.data_copy(y_gm[row * 8 :], tile, 8), asc.pipe_barrier(asc.PipeID.PIPE_ALL)
    for row in range(ROWS * (form == "iterator")):
        for _, count in zip((0,), counts, strict=False):
            asc.duplicate(tile, count, 8), asc.pipe_barrier(asc.PipeID.PIPE_ALL)
            asc.data_copy(y_gm[row * 8 :], tile, 8), asc.pipe_barrier(asc.PipeID.PIPE_ALL)
    for row in range(ROWS * (form == "closure")):
        asc.duplicate(tile, previous(), 8), asc.pipe_barrier(asc.PipeID.PIPE_ALL)
        asc.data_copy(y_gm[row * 8 :], tile, 8), asc.pipe_barrier(asc.PipeID.PIPE_ALL)
        last = row + 1


@pytest.mark.filterwarnings("ignore::ascsim.asc.PortabilityWarning")
@pytest.mark.parametrize("form", ["list", "iterator", "closure"])
def test_so_does_state_that_is_kept_in_other_ways(form):
    keeps_state[1](y := np.zeros((ROWS, 8), np.int32), form)
    assert y[:, 0].tolist() == [*range(ROWS)]
