"""A process's eight devices, what they keep between launches, and what they ask of the host."""

import ctypes
import resource
import subprocess
import sys

import numpy as np
import psutil
import pytest

import ascsim
from ascsim import asc
from ascsim.asc.lib import runtime
from ascsim.device.device import allocation_at
from ascsim.device.server import server
from ascsim.kernel import launching


@pytest.fixture
def spare_device():
    runtime.set_device(5)
    yield
    launching.launch("reset", lambda _: asc.init_soc_state(), 1, {})
    runtime.set_device(0)


def store_ones(arguments):
    tile = asc.LocalTensor(asc.float32, asc.TPosition.VECCALC, 0, 8)
    asc.duplicate(tile, 1.0, 8)
    asc.pipe_barrier(asc.PipeID.PIPE_ALL)
    asc.data_copy(asc.GlobalTensor(arguments["y"]), tile, 8)


def test_atomics_carry_over_on_their_own_device(spare_device):
    results = []
    with ascsim.simulate() as report:
        launching.launch("leaves_atomics", lambda _: asc.set_atomic_add(asc.float32), 1, {})
        for device in (0, 5):
            runtime.set_device(device)
            launching.launch("store_ones", store_ones, 1, {"y": (y := np.full(8, 10, np.float32))})
            results.append(set(y))
    assert results == [{1}, {11}]
    assert [(finding.kind, finding.severity) for finding in report.findings] == [("leak", "warning"), ("leak", "error")]


def test_each_device_has_its_own_memory():
    first, second = server.device(6), server.device(7)
    addresses = [first.allocate(first.memory_size, 0), first.allocate(1, 0), second.allocate(second.memory_size, 0)]
    assert [address and allocation_at(address).device for address in addresses] == [6, 0, 7]
    assert not addresses[1]
    first.free(allocation_at(addresses[0]), 0)
    second.free(allocation_at(addresses[2]), 0)


def test_freed_memory_is_given_back_and_its_addresses_are_not_reused():
    device, addresses = server.device(4), set()

    def use(times):
        for _ in range(times):
            addresses.add(address := device.allocate(64, 0))
            ctypes.memset(address, 1, 64)
            device.free(allocation_at(address), 0)
        return address

    kept = device.allocate(64, 0)
    oldest = use(1)
    latest = use(10_000)
    assert len(addresses) == 10_001
    assert allocation_at(latest).freed and not allocation_at(oldest) and not allocation_at(kept).freed
    device.free(allocation_at(kept), 0)


def test_launches_leave_memory_flat():
    def resident_after(launches):
        for _ in range(launches):
            launching.launch("store_ones", store_ones, 1, {"y": np.zeros(8, np.float32)})
        return psutil.Process().memory_info().rss

    before = resident_after(200)
    assert resident_after(2000) - before < 2000 * 1024


WAITS_FOR_ALL = """
import sys, ascsim
from ascsim import asc
from ascsim.kernel import launching
try:
    launching.launch("waits", lambda _: asc.sync_all(), int(sys.argv[1]), {}, kernel_type="MIX_AIV_1_0")
except ascsim.Unsupported as error:
    sys.exit(str(error))
"""


@pytest.mark.parametrize(
    ("gib", "blocks", "message"), [(512, 48, ""), (64, 4, ""), (64, 48, "has room for"), (8, 1, "needs 24 GiB")]
)
def test_the_reservation_follows_the_hosts_address_space(gib, blocks, message):
    done = subprocess.run(
        [sys.executable, "-c", WAITS_FOR_ALL, str(blocks)],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (gib << 30, gib << 30)),
        capture_output=True,
        text=True,
    )
    assert bool(done.returncode) == bool(message) and message in done.stderr, done.stderr
