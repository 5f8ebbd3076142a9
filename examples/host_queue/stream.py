"""Streams a torch DataLoader into a kernel in another process, and checks what comes back against NumPy.

python examples/host_queue/stream.py [--without-torch]
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
from rich.progress import track

import ascsim
from ascsim.hostqueue import EndOfSequence, HostQueue, QueueEmpty

IMAGES = np.random.default_rng(0).integers(0, 256, (2000, 32, 32), np.uint8)
BATCH = 64


def data_loader():
    try:
        from torch.utils.data import DataLoader
    except ImportError:
        sys.exit("this example needs torch; install it, or pass --without-torch")
    return DataLoader([(image, index) for index, image in enumerate(IMAGES)], BATCH, shuffle=True, num_workers=2)


def numpy_batches():
    order = np.random.default_rng(1).permutation(len(IMAGES))
    return [(IMAGES[indices], indices) for indices in np.split(order, range(BATCH, len(order), BATCH))]


def replies(results, program):
    """Also watches the program, because one that never opens the queue cannot be missed by it."""
    while True:
        has_ended = program.poll() is not None
        try:
            yield results.get(timeout=0.5)
        except EndOfSequence:
            return
        except QueueEmpty:
            if has_ended:
                sys.exit("the program ended before its results did")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--without-torch", action="store_true", help="stream a list of NumPy batches instead")
    loader = numpy_batches() if parser.parse_args().without_torch else data_loader()
    names = [f"images-{os.getpid()}", f"results-{os.getpid()}"]
    command = [sys.executable, "-m", "ascsim", "run", Path(__file__).with_name("normalize.asc"), "--", *names]

    right = np.zeros(len(IMAGES), int)
    with HostQueue.create(names[0], depth=4) as images, HostQueue.create(names[1], depth=4) as results:
        program = subprocess.Popen(command)
        images.feed(loader)
        for normalized, indices in track(replies(results, program), "Normalising", total=len(loader)):
            right[indices] += (normalized == (IMAGES[indices] - 128.0) / 64).all(axis=(1, 2))
    status = program.wait()
    print(f"{np.sum(right == 1)} of {len(IMAGES)} images came back once, and right")
    return status or int((right != 1).any())


if __name__ == "__main__":
    try:
        sys.exit(main())
    except ascsim.Error as error:
        sys.exit(str(error))
