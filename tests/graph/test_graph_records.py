"""The records, against vectors that were worked out from the format's rules."""

import copy
import dataclasses
import json
from pathlib import Path

import numpy as np
import pytest

from ascsim.graph import DataType, GraphError, InvokeInfo, ParamKind, ParamLoc, SubfuncParam, TensorInfo, Topology

VECTORS = json.loads(Path(__file__).with_name("tile-graph-vectors.json").read_text())["derived"]
DIAMOND, INVOKE = VECTORS["diamond"], VECTORS["invoke_info"]
TENSORS = {
    int(magic): TensorInfo(ddr, (128, 256), DataType.DT_FP32) for magic, ddr in INVOKE["ddr_id_of_tensor"].items()
}


def changed(record, *path, to):
    record = place = copy.deepcopy(record)
    for key in path[:-1]:
        place = place[key]
    place[path[-1]] = to
    return record


@pytest.mark.parametrize("vector", VECTORS["param_locations"])
def test_a_location_holds_a_kind_and_an_index(vector):
    loc = ParamLoc.of(ParamKind[vector["kind"].upper()], vector["index"])
    assert (loc, str(loc)) == (vector["loc"], vector["printed"])
    assert (ParamLoc(vector["loc"]).kind.name.lower(), ParamLoc(vector["loc"]).index) == (
        vector["kind"],
        vector["index"],
    )


@pytest.mark.parametrize("name", ["diamond", "ext_params"])
def test_a_topology_has_the_derived_forms(name):
    vector = VECTORS[name]
    topology, core_types = Topology.from_json(vector["json"]), vector["core_types"]
    assert topology.to_json() == vector["json"]
    assert (topology.ready(), topology.order()) == (vector["initially_ready"], vector["topological_order"])
    packed = topology.pack(core_types)
    assert np.frombuffer(packed, "<i8").tolist() == [word for entry in vector["packed_entries_int64"] for word in entry]
    assert np.frombuffer(topology.pack_ready_states(core_types), "<i4").tolist() == vector["ready_state_table_int32"]
    buffer, offsets = bytearray(vector["total_bytes"]), [0]
    for task, core_type in enumerate(core_types):
        offsets.append(topology.pack_entry_into(buffer, offsets[-1], task, core_type))
    assert (bytes(buffer), offsets) == (packed, [*vector["entry_byte_offsets"], vector["total_bytes"]])
    assert vector.get("entry_1_little_endian_hex", "") in packed[offsets[1] : offsets[2]].hex()


def test_successors_are_read_in_any_order_and_written_ascending():
    topology = Topology.from_json(changed(DIAMOND["json"], "entrys", 0, "out_graph", to=[2, 1]))
    assert topology.to_json() == DIAMOND["json"]
    assert topology == Topology.from_successors([[1, 2], [3], [3], []]) != Topology.from_successors([[1], [2], [3], []])
    assert str(topology).split("\n")[0] == "task 0: ready_state 0, successors 1, 2"
    assert topology.critical_path([1, 1, 5, 1]) == [0, 2, 3]


def test_a_cycle_is_named_with_all_that_it_blocks():
    stuck = ", ".join(map(str, VECTORS["cycle"]["never_ready"]))
    with pytest.raises(GraphError, match=f"the cycle 1 -> 2 -> 1 keeps tasks {stuck} from ever being ready"):
        Topology.from_json(VECTORS["cycle"]["json"])


@pytest.mark.parametrize(
    ("key", "value", "cause"),
    [
        ("ready_state", -2, r"ready count of task 1 disagrees .* is -2, and its predecessors \(0\) make it -1"),
        ("out_graph", [4], "unknown successor 4"),
        ("out_graph", [-1], "unknown successor -1"),
        ("out_graph", [3, 3], "successor 3 twice"),
        ("out_graph", ["3"], "must be a whole number"),
        ("esg_id", 2, "entry 1 has the esg_id 2"),
        ("ext_param_num", 1, "ext_param_num 1, but 0 ext_params"),
        ("ext_type", 1 << 70, "64 bits"),
    ],
)
def test_a_bad_entry_names_its_fault(key, value, cause):
    with pytest.raises(GraphError, match=cause):
        Topology.from_json(changed(DIAMOND["json"], "entrys", 1, key, to=value))


def test_packing_checks_its_buffer_and_changes_nothing_when_it_refuses():
    topology, invoke, buffer = (
        Topology.from_json(DIAMOND["json"]),
        InvokeInfo.from_json(INVOKE["json"], TENSORS),
        bytearray(64),
    )
    for call, cause in [
        (lambda: topology.pack_entry_into(buffer, 32, 0, 0), "too short: the entry of task 0 takes 40 bytes at 32"),
        (lambda: topology.pack_entry_into(buffer, 4, 0, 0), "multiple of 8"),
        (lambda: topology.pack_entry_into(buffer, -8, 0, 0), "not negative"),
        (lambda: topology.pack_entry_into(None, 0, 0, 0), "needs a contiguous buffer"),
        (lambda: topology.pack_entry_into(bytes(64), 0, 0, 0), "read-only"),
        (lambda: topology.pack_entry_into(buffer, 0, 4, 0), "unknown task 4"),
        (lambda: topology.successors(-1), "unknown task -1"),
        (lambda: topology.pack([0, 1]), "4 tasks need as many core types"),
        (lambda: topology.pack([0, 1, 9, 0]), "task 2 has the unknown CoreType 9"),
        (lambda: invoke.pack_into(buffer), "too short: the invoke info takes 72 bytes"),
        (lambda: invoke.pack_into(bytearray(99), 3), "multiple of 8"),
    ]:
        with pytest.raises(GraphError, match=cause):
            call()
    assert not any(buffer)


def test_invoke_info_has_the_derived_forms():
    invoke = InvokeInfo.from_json(INVOKE["json"], TENSORS)
    assert invoke.to_json() == INVOKE["json"]
    assert np.frombuffer(invoke.pack(), "<i8").tolist() == INVOKE["packed_int64"]
    assert InvokeInfo.from_json(INVOKE["json"], {m: info.ddr_id for m, info in TENSORS.items()}).pack() == invoke.pack()
    for lookup in INVOKE["lookups"]:
        if "result" in lookup:
            assert list(invoke.lookup(lookup["loc"])) == lookup["result"]
        else:
            with pytest.raises(GraphError, match="unknown location"):
                invoke.lookup(lookup["loc"])
    assert "1:1_268435457 incast: [32, 1] at [32, 0] of buffer 24" in str(invoke)
    assert "NOT_CONNECTED" in str(InvokeInfo.from_json(INVOKE["json"], TENSORS | {101: -1}))
    summary = dataclasses.replace(invoke, incasts=()).to_summary({1 << 29: [9, 7]})
    assert summary["incasts"] is None
    assert summary["outcasts"] == [
        {"operandIdx": 0, "ddrId": 35, "shape": [32, 128], "offset": [96, 0], "dtype": 7, "succEsgIds": [7, 9]}
    ]


def test_lookup_gives_every_offset_whole():
    record = changed(INVOKE["json"], "tensor_params", 0, "offset", to=[1, 1 << 40, 3])
    record = changed(record, "tensor_params", 0, "shape", to=[1, 1, 1])
    assert InvokeInfo.from_json(record, TENSORS).lookup(0) == (11, 1, 1 << 40, 3)


@pytest.mark.parametrize(
    "path", [("program_id",), ("graph_type",), ("incast_params", 0, "operandIdx"), ("outcast_params", 0, "ref_count")]
)
def test_equality_compares_everything(path):
    invoke = InvokeInfo.from_json(INVOKE["json"], TENSORS)
    assert invoke == InvokeInfo.from_json(INVOKE["json"], TENSORS)
    assert invoke != InvokeInfo.from_json(changed(INVOKE["json"], *path, to=1), TENSORS)


def test_loading_refuses_unknown_tensors_and_misplaced_locations_and_reads_null():
    with pytest.raises(GraphError, match=r"incast_params\[1\] .* unknown tensor 999"):
        InvokeInfo.from_json(changed(INVOKE["json"], "incast_params", 1, "tensor", to=999), TENSORS)
    with pytest.raises(GraphError, match="location 0:5_5, where 1:0_268435456 belongs"):
        InvokeInfo.from_json(changed(INVOKE["json"], "incast_params", 0, "param_loc", to=5), TENSORS)
    assert InvokeInfo.from_json(changed(INVOKE["json"], "incast_params", to=None), TENSORS).incasts == ()


def test_arguments_fit_parameters_whatever_their_offsets_and_buffers():
    invoke = InvokeInfo.from_json(INVOKE["json"], TENSORS)
    parameters = SubfuncParam.from_invoke(invoke, {11: "x", 12: "y"})
    assert parameters.to_json() == INVOKE["matching_subfunc_param"]
    assert SubfuncParam.from_json(parameters.to_json(), invoke) == parameters
    assert SubfuncParam.from_json(parameters.to_json()).matches(invoke)
    assert parameters.lookup(1).symbol == "y"
    assert str(parameters).split("\n")[0] == "0:0_0 tensor x: DT_FP32[32, 128]"

    def mismatch(*path, to, tensors=TENSORS):
        return parameters.mismatch(InvokeInfo.from_json(changed(INVOKE["json"], *path, to=to), tensors))

    assert mismatch("incast_params", 0, "offset", to=[5, 5]) == mismatch("incast_params", 0, "tensor", to=105) == ""
    assert "shape at 1:0_268435456" in mismatch("incast_params", 0, "shape", to=[16, 128])
    assert "reference count" in mismatch("outcast_params", 0, "ref_count", to=1)
    assert "passes 0 incasts" in mismatch("incast_params", to=[])
    assert "element type" in mismatch("program_id", to=5, tensors=TENSORS | {101: TensorInfo(11, (), DataType.DT_FP16)})


def test_an_invoke_info_loads_with_a_table_from_json_or_with_none():
    invoke = InvokeInfo.from_json(INVOKE["json"], INVOKE["ddr_id_of_tensor"])
    assert np.frombuffer(invoke.pack(), "<i8").tolist() == INVOKE["packed_int64"]
    bare = InvokeInfo.from_json(INVOKE["json"])
    assert (bare.to_json(), bare.lookup(1), str(bare).count("NOT_CONNECTED")) == (INVOKE["json"], (-1, 64, 0), 5)


def test_core_types_may_come_by_id_or_from_an_iterator():
    topology, kinds = Topology.from_json(DIAMOND["json"]), DIAMOND["core_types"]
    assert topology.pack(dict(reversed(list(enumerate(kinds))))) == topology.pack(iter(kinds)) == topology.pack(kinds)
    assert repr({topology, Topology.from_json(DIAMOND["json"])}) == "{<Topology: 4 tasks, 4 edges>}"


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda topology: topology.pack(None), "core types must be a list"),
        (lambda topology: topology.pack({0: 0, 1: 0, 2: 0, 4: 0}), "as many core types, not 3"),
        (lambda topology: topology.successors("1"), "id must be a whole number"),
        (lambda topology: topology.critical_path([1]), "as many durations"),
        (lambda topology: topology.order_by([1]), "as many priorities"),
        (lambda topology: topology.pack_entry_into(bytearray(80), None, 0, 0), "offset .* must be a whole number"),
        (lambda topology: topology.from_successors([[0.5]]), "successor must be a whole number"),
        (lambda _: InvokeInfo.from_json(INVOKE["json"]).lookup("0"), "location must be a whole number"),
        (lambda _: InvokeInfo.from_json(INVOKE["json"], [1]), "mapping by magic"),
    ],
)
def test_a_wrong_call_names_its_cause(call, cause):
    with pytest.raises(GraphError, match=cause):
        call(Topology.from_json(DIAMOND["json"]))
