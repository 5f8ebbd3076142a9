import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from ascsim.hostqueue import EndOfSequence, HostQueue, PeerDied, SourceFailed, decode, encode
from ascsim.runner.program import Request, run

pytestmark = pytest.mark.usefixtures("queue_dir")
HERE = Path(__file__).parent


def play(scenario):
    return run(Request([HERE / "channels.cpp"], [scenario], timeout=60))


@pytest.mark.parametrize("heterogeneous", [False, True])
def test_the_vectors_pass_through_a_program_unchanged(heterogeneous, queue_dir):
    vectors = json.loads((HERE / "host-queue-vectors.json").read_text())["messages"]
    # A channel refuses the message that has no items, as the vendor's does.
    vectors = [vector for vector in vectors if vector["heterogeneous"] == heterogeneous and vector["payload_len"]]
    with (
        HostQueue.create("in", 16, heterogeneous=heterogeneous) as source,
        HostQueue.create("out", 16, heterogeneous=heterogeneous) as sink,
    ):
        for vector in vectors:
            if vector["kind"] == "data":
                source.put(decode(bytes.fromhex(vector["payload_hex"])).tensors)
            else:
                source.abort() if vector["kind"] == "abnormal" else source.end()
        assert play("echo").status == "ok"
        echoed = [sink.get_message(0) for _ in range(sink.qsize())]
    payloads = [encode(message.tensors, message.kind, heterogeneous).hex() for message in echoed]
    assert payloads == [vector["payload_hex"] for vector in vectors]


def test_the_calls_keep_their_rules_and_leave_no_shared_memory(capfd, queue_dir):
    assert (play("rules").status, capfd.readouterr()) == ("ok", ("", ""))
    assert not list(queue_dir.iterdir())


@pytest.mark.parametrize(
    ("scenario", "status", "error", "text"),
    [
        ("end in a destructor", "ok", EndOfSequence, "ended"),
        ("fail", "failed", SourceFailed, "exited with status 3"),
        ("crash", "failed", PeerDied, "producer"),
        ("slice", "unsupported", SourceFailed, "ACL_TENSOR_DATA_SLICE_TENSOR"),
    ],
)
def test_the_reader_learns_how_a_program_ended(scenario, status, error, text):
    with HostQueue.create("in") as queue:
        assert play(scenario).status == status
        assert queue.get(0)[0].tolist() == [7, -1]
        with pytest.raises(error, match=text):
            queue.get(0)


def test_a_failed_run_gives_the_cause_of_an_abnormal_message():
    with HostQueue.create("in") as queue:
        queue.abort("shard 3 is missing")
        assert "shard 3 is missing" in play("read").message


def test_a_program_does_not_wait_for_a_dead_producer(start):
    with HostQueue.create("in") as queue:
        start(lambda: (queue.put([1]), os._exit(0))).join()
        HostQueue.attach("in").get()
        assert "died" in play("read").message


def test_a_program_without_channels_starts_without_numpy():
    code = "import sys, ascsim.acl.tdt, ascsim.cli.queue; print('numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


def test_the_example_checks_every_image(queue_dir):
    example = HERE.parents[1] / "examples" / "host_queue" / "stream.py"
    done = subprocess.run([sys.executable, example, "--without-torch"], capture_output=True, text=True, timeout=100)
    assert done.returncode == 0, done.stderr
    assert "2000 of 2000 images" in done.stdout
    assert "no findings in 32 launches" in done.stderr
    assert not list(queue_dir.iterdir())
