"""A call whose body adds the same operations runs the graph that an earlier one has compiled."""

import numpy as np
from graph_support import clean, kernel_of, random

from ascsim.graph import compiler


def test_a_graph_is_compiled_again_only_if_the_body_does_something_else(monkeypatch):
    compiled, real, factor = [], compiler.compile_graph, [3.0]
    monkeypatch.setattr(compiler, "compile_graph", lambda source: compiled.append(1) or real(source))
    kernel = kernel_of(lambda a, b: a * factor[0] - b)

    def compiles(a, b):
        before, out = len(compiled), np.empty_like(a)
        clean(kernel, out, a, b)
        np.testing.assert_array_equal(out, a * np.float32(factor[0]) - b)
        return len(compiled) > before

    assert compiles(random(13, 72), random(13, 72, seed=1))
    assert not compiles(random(13, 72, seed=2), random(13, 72, seed=3))
    assert compiles(random(14, 72), random(14, 72, seed=1))
    assert compiles(same := random(13, 72), same)
    factor[0] = 5.0
    assert compiles(random(13, 72), random(13, 72, seed=1))
    factor[0] = 3.0
    assert not compiles(random(13, 72, seed=4), random(13, 72, seed=5))
