"""The cache under a limit, beside other runs, and after damage."""

import contextlib
import os
import random
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from ascsim import InvalidInput
from ascsim.toolchain import cache

SIZE = 100_000


@pytest.fixture(autouse=True)
def small_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("ASCSIM_CACHE", str(tmp_path / "my cache"))
    monkeypatch.setenv("ASCSIM_CACHE_SIZE", "400k")


def content(key):
    return random.Random(key).randbytes(SIZE)


def get(key, built=None):
    def build(folder):
        (built if built is not None else []).append(key)
        (folder / "data").write_bytes(content(key))

    return cache.entry("test", [key], build) / "data"


def use(*keys):
    """Returns those that had to be built."""
    built = []
    for key in keys:
        with cache.holding():
            assert get(key, built).read_bytes() == content(key)
        # A file's time is coarse, so each use makes all the earlier ones older.
        for seal in cache.store().glob("*.seal"):
            os.utime(seal, (0, seal.stat().st_mtime - 1))
    return "".join(built)


def test_what_was_used_last_stays():
    assert use(*"abcad") == "abcd"
    assert use(*"acd") == ""
    assert use("b") == "b"


def test_the_size_stays_under_the_limit():
    for key in range(30):
        use(str(key))
        assert sum(file.stat().st_size for file in cache.folder().rglob("*")) < 420 << 10


@contextlib.contextmanager
def another_run(build):
    code = f"from ascsim.toolchain import cache\ncache.entry('test', ['a'], lambda folder: {build})\nprint(); input()"
    with subprocess.Popen([sys.executable, "-uc", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        yield process
        process.kill()


def test_what_another_run_uses_is_neither_evicted_nor_cleared(workspace):
    use("a")
    (cache.folder() / "notes.txt").touch()
    with another_run("1 / 0"):
        use(*"bcdefg")
        assert "in 1 entries, which runs are using" in workspace.ascsim("cache", "clear").out
        assert use("a") == ""
    assert "0.0 MiB" in workspace.ascsim("cache", "clear").out
    assert (cache.folder() / "notes.txt").exists()


def test_a_fork_does_not_make_its_parent_hold_entries():
    get("parent's")
    if not (pid := os.fork()):
        get("a")
        os._exit(0)
    os.waitpid(pid, 0)
    cache.clear()
    assert use("parent's", "a") == "a"


def test_users_never_see_an_entry_go_or_half_built():
    def work(seed):
        for key in random.Random(seed).choices("abcdefgh", k=40):
            with cache.holding():
                file = get(key)
                cache.clear()
                assert file.read_bytes() == content(key)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))


DAMAGE = {
    "emptied": lambda file: file.write_bytes(b""),
    "zeroed": lambda file: file.write_bytes(bytes(SIZE)),
    "one bit": lambda file: file.write_bytes(bytes([content("a")[0] ^ 1]) + content("a")[1:]),
    "gone": lambda file: file.unlink(),
    "seal emptied": lambda file: file.parent.with_suffix(".seal").write_bytes(b""),
    "seal of another shape": lambda file: file.parent.with_suffix(".seal").write_bytes(b"[]"),
}


def wait_for_a_later_file_time(file):
    while (probe := cache.folder() / "probe").touch() or probe.stat().st_ctime_ns <= file.stat().st_ctime_ns:
        pass


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_entry_is_built_again(damage):
    wait_for_a_later_file_time(file := get("a"))
    DAMAGE[damage](file)
    assert use("a", "a") == "a"


def test_a_restored_entry_is_not_built_again():
    wait_for_a_later_file_time(file := get("a"))
    file.write_bytes(content("a"))
    assert use("a") == ""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_build_leaves_nothing(number):
    with another_run("((folder / 'half').touch(), print(), input())") as process:
        process.send_signal(number)
        process.wait()
    if number == signal.SIGKILL:
        use("b")
    assert not [*cache.folder().rglob("half"), *(cache.store() / "work").iterdir()]


def test_a_fresh_entry_has_one_path_unless_it_is_in_use():
    def fresh():
        return cache.fresh("test", ["a"], lambda folder: (folder / "new").touch(exist_ok=False))

    with cache.holding():
        first = fresh()
        assert fresh() != first
    assert fresh() == first


def test_a_wrong_limit_or_folder_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv("ASCSIM_CACHE_SIZE", "lots")
    with pytest.raises(InvalidInput, match="ASCSIM_CACHE_SIZE must be a size"):
        get("a")
    (tmp_path / "file").touch()
    monkeypatch.setenv("ASCSIM_CACHE", str(tmp_path / "file"))
    with pytest.raises(InvalidInput, match="cannot use the cache"):
        get("a")
