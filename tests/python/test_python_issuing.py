"""The one call through which Python issues instructions."""

import pytest

import ascsim
from ascsim.engine.issuing import Operand, by_position, issue
from ascsim.kernel import launching
from ascsim.kernel.core import Op
from ascsim.kernel.enums import Memory


def in_kernel(work):
    results = []
    with ascsim.simulate():
        launching.launch("work", lambda values: results.append(work()), 1, {})
    return results[0]


def test_parameters_by_name_and_by_position_are_the_same():
    params = {"length": 96, "address": 64, "memory": Memory.UB}
    named, placed = in_kernel(
        lambda: (issue(Op.LocalTensor, **params), issue(*by_position(Op.LocalTensor, (), params)))
    )
    assert named[1:3] == placed[1:3] == (64, 96)


def test_a_call_keeps_its_site_when_python_optimises_it():
    # The engine gives each site a buffer of its own.
    buffers = in_kernel(lambda: {issue(Op.LocalTensor, memory=Memory.UB, length=32)[0] for _ in range(200)})
    assert len(buffers) == 1


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: issue(Op.PipeBarrier, pype=1), "no parameter pype"),
        (lambda: issue(Op.PipeBarrier, 1, 2), "wrong number"),
        (lambda: issue(Op.DataCopy, Operand(0, Memory.UB, 0)), "wrong number"),
    ],
)
def test_a_wrong_call_is_refused(call, words):
    def work():
        with pytest.raises(TypeError, match=words):
            call()

    in_kernel(work)


def test_an_operand_is_a_value():
    first = Operand(64, Memory.UB, 3, buffer=5, lease=2)
    assert (first.moved(-96).address, first.viewed(1).dtype, first.address, first.dtype) == (-32, 1, 64, 3)
    assert {first.unleased(): "found"}[Operand(32, Memory.UB, 3).moved(32).marked(first.buffer)] == "found"
    assert first != Operand(64, Memory.UB, 3, buffer=5, lease=3)
