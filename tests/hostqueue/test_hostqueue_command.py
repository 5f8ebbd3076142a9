import json
import os

import pytest
from typer.testing import CliRunner

import ascsim
from ascsim.cli.queue import app
from ascsim.hostqueue import HostQueue, QueueClosed

pytestmark = pytest.mark.usefixtures("queue_dir")


def run(*arguments):
    return CliRunner().invoke(app, arguments, catch_exceptions=False).output


def abandon(name):
    HostQueue.create(name).put([1])
    os._exit(0)


def test_list_shows_live_and_abandoned_queues(start):
    assert "no host queues" in run()
    owner = start(abandon, "old")
    owner.join()
    with HostQueue.create("train", 4) as queue:
        queue.put([1])
        queue.put([2])
        queue.get()
        _, old, train = (line.split() for line in run("list").splitlines())
        assert (old[:3], old[-3:]) == (["old", "1/8", "1"], ["0", str(owner.pid), "(dead)"])
        assert (train[:3], train[-2:]) == (["train", "1/4", "2"], ["1", str(os.getpid())])
        listed = json.loads(run("list", "--json"))
        assert [(entry["name"], entry["owner_alive"]) for entry in listed] == [("old", False), ("train", True)]


def test_names_are_shown_as_text():
    marked_up = "[red]:smile:[/x] " + "n" * 100
    with HostQueue.create(marked_up), HostQueue.create("\x1b[2J"):
        assert marked_up in run("list")
        assert marked_up in run("inspect", marked_up)
        assert "'\\x1b[2J'" in run("list")


def test_inspect_shows_who_does_what_and_takes_nothing():
    with HostQueue.create("q") as owner, HostQueue.attach("q") as writer:
        writer.put([1])
        writer.put([2])
        owner.get()
        assert f"{os.getpid()}: owner, consumer" in run("inspect", "q")
        status = json.loads(run("inspect", "q", "--json"))
        assert [handle["roles"] for handle in status["handles"]] == [["owner", "consumer"], ["producer"]]
        assert (status["queued"], status["sent"], owner.get(0)) == (1, 2, [2])


def test_remove_spares_open_queues_unless_forced(start, queue_dir):
    for name in ("a", "b"):
        start(abandon, name).join()
    with HostQueue.create("open") as queue:
        with pytest.raises(ascsim.Error, match="--force"):
            run("remove", "a", "open")
        assert run("remove", "a") == "removed a\nwarning: a still had messages: 1\n"
        assert run("remove", "--unused") == "removed b\nwarning: b still had messages: 1\n"
        assert run("remove", "open", "--force") == "removed open\n"
        assert not list(queue_dir.iterdir())
        with pytest.raises(QueueClosed):
            queue.get()


@pytest.mark.parametrize("arguments", [["inspect", "nothing"], ["remove", "nothing"], ["remove"]])
def test_a_wrong_call_is_an_error(arguments):
    with pytest.raises(ascsim.Error, match=r"no queue 'nothing'|name the queues"):
        run(*arguments)


@pytest.mark.parametrize("size", [0, 1 << 21])
def test_a_damaged_file_is_named_and_hides_no_queue(size, start, queue_dir):
    start(abandon, "damaged").join()
    [file] = queue_dir.iterdir()
    file.write_bytes(b"x" * size)
    with HostQueue.create("sound"):
        listed = run("list")
    assert f"{file} is damaged" in listed
    assert "sound" in listed
