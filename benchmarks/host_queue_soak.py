"""Sends a million messages of mixed sizes from several processes to several others, and accounts for every one.

Exits with 1 if any was lost, repeated, torn or out of its producer's order. Order is judged by transaction ids, so
it is checked across the consumers as well as within each.
"""

import argparse
import multiprocessing
import os
import sys
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np

from ascsim.hostqueue import HostQueue


def body(producer, number):
    """Every element depends on the message, so that a mixture of two is noticed."""
    length = 20_000 if number % 1000 == 0 else 1 + number * 37 % 600
    return np.arange(length) + (producer << 48 | number << 16)


def produce(name, producer, count):
    with HostQueue.attach(name) as queue:
        for number in range(count):
            queue.put([np.array([producer, number]), body(producer, number)])
        queue.end()


def consume(name, copy):
    """Rows of transaction id, producer, number, and whether the body was whole."""
    rows = []
    with HostQueue.attach(name) as queue:
        while (message := queue.get_message(copy=copy)).kind == "data":
            label, data = message.tensors
            producer, number = label.tolist()
            rows.append((message.trans_id, producer, number, np.array_equal(data, body(producer, number))))
    return np.array(rows, np.int64).reshape(-1, 4)


def count_faults(received, producers, each):
    rows = np.concatenate(received)
    rows = rows[np.argsort(rows[:, 0])]
    distinct = len(np.unique(rows[:, 1] * each + rows[:, 2]))
    orders = [part[:, 0] for part in received] + [rows[rows[:, 1] == producer, 2] for producer in range(producers)]
    return {
        "lost": producers * each - distinct,
        "repeated": len(rows) - distinct,
        "torn": int(np.sum(rows[:, 3] == 0)),
        "out of order": sum(int(np.sum(np.diff(order) < 0)) for order in orders),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=1_000_000)
    parser.add_argument("--producers", type=int, default=4)
    parser.add_argument("--consumers", type=int, default=3)
    parser.add_argument("--depth", type=int, default=64)
    options = parser.parse_args()
    each = -(-options.messages // options.producers)
    name = f"soak-{os.getpid()}"
    start = time.perf_counter()
    with (
        ProcessPoolExecutor(options.producers + options.consumers, multiprocessing.get_context("fork")) as pool,
        HostQueue.create(name, options.depth, producers=options.producers),
    ):
        readers = [pool.submit(consume, name, copy=index % 2 == 0) for index in range(options.consumers)]
        writers = [pool.submit(produce, name, producer, each) for producer in range(options.producers)]
        for writer in writers:
            writer.result()
        received = [reader.result() for reader in readers]
    elapsed = time.perf_counter() - start
    faults = count_faults(received, options.producers, each)
    shares = " + ".join(f"{len(part):,}" for part in received)
    print(f"{options.producers * each:,} messages from {options.producers} producers in {elapsed:.1f} s, read {shares}")
    print(", ".join(f"{count} {fault}" for fault, count in faults.items()))
    return 1 if any(faults.values()) else 0


if __name__ == "__main__":
    sys.exit(main())
