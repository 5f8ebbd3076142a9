"""Throughput of HostQueue beside multiprocessing.Queue and faster-fifo, from one process to another.

Every queue carries the same float32 array and has room for the same number of them. The reader ends up with arrays
of its own, and checks the sequence number at both ends of each. The rounds are interleaved, and the best one counts.
Exits with 1 if a ratio misses its target. Needs `pip install faster-fifo`.
"""

import argparse
import multiprocessing
import os
import sys
import time
from contextlib import contextmanager, suppress
from functools import partial

import faster_fifo
import numpy as np

from ascsim.hostqueue import HostQueue, QueueEmpty

# Label, bytes, depth, timed messages, and the ratio to multiprocessing.Queue to reach.
CASES = [
    ("1 KiB", 1 << 10, 128, 60_000, 2),
    ("64 KiB", 1 << 16, 128, 10_000, 4),
    ("16 MiB", 1 << 24, 8, 60, 8),
]
PICKLE_OVERHEAD_BYTES = 256
WAIT_SECONDS = 60
FORK = multiprocessing.get_context("fork")


@contextmanager
def host_queue(size, depth, copy=True):
    with HostQueue.create(f"benchmark-{os.getpid()}", depth) as queue:
        yield lambda array: queue.put([array]), partial(queue.get, copy=copy)


@contextmanager
def standard_queue(size, depth):
    queue = FORK.Queue(depth)
    yield queue.put, lambda: [queue.get()]


@contextmanager
def fifo(size, depth, many=False):
    queue = faster_fifo.Queue(max_size_bytes=depth * (size + PICKLE_OVERHEAD_BYTES))
    get = partial(queue.get_many, timeout=WAIT_SECONDS) if many else lambda: [queue.get(timeout=WAIT_SECONDS)]
    yield partial(queue.put, timeout=WAIT_SECONDS), get


CONTENDERS = {
    "HostQueue": host_queue,
    "HostQueue, copy=False": partial(host_queue, copy=False),
    "multiprocessing.Queue": standard_queue,
    "faster-fifo": fifo,
    "faster-fifo, get_many": partial(fifo, many=True),
}


def produce(put, size, depth, count):
    # multiprocessing.Queue pickles an array after put has returned, so it must stay unchanged while it is queued.
    arrays = [np.ones(size // 4, np.float32) for _ in range(depth + 2)]
    for number in range(count):
        array = arrays[number % len(arrays)]
        array[0] = array[-1] = number
        put(array)


def consume(get, received, count):
    while received < count:
        for array in get():
            if not array.item(0) == array.item(-1) == received:
                sys.exit(f"message {received} arrived damaged or out of order")
            received += 1
    return received


def messages_per_second(contender, size, depth, count):
    warm_up = 3 * depth
    with contender(size, depth) as (put, get):
        producer = FORK.Process(target=produce, args=(put, size, depth, warm_up + count), daemon=True)
        producer.start()
        untimed = consume(get, 0, warm_up)
        start = time.perf_counter()
        received = consume(get, untimed, warm_up + count)
        elapsed = time.perf_counter() - start
        producer.join()
    return (received - untimed) / elapsed


def idle_share_of_a_core(seconds=5):
    with HostQueue.create(f"benchmark-{os.getpid()}") as queue, suppress(QueueEmpty):
        start = time.thread_time()
        queue.get(seconds)
    return (time.thread_time() - start) / seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    rounds = parser.parse_args().rounds
    all_met = True
    for label, size, depth, count, target in CASES:
        best = dict.fromkeys(CONTENDERS, 0.0)
        for _ in range(rounds):
            for name, contender in CONTENDERS.items():
                best[name] = max(best[name], messages_per_second(contender, size, depth, count))
        print(f"{label} arrays, depth {depth}")
        for name, rate in best.items():
            print(f"  {name:24}{rate:12,.0f} messages/s{rate * size / 1e6:10,.0f} MB/s")
        to_standard = best["HostQueue"] / best["multiprocessing.Queue"]
        to_fifo = best["HostQueue"] / max(best["faster-fifo"], best["faster-fifo, get_many"])
        met = to_standard >= target and to_fifo > 1
        all_met &= met
        print(
            f"  {to_standard:.1f} times multiprocessing.Queue (target {target}), "
            f"{to_fifo:.2f} times the better of faster-fifo (target above 1): {'met' if met else 'MISSED'}",
            flush=True,
        )
    print(f"A waiting reader uses {idle_share_of_a_core():.2%} of a core")
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
