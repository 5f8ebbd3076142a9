"""However many accesses a page has had, the checker knows which of them a wait has covered."""

import random

import numpy as np
import pytest

import ascsim
from ascsim import asc

pytestmark = pytest.mark.filterwarnings("ignore::ascsim.asc.PortabilityWarning")
WORDS = 128  # one page of the history


@asc.jit(auto_sync=False)
def store_words(y, plan: asc.ConstExpr[object]):
    order, sets, waited, wanted = plan
    tile, out = asc.LocalTensor(asc.float32, asc.TPosition.VECCALC, 0, 64), asc.GlobalTensor(y)
    one_word = asc.DataCopyExtParams(1, 4, 0, 0, 0)
    asc.duplicate(tile, 1.0, 64)
    asc.pipe_barrier(asc.PipeID.PIPE_ALL)
    for turn, word in enumerate(order):
        asc.data_copy_pad(out[word:], tile, one_word)
        if turn in sets:
            asc.set_flag(asc.HardEvent.MTE3_MTE2, sets.index(turn))
        if turn == min(sets[waited] + 9, WORDS - 1):
            asc.wait_flag(asc.HardEvent.MTE3_MTE2, waited)
    asc.data_copy_pad(tile[32:], out[order[wanted] :], one_word, asc.DataCopyPadExtParams(asc.float32, False, 0, 0, 0))
    for other in set(range(len(sets))) - {waited}:
        asc.wait_flag(asc.HardEvent.MTE3_MTE2, other)


@pytest.mark.parametrize("seed", range(40))
def test_a_load_races_with_just_the_stores_after_the_set(seed):
    rng = random.Random(seed)
    order, sets = tuple(rng.sample(range(WORDS), WORDS)), tuple(rng.sample(range(WORDS - 1), rng.randint(1, 6)))
    waited = rng.randrange(len(sets))
    for wanted in (sets[waited], sets[waited] + 1, rng.randrange(WORDS)):
        with ascsim.simulate() as report:
            store_words[1](np.zeros(WORDS, np.float32), (order, sets, waited, wanted))
        assert [finding.kind for finding in report.findings] == ["race"] * (wanted > sets[waited])
