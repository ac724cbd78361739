"""Pictures stay with their job, at their steps, whatever else appears in its folder."""

import pytest

from tb_multiformat.scan.media.numbering import reach_of, tags_of
from tests.support.logs import kinds, read, store_of, write
from tests.support.media import picture, steps

PNG = picture(0)
TABLE = "step,loss\n" + "".join(f"{step},{100 / step:.3f}\n" for step in range(100, 2401, 100))


def printed(epochs):
    return "".join(f"epoch {n} loss {1 / n:.3f}\n" for n in epochs)


def pictures(pattern, numbers):
    return {pattern.format(n): PNG for n in numbers}


@pytest.mark.parametrize(
    "newcomer",
    [
        {"a_timing.csv": "step,seconds\n800,41.5\n1600,83.2\n2400,124.6\n"},
        {"eval.csv": "step,acc\n800,0.5\n1600,0.6\n2400,0.7\n"},
        {"losses_2.csv": TABLE},
        {"samples/results.csv": "file,caption\na.png,a cat\n"},
        {"samples/make_grid.py": "import sys\n"},
    ],
    ids=" ".join,
)
def test_another_file_takes_no_picture_away(logs, newcomer):
    own = {"losses.csv": TABLE, "grid.png": PNG, **pictures("samples/step_{}.png", (800, 1600))}
    store = store_of(write(logs / "gan", own).parent)
    expected = {"gan/losses": {"samples/step_*.png": [800, 1600], "grid.png": [2400]}}
    assert steps(store.load()) == expected
    write(logs / "gan", newcomer)
    assert steps(store.load()) == steps(read(logs)) == expected


def test_a_later_launch_gets_the_pictures_of_its_own_steps(logs):
    files = {"slurm-99.out": printed(range(1, 7)), "slurm-100.out": printed(range(7, 10))}
    snapshot = read(write(logs, files | pictures("samples/epoch_{}.png", (2, 4, 6, 8))))
    assert steps(snapshot) == {
        "slurm-99": {"samples/epoch_*.png": [2, 4, 6]},
        "slurm-100": {"samples/epoch_*.png": [8]},
    }
    assert "shared-media" not in kinds(snapshot)


def test_it_is_said_where_a_picture_could_be_another_jobs(logs):
    write(logs / "a", {"adam.csv": TABLE, "sgd.csv": TABLE, "sgd_loss.png": PNG})
    assert kinds(read(logs)) == []
    assert kinds(read(write(logs / "a", {"loss.png": PNG}).parent)) == ["shared-media"]


@pytest.mark.parametrize(
    ("pattern", "numbers"),
    [
        ("images/faces/{}.png", range(100, 2101, 100)),
        ("images/faces/{}.png", range(1, 22)),
        ("images/faces/{}.jpg", [*range(100, 2001, 100), 2345]),
        ("gan/faces/{}.png", range(99, 2100, 100)),
        ("val/{}.png", range(21)),
        ("images/{}.png", range(0, 5005, 5)),
        ("images/{}.png", range(1, 2401)),
    ],
)
def test_a_further_picture_does_not_hide_the_earlier_ones(logs, pattern, numbers):
    store = store_of(write(logs, {"metrics.csv": TABLE, **pictures(pattern, numbers[:20])}))
    assert steps(store.load()) == {".": {pattern.format("*"): [*numbers[:20]]}}
    write(logs, pictures(pattern, numbers[20:]))
    assert steps(store.load()) == {".": {pattern.format("*"): [*numbers]}}


@pytest.mark.parametrize("count", [3, 30])
@pytest.mark.parametrize(
    "pattern",
    ["flowers/train/rose/{}.jpg", "flowers/rose/{}.png", "images/cat/{}.jpg", "val/{}.jpg"],
)
def test_a_data_set_is_left_out_whatever_its_size(logs, pattern, count):
    snapshot = read(write(logs, {"metrics.csv": TABLE, **pictures(pattern, range(count))}))
    assert (steps(snapshot), kinds(snapshot)) == ({}, ["foreign-media"])


@pytest.mark.parametrize(
    ("pattern", "at", "indices", "last_step"),
    [
        ("sample_{step}_{n}.png", [600, 1200], range(8), 2400),
        ("sample_{step}_{n}.png", [600, 1200], range(1, 9), 6),
        ("sample{step}_{n}.png", [599, 1199], range(8), 2400),
        ("sample_{step}_{n}.png", [600], range(8), 600),
        ("{step}/{n}.png", [600], range(8), 600),
        ("sample_{step}_{n}.png", [600, 1200, 1800], [17, 342, 99, 5], 2400),
        ("sample_{n}_{step}.png", [600, 1200], range(8), 2400),
        ("sample_{step}_{n}.png", [0, 1, 2], range(8), 2400),
        ("sample_{n}_{step}.png", [1, 2, 3], range(8), 2400),
        ("sample_{n}_{step}.png", [*range(30)], range(4), 29),
        ("sample_{n}_{step}.png", [*range(30)], [256], 29),
        ("sample_{n}_{step}.png", [*range(30)], [16], 29),
        ("seed_{n}_{step}.png", [1, 2, 3], [10, 20], 2400),
        ("seed_{n}_{step}.png", [1, 2, 3], [42], 2400),
        ("resnet{n}_{step}.png", [1, 2, 3], [50], 2400),
    ],
)
def test_the_step_is_told_from_an_index_or_a_setting(pattern, at, indices, last_step):
    paths = [pattern.format(step=step, n=n) for step in at for n in indices]
    found = tags_of(paths, reach_of(last_step))
    assert {tag: sorted(by_step) for tag, by_step in found.items()} == {
        pattern.format(step="*", n=n): at for n in indices
    }


def test_the_run_s_own_steps_place_a_first_batch(logs):
    write(logs, {"metrics.csv": TABLE, **pictures("sample_600_{}.png", range(2))})
    assert steps(read(logs)) == {".": {"sample_*_0.png": [600], "sample_*_1.png": [600]}}
