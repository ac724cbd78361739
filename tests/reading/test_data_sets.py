"""A project's data sets cost a few files each, and hide no log."""

import json

import h5py
import numpy as np
import pytest

from tb_multiformat.scan import large_folders
from tb_multiformat.store import scheduler
from tests.support.logs import append, points, read, store_of, write

LOG = "step,loss\n1,0.5\n2,0.25\n"
ANNOTATION = json.dumps({"label": 3, "width": 640, "bbox": [1, 2, 30, 40]})
LABELS = "0 0.5 0.5 0.1 0.2\n1 0.4 0.3 0.2 0.2\n"


@pytest.fixture
def opened(monkeypatch):
    """The names of the files that are read, in order."""
    names, read_files = [], scheduler.read_files

    def spy(reads):
        names.extend(request.path.rpartition("/")[2] for request, _ in reads)
        return read_files(reads)

    monkeypatch.setattr(scheduler, "read_files", spy)
    return names


def unrelated(number):
    return "".join("ghijklmnop"[int(digit)] for digit in str(number))


@pytest.mark.parametrize(
    ("names", "content"),
    [
        ([f"data/{n // 100}/{n}.json" for n in range(300)], ANNOTATION),
        ([f"data/train/img_{n * 7919:x}0.txt" for n in range(300)], LABELS),
        ([f"data/{unrelated(n)}.txt" for n in range(500)], "It was a dark and stormy night.\n"),
    ],
)
def test_many_like_files_are_judged_by_a_few_in_one_notice(logs, opened, names, content):
    beside = names[0].rpartition("/")[0]
    found = read(write(logs, dict.fromkeys(names, content) | {f"{beside}/metrics.txt": LOG}))
    [notice] = found.notices
    assert (list(points(found)), notice.kind) == ([beside], "data-set")
    assert f"{len(names)} like files" in notice.cause
    assert len(set(opened)) <= 13


def test_five_hundred_logs_are_five_hundred_runs_with_their_settings(tmp_path):
    logs = tmp_path / "sweep"
    write(logs, {f"trial{n}.csv": LOG for n in range(500)})
    found = read(write(logs, {f"args_trial{n}.json": f'{{"width": {n}}}' for n in range(500)}))
    widths = {name: run.hparams["width"] for name, run in found.runs.items() if run.series}
    assert (widths, found.notices) == ({f"trial{n}": n for n in range(500)}, [])


def test_a_sweep_of_which_nearly_all_failed_shows_the_rest(tmp_path):
    """By the files' ending, or else by the largest of them."""
    logs = tmp_path / "sweep"
    write(
        logs,
        {"slurm-17.out": LOG, "job17.txt": "step,acc\n" + "".join(f"{n},0.5\n" for n in range(9))},
    )
    failed = (
        f"{name}{n}{end}"
        for name, end in [("slurm-", ".out"), ("job", ".txt")]
        for n in range(100, 160)
    )
    found = read(write(logs, dict.fromkeys(failed, "Segmentation fault, core dumped\n")))
    assert points(found).keys() == {"slurm-17", "job17"}


def test_jobs_that_have_yet_to_log_are_all_read_once_one_does(tmp_path):
    logs = tmp_path / "sweep"
    names = [f"job{n}.csv" for n in range(large_folders.FEWEST_NUMBERED)]
    store = store_of(write(logs, dict.fromkeys(names, "")))
    assert not store.reload().runs
    for name in names:
        append(logs / name, LOG)
    found = store.reload()
    assert (len(found.runs), found.notices) == (len(names), [])


@pytest.mark.parametrize(
    "settings", ['[[files]]\nglob = "7.json"\nlog = true', 'include = ["7.json"]']
)
def test_the_settings_bring_back_a_log_from_among_them(tmp_path, settings):
    logs = tmp_path / "data"
    write(logs, {"7.json": '[{"step": 1, "x": 1}, {"step": 2, "x": 2}]'})
    write(logs, {f"{n}.json": ANNOTATION for n in range(10, 90)})
    assert not read(logs).runs
    assert list(read(write(logs, {"tb-multiformat.toml": settings})).runs) == ["7"]
    assert len(read(logs / "7.json").runs) == 1


def test_likely_logs_are_read_before_newer_files(logs, opened):
    write(logs, {"old/metrics.csv": LOG})
    read(write(logs, {f"{name}.json": ANNOTATION for name in "abc"}, finished=False))
    assert opened[0] == "metrics.csv"


@pytest.mark.parametrize(("more", "runs"), [("dones", 0), ("critic_loss", 3)])
def test_recorded_episodes_are_no_runs_unless_they_tell_of_training(logs, more, runs):
    with h5py.File(logs / "low_dim.hdf5", "w") as file:
        for n in range(3):
            demo = file.create_group(f"data/demo_{n}")
            demo.attrs["num_samples"] = 20
            demo["actions"], demo["obs/joints"] = np.ones((20, 7)), np.ones((20, 9))
            demo["rewards"], demo[more] = np.arange(20) / 20, np.arange(20) // 19
    assert len(points(read(logs))) == runs


@pytest.mark.parametrize("name", ["training.csv", "resnet.csv"])
def test_a_log_is_found_among_files_that_share_only_its_ending(tmp_path, name):
    sample = "id,width,height\n" + "".join(
        f"box-{row},{640 + row % 7},{480 - row % 5}\n" for row in range(20)
    )
    write(tmp_path, {f"work/{name}": LOG})
    write(tmp_path, {f"work/{unrelated(n)}.csv": sample for n in range(1000, 1600)})
    assert [*points(read(tmp_path)).values()] == [{"loss": [(1, 0.5), (2, 0.25)]}]
