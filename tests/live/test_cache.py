import os
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from tb_multiformat.formats.csv.format import Delimited
from tb_multiformat.reading.cache import Cache
from tb_multiformat.store import scheduler
from tests.support.corpus import CASES, stage
from tests.support.logs import (
    append,
    csv_text,
    everything,
    points,
    said,
    store_of,
    tree,
    wait_till_cacheable,
    write,
)

LOG = "step,x\n1,0.5\n"


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "cache"


@pytest.fixture
def parsed(monkeypatch):
    """The names of the folders whose files get parsed."""
    names, parse = [], scheduler.read_files

    def counted(reads):
        names.extend(request.path.split("/")[-2] for request, _ in reads)
        return parse(reads)

    monkeypatch.setattr(scheduler, "read_files", counted)
    return names


def start(logs, cache, capacity=1000):
    wait_till_cacheable()
    store = store_of(logs, cache=cache, capacity=capacity)
    snapshot = store.load()
    store.close()
    return snapshot


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_warm_equals_cold(tmp_path, cache, case):
    logs = stage(case, tmp_path)
    cold, warm = start(logs, cache), start(logs, cache)
    assert (everything(warm), said(warm)) == (everything(cold), said(cold))
    for name, run in cold.runs.items():
        assert (warm.runs[name].sources, warm.runs[name].first_time()) == (
            run.sources,
            run.first_time(),
        )


def test_a_restart_parses_only_what_changed(logs, cache, parsed):
    start(write(logs, {"a/log.csv": LOG, "b/log.csv": LOG}), cache)
    before = (logs / "b/log.csv").stat()
    write(logs, {"b/log.csv": LOG.replace("0.5", "0.7")})
    os.utime(logs / "b/log.csv", ns=(before.st_atime_ns, before.st_mtime_ns))
    parsed.clear()
    assert points(start(logs, cache)) == {"a": {"x": [(1, 0.5)]}, "b": {"x": [(1, 0.7)]}}
    assert parsed == ["b"]


def test_settings_capacity_and_version_are_in_the_key(logs, cache, parsed, monkeypatch):
    start(write(logs, {"log.csv": LOG}), cache)
    start(logs, cache, capacity=5)
    monkeypatch.setattr(Delimited, "version", 99)
    start(logs, cache)
    write(logs, {"tb-multiformat.toml": '[[files]]\nglob = "*"\nstep = ""'})
    assert points(start(logs, cache))["."]["x"] == [(0, 0.5)]
    assert len(parsed) == 4


def test_a_cached_log_is_followed(logs, cache):
    start(write(logs, {"log.csv": csv_text({"step": range(20_000), "x": range(20_000)})}), cache)
    store = store_of(logs, cache=cache, capacity=1000)
    store.load()
    append(logs / "log.csv", "20000,-1\n")
    assert points(store.load()) == points(start(logs, None))


@pytest.mark.parametrize("damage", ["torn", "flipped", "empty", "swapped", "folder"])
def test_a_damaged_entry_is_rebuilt(logs, cache, damage):
    cold = start(write(logs, {"a/log.csv": LOG, "b/log.csv": LOG + "2,1\n"}), cache)
    entry, other = cache.iterdir()
    data = entry.read_bytes()
    entry.unlink()
    if damage == "folder":
        entry.mkdir()
    else:
        flipped = data[:-1] + bytes([data[-1] ^ 1])
        entry.write_bytes(
            {"torn": data[:-9], "flipped": flipped, "empty": b"", "swapped": other.read_bytes()}[
                damage
            ]
        )
    assert everything(start(logs, cache)) == everything(cold)


def test_an_unwritable_cache_is_skipped(logs, tmp_path):
    write(tmp_path, {"file": ""})
    assert points(start(write(logs, {"log.csv": LOG}), tmp_path / "file/cache")) == {
        ".": {"x": [(1, 0.5)]}
    }


def test_it_is_private_and_never_in_the_logdir(logs, cache):
    before = tree(write(logs, {"log.csv": LOG}))
    start(logs, logs / "cache")
    start(logs, cache)
    assert tree(logs) == before
    assert [stat.S_IMODE(path.stat().st_mode) for path in (cache, *cache.iterdir())] == [
        0o700,
        0o600,
    ]


def test_its_size_is_capped(logs, cache, monkeypatch):
    monkeypatch.setattr(Cache.__init__, "__defaults__", (5000,))
    start(write(logs, {f"{run}/log.csv": LOG for run in range(50)}), cache)
    assert 0 < sum(path.stat().st_size for path in cache.iterdir()) <= 5000


def test_several_readers_share_it(logs, cache):
    expected = everything(
        start(write(logs, {f"{n}/log.csv": f"step,x\n1,{n}\n" for n in range(50)}), None)
    )

    def restart(number):
        if number % 3 == 0:
            Cache(cache).clear()
        return everything(start(logs, cache))

    with ThreadPoolExecutor(4) as pool:
        assert all(answer == expected for answer in pool.map(restart, range(16)))


def test_a_refusal_is_cached(logs, cache, parsed):
    cold = start(write(logs, {"data/people.csv": "name,city\nAda,Oslo\nBo,Rome\n"}), cache)
    assert [notice.kind for notice in cold.notices] == ["not-a-log"]
    assert (start(logs, cache).notices, parsed) == (cold.notices, ["data"])
