"""In a large logdir, a job that goes on as before costs no scan and no whole snapshot."""

from collections import Counter

import pytest

from tb_multiformat.files.local import LocalDisk
from tb_multiformat.runs.relations import Relations
from tb_multiformat.store import growth
from tests.support.logs import append, eventually, everything, read, store_of, write
from tests.support.media import picture

TABLE = "step,loss\n" + "".join(f"{i},{1 / (i + 2)}\n" for i in range(6))


def line(step):
    return f"epoch 1 step {step} loss: {1 / (step + 3):.4f} acc: {step / 20:.3f}\n"


PRINTED = "".join(map(line, range(6)))
PICTURES = {f"a/samples/step_{step}.png": picture(1) for step in range(3)}


@pytest.fixture(autouse=True)
def any_logdir_is_large(monkeypatch):
    monkeypatch.setattr(growth, "LARGE_FROM_LOGS", 1)


@pytest.fixture
def work(monkeypatch):
    """Counts listings, stamps and whole snapshots."""
    counts = Counter()

    def count(owner, name):
        method = getattr(owner, name)

        def counted(*arguments, **more):
            counts[name] += 1
            return method(*arguments, **more)

        monkeypatch.setattr(owner, name, counted)

    for owner, name in [(LocalDisk, "list"), (LocalDisk, "stamp"), (Relations, "settle")]:
        count(owner, name)
    return counts


def loaded(folder, files):
    store = store_of(write(folder, files))
    store.load()
    return store


def follow(store, *paths):
    """As the follower does on a change event."""
    store.scan({str(path.parent.resolve() / path.name) for path in paths})
    eventually(lambda: store.advance() or not store.is_busy)


def shown(snapshot):
    media = {
        (name, tag): ([*each.steps], [*each.items])
        for name, run in snapshot.runs.items()
        for tag, each in run.media.items()
    }
    times = {name: [each.modified for each in run.sources] for name, run in snapshot.runs.items()}
    return everything(snapshot), media, times


@pytest.mark.parametrize(
    ("pattern", "text", "more"),
    [("run{}/metrics.csv", TABLE, "6,0.01\n"), ("slurm-{}.out", PRINTED, line(6))],
    ids=["sweep", "one folder"],
)
def test_a_row_costs_the_same_among_more_logs(tmp_path, work, pattern, text, more):
    stamps = []
    for count in (3, 30):
        folder = tmp_path / str(count)
        store = loaded(folder, {pattern.format(n): text for n in range(count)})
        append(folder / pattern.format(1), more)
        work.clear()
        follow(store, folder / pattern.format(1))
        assert (work["list"], work["settle"]) == (0, 0)
        stamps.append(work["stamp"])
        assert shown(store.snapshot) == shown(read(folder))
    assert 0 < stamps[1] < stamps[0] + 10  # A resting log is stamped at each look.


def test_the_next_picture_is_shown_without_a_listing_and_stays(tmp_path, work):
    store = loaded(tmp_path, {"a/metrics.csv": TABLE, "b/metrics.csv": TABLE, **PICTURES})
    write(tmp_path, {"a/samples/step_3.png": picture(1)})
    work.clear()
    for _ in ("created", "written"):
        follow(store, tmp_path / "a/samples/step_3.png")
    assert (work["list"], work["settle"]) == (0, 0)
    assert shown(store.snapshot) == shown(read(tmp_path))
    write(tmp_path, {"b/metrics.csv": "step,acc\n0,1\n1,2\n"})
    follow(store, tmp_path / "b/metrics.csv")
    assert shown(store.snapshot) == shown(read(tmp_path))


@pytest.mark.parametrize(
    "name", ["step_9.png", "step_8.png", "step_02.png", "other_3.png", "step_3.txt"]
)
def test_other_files_among_the_pictures_are_judged_as_ever(tmp_path, name):
    settings = {"tb-multiformat.toml": 'exclude = ["**/step_9.png"]\n', "private.png": picture(1)}
    store = loaded(tmp_path, {"a/metrics.csv": TABLE, **settings, **PICTURES})
    path = tmp_path / "a/samples" / name
    if name == "step_8.png":
        path.symlink_to(tmp_path / "private.png")
    else:
        path.write_bytes(picture(1))
    follow(store, path)
    assert shown(store.snapshot) == shown(read(tmp_path))


@pytest.mark.parametrize(
    ("files", "changed"),
    [
        ({}, {"a/metrics.csv": "step,loss,acc\n0,1,0\n1,2,1\n"}),
        ({}, {"a/metrics.csv": ""}),
        ({}, {"a/metrics.csv": None}),
        ({}, {"a/config.json": '{"lr": 0.1}'}),
        ({"a/results.json": '{"test_acc": 0.51}'}, {"a/results.json": '{"test_acc": 0.72}'}),
        ({"a/log.csv": "step,loss\n10,0.3\n11,0.2\n"}, {"a/metrics.csv": TABLE + "6,0.01\n"}),
        ({"a/train.log": PRINTED}, {"a/train.log": PRINTED + line(6)}),
    ],
    ids=["column", "emptied", "deleted", "config", "score", "two logs", "console"],
)
def test_any_other_change_shows_at_once(tmp_path, files, changed):
    store = loaded(tmp_path, {"a/metrics.csv": TABLE, **files})
    for name, text in changed.items():
        write(tmp_path, {name: text}) if text is not None else (tmp_path / name).unlink()
    follow(store, *(tmp_path / name for name in changed))
    assert shown(store.snapshot) == shown(read(tmp_path))


def test_the_next_poll_moves_a_final_score_to_the_new_end(tmp_path):
    store = loaded(tmp_path, {"a/metrics.csv": TABLE, "a/results.json": '{"test_acc": 0.51}'})
    append(tmp_path / "a/metrics.csv", "6,0.01\n")
    follow(store, tmp_path / "a/metrics.csv")
    store.scan()
    eventually(lambda: store.advance() or not store.is_busy)
    assert store.snapshot.runs["a"].series["test_acc"].steps.tolist() == [6]
