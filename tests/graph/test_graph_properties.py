"""Random graphs: their values, their order, their files, and what the checker says when they are broken."""

import dataclasses
from unittest import mock

import numpy as np
import pytest
from graph_support import clean, diamond, findings, random
from hypothesis import given, settings
from hypothesis import strategies as st

from ascsim import pypto
from ascsim.graph import Graph, GraphError, Topology, edges, workspace

SEEDED = {"derandomize": True, "deadline": None, "database": None}


class RandomKernel:
    """Takes the same steps on PyPTO's tensors and on NumPy's arrays."""

    def __init__(self, seed):
        self.seed, generator = seed, np.random.default_rng(seed)
        self.inputs = [random(*generator.integers(1, 50, 2), seed=seed + n) for n in range(2)]
        self.expected = self._steps(np, [array.astype(np.float64) for array in self.inputs])

    def _steps(self, library, values):
        generator, is_numpy = np.random.default_rng(self.seed), library is np

        def pick(choices):
            return choices[generator.integers(len(choices))]

        def cut(x, rows, columns):
            row, column = (
                int(generator.integers(0, have - want + 1)) for have, want in zip(x.shape, (rows, columns), strict=True)
            )
            return x[row : row + rows, column : column + columns]

        vector = (8, 32)
        for _ in range(generator.integers(3, 14)):
            vector = (pick((2, 5, 16, 64)), pick((8, 20, 32, 128))) if generator.random() < 0.3 else vector
            cube = [[size := pick((16, 32, 48)), size * pick((1, 2))] for _ in "mkn"]
            if not is_numpy:
                pypto.set_vec_tile_shapes(*vector)
                pypto.set_cube_tile_shapes(*cube)
            x, y, axis, kind = values[-1], pick(values), pick((0, 1)), generator.integers(10)
            common = min(x.shape[0], y.shape[0]), min(x.shape[1], y.shape[1])
            if kind == 0:
                result = library.exp(-library.abs(x))
            elif kind == 1:
                result = cut(x, *common) * 0.5 - cut(y, *common)
            elif kind == 2:
                result = x - (x.max(axis, keepdims=True) if is_numpy else x.amax(axis, True))
            elif kind == 3:
                result = x + (x.sum(axis, keepdims=True) if is_numpy else x.sum(axis, True)) / x.shape[axis]
            elif kind == 4:
                depth = min(x.shape[1], y.shape[0])
                result = cut(x, x.shape[0], depth) @ cut(y, depth, y.shape[1]) / depth
            elif kind == 5:
                result = x.T if is_numpy else x.transpose(0, 1)
            elif kind == 6:
                result = x.reshape([x.shape[1], x.shape[0]]) * 1.0
            elif kind == 7:
                result = (np.concatenate if is_numpy else pypto.concat)([cut(x, *common), cut(y, *common)], axis)
            elif kind == 8:
                result = library.maximum(cut(x, *common), cut(y, 1, common[1]))
            else:
                # Overwrites part of a tensor that earlier steps have read, with a part that may overlap it.
                result = x.copy() if is_numpy else x.clone()
                values.append(result * 2.0)
                rows, columns = (int(generator.integers(1, size + 1)) for size in x.shape)
                result[x.shape[0] - rows :, :columns] = cut(result, rows, columns)
                result = result + values[-1]
            values.append(result)
        return values[-1], pick(values[2:])

    def compile(self):
        @pypto.jit
        def kernel(first, second, a, b):
            first[:], second[:] = self._steps(pypto, [a, b])

        return kernel.compile(*self.arguments())

    def arguments(self):
        return [*(np.full(array.shape, np.nan, np.float32) for array in self.expected), *self.inputs]

    def run(self, graph, **how):
        arguments = self.arguments()
        [launch] = clean(graph.run, *arguments, **how)
        return [array.tobytes() for array in arguments], launch

    def check(self, graph):
        arguments = self.arguments()
        clean(graph.run, *arguments)
        for found, expected in zip(arguments, self.expected, strict=False):
            np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-4 * np.abs(expected).max() + 1e-5)


kernels = st.integers(0, 1 << 30).map(RandomKernel)


@settings(max_examples=120, **SEEDED)
@given(kernels)
def test_a_random_graph_matches_numpy_with_no_finding(kernel):
    kernel.check(kernel.compile())


@settings(max_examples=30, **SEEDED)
@given(kernels, st.randoms(use_true_random=False), st.booleans())
def test_any_legal_order_gives_the_same_values_and_time(kernel, generator, is_cramped):
    with mock.patch.object(workspace, "BUDGET", 0 if is_cramped else workspace.BUDGET):
        graph = kernel.compile()
    kernel.check(graph)
    topology, (values, launch) = graph.topology, kernel.run(graph)
    shuffled = np.random.default_rng(generator.getrandbits(32)).random(len(topology))
    for order in (topology.order(), topology.order_by(shuffled), topology.order_by(range(0, -len(topology), -1))):
        other_values, other = kernel.run(graph, order=order)
        assert (other_values, other.task_us) == (values, launch.task_us)


@settings(max_examples=25, **SEEDED)
@given(kernels)
def test_saving_and_loading_changes_nothing(tmp_path_factory, kernel):
    graph, path = kernel.compile(), tmp_path_factory.getbasetemp() / "random.json"
    graph.save(path)
    loaded, text = Graph.load(path), path.read_text()
    loaded.save(path)
    assert (loaded, path.read_text()) == (graph, text)
    (values, launch), (other_values, other) = kernel.run(graph), kernel.run(loaded)
    assert (other_values, other.task_us, other.instructions) == (values, launch.task_us, launch.instructions)


def without_edge(graph, earlier, later):
    successors = [[other for other in e.successors if (e.esg_id, other) != (earlier, later)] for e in graph.topology]
    return graph.replace(topology=Topology.from_successors(successors))


@settings(max_examples=30, **SEEDED)
@given(kernels, st.data())
def test_removing_a_needed_edge_is_a_core_race(kernel, data):
    graph = kernel.compile()
    # The edges are transitively reduced, so each one that carries a tensor is needed.
    needed = [
        (task, later)
        for task in range(len(graph.tasks))[:40]
        for later in graph.topology.successors(task)
        if any(later in outcast["succEsgIds"] for outcast in graph.summary(task)["outcasts"] or ())
    ]
    for earlier, later in data.draw(st.lists(st.sampled_from(needed), min_size=2, max_size=2)) if needed else ():
        broken = without_edge(graph, earlier, later)
        for priorities in (range(len(graph.tasks)), range(0, -len(graph.tasks), -1)):
            found = findings(broken.run, *kernel.arguments(), order=broken.topology.order_by(priorities))
            assert "core-race" in {finding.kind for finding in found}


def without_flag(graph, number, position):
    """Takes out a WaitFlag and the SetFlag before it."""
    program = graph.programs[number]
    steps = list(program.steps)
    wait = steps.pop(position)
    del steps[max(n for n, step in enumerate(steps[:position]) if (step.name, step.params) == ("SetFlag", wait.params))]
    programs = list(graph.programs)
    programs[number] = dataclasses.replace(program, steps=tuple(steps))
    return graph.replace(programs=tuple(programs))


@settings(max_examples=30, **SEEDED)
@given(kernels, st.data())
def test_removing_a_needed_flag_is_a_race(kernel, data):
    graph = kernel.compile()
    # The first wait between two pipes is for data that the next instruction reads, except when it frees a buffer.
    forward = {(4, 1), (1, 5), (4, 5), (4, 3), (3, 2), (2, 6)}
    firsts = {}
    for number, program in enumerate(graph.programs):
        for position, step in enumerate(program.steps):
            pipes = step.params.get("source"), step.params.get("target")
            if step.name == "WaitFlag" and pipes in forward:
                firsts.setdefault((number, pipes), (number, position))
    for place in data.draw(st.lists(st.sampled_from(sorted(firsts.values())), min_size=3, max_size=3)):
        assert "race" in {finding.kind for finding in findings(without_flag(graph, *place).run, *kernel.arguments())}


def test_a_missing_edge_names_both_tasks_and_the_kernel_s_line():
    graph, arguments, _ = diamond()
    [race] = findings(without_edge(graph, 2, 3).run, *arguments)
    assert (race.kind, race.message) == ("core-race", "task 3 may read a tensor while task 2 is writing the same bytes")
    assert all(site.file.endswith("graph_support.py") for site in race.sites)
    assert len(race.sites) == 2


def test_an_illegal_order_is_refused():
    graph, arguments, _ = diamond()
    with pytest.raises(GraphError, match="task 3 before its predecessors 2"):
        graph.run(*arguments, order=[0, 1, 3, 2])
    with pytest.raises(GraphError, match="each task once"):
        graph.run(*arguments, order=[0, 1, 2])


@settings(max_examples=60, **SEEDED)
@given(st.lists(st.sets(st.integers(1, 12), max_size=4), max_size=30))
def test_reduction_keeps_every_path_and_no_edge_that_a_path_implies(distances):
    predecessors = [{task - back for back in backs if back <= task} for task, backs in enumerate(distances)]

    def closure(lists):
        ancestors = []
        for earlier in lists:
            ancestors.append(set(earlier).union(*(ancestors[other] for other in earlier)))
        return ancestors

    reduced, ancestors = edges.Ancestry(predecessors).reduced, closure(predecessors)
    assert closure(reduced) == ancestors
    assert not any(one in ancestors[other] for earlier in reduced for one in earlier for other in earlier)
