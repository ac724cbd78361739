"""Which arrays and lists of a log are histograms, and that their counts are TensorBoard's."""

import json

import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tensorboard.plugins.histogram import summary_v2
from tensorboard.util import tensor_util

from tb_multiformat.formats.hdf5 import tree as hdf5_tree
from tb_multiformat.model.histogram import Histogram
from tb_multiformat.reading.media import arrays
from tests.support.logs import (
    append,
    jsonl_text,
    points,
    read,
    save,
    store_of,
    wait_till_cacheable,
    write,
)
from tests.support.media import contents, steps

STEPS = [10, 20, 30]
LOSS = [0.5, 0.25, 0.125]
WEIGHTS = np.random.default_rng(0).normal(size=(3, 20, 30)).astype(np.float32)


def stock(values):
    """What TensorBoard's own writer counts."""
    return tensor_util.make_ndarray(summary_v2.histogram_pb("", values).value[0].tensor).tolist()


EXPECTED = {step: stock(row) for step, row in zip(STEPS, WEIGHTS, strict=True)}


@given(st.lists(st.floats(-(2.0**100), 2.0**100, width=32), min_size=1))
def test_counts_and_edges_are_those_of_tensorboards_writer(values):
    ours, theirs = Histogram.decode(Histogram.of(values).encode()), np.array(stock(values))
    assert ours.counts.tolist() == theirs[:, 2].tolist()
    assert ours.edges.tolist() == [*theirs[:, 0], theirs[-1, 1]]


def test_a_diverged_layer_is_counted_as_far_as_it_is_finite():
    counted = Histogram.of([np.nan, np.inf, -1.7e308, 1.7e308, 0])
    assert (counted.counts.sum(), counted.non_finite) == (3, 2)
    assert np.isfinite(counted.edges).all()
    assert Histogram.of([np.nan]).counts.sum() == 0


@pytest.mark.parametrize("name", ["metrics.h5", "metrics.npz"])
@pytest.mark.parametrize("tag", ["activations", "fc1.weight", "dense/kernel"])
def test_an_array_with_a_row_for_each_step(logs, name, tag):
    save(logs / name, {"step": STEPS, "loss": LOSS, tag: WEIGHTS})
    snapshot = read(logs)
    assert points(snapshot) == {".": {"loss": list(zip(STEPS, LOSS, strict=True))}}
    assert contents(snapshot.runs["."].media[tag]) == EXPECTED
    assert not snapshot.notices


@pytest.mark.parametrize(
    "stored",
    [
        {"epoch": STEPS, "fc1": WEIGHTS},
        {"epoch": STEPS, "fc1": np.asfortranarray(WEIGHTS)},
        {"epoch": [*STEPS, 0, 0], "fc1": np.concatenate([WEIGHTS, np.zeros((2, 20, 30))])},
        {"epoch": [10, 20, 30, 20, 30], "fc1": np.concatenate([WEIGHTS[[0, 0, 0]], WEIGHTS[1:]])},
        {f"epoch_{step}/fc1": row for step, row in zip(STEPS, WEIGHTS, strict=True)},
        {f"fc1/step{step:04}": row.ravel() for step, row in zip(STEPS, WEIGHTS, strict=True)},
    ],
    ids=["stacked", "fortran", "unwritten", "resumed", "groups", "leaves"],
)
def test_weights_with_steps_are_a_run_even_without_a_curve(logs, stored):
    save(logs / "a.h5", stored)
    np.savez_compressed(logs / "b.npz", **stored)
    runs = read(logs).runs
    assert {name: contents(runs[name].media["fc1"]) for name in "ab"} == dict.fromkeys(
        "ab", EXPECTED
    )


@pytest.mark.parametrize(
    "stored",
    [
        {"fc1.weight": WEIGHTS[0], "fc1.bias": WEIGHTS[0, :, 0]},
        {"epoch": 5, "loss": 0.1, "fc1.weight": WEIGHTS[0]},
        {"epoch": [5], "conv.weight": WEIGHTS[:1]},
        {"0/weight": WEIGHTS[0], "2/weight": WEIGHTS[1]},
        {"dense_1/kernel": WEIGHTS[0], "dense_2/kernel": WEIGHTS[1]},
        {"episode_0/observations": WEIGHTS[0], "episode_1/observations": WEIGHTS[1]},
        {"x": WEIGHTS, "y": [0, 1, 0]},
    ],
    ids=" ".join,
)
def test_a_checkpoint_or_data_set_is_still_no_log(logs, stored):
    save(logs / "saved.h5", stored)
    assert not read(logs).runs


def test_the_single_values_of_numbered_groups_are_curves(logs):
    with h5py.File(logs / "weights.h5", "w") as file:
        file.attrs["lr"] = 0.1
        for step, loss, row in zip(STEPS, LOSS, WEIGHTS, strict=True):
            group = file.create_group(f"epoch_{step}")
            group["fc1"], group["fc2"], group["loss"], group.attrs["acc"] = row, row, loss, loss
    write(logs, {"tb-multiformat.toml": '[[files]]\nglob = "*.h5"\ndrop = ["fc2"]'})
    snapshot, curve = read(logs), list(zip(STEPS, LOSS, strict=True))
    assert points(snapshot) == {"weights": {"loss": curve, "acc": curve}}
    assert steps(snapshot, "histograms") == {"weights": {"fc1": STEPS}}
    assert (snapshot.runs["weights"].hparams, snapshot.notices) == ({"lr": 0.1}, [])


def test_rows_that_a_job_appends_are_shown(logs):
    store = store_of(logs)
    with h5py.File(logs / "metrics.h5", "w") as file:
        counter = file.create_dataset("step", (0,), "i8", maxshape=(None,))
        rows = file.create_dataset("fc1", (0, 20, 30), "f4", maxshape=(None, 20, 30))
        for done in range(1, 4):
            for dataset, values in ((counter, STEPS), (rows, WEIGHTS)):
                dataset.resize(done, 0)
                dataset[-1] = values[done - 1]
                file.flush()
                snapshot = store.load()
                if len(rows):
                    shown = contents(snapshot.runs["."].media["fc1"])
                    assert shown == {step: EXPECTED[step] for step in STEPS[: len(rows)]}


@pytest.mark.parametrize("shape", [(7,), (50,), (4, 3), (9, 3), (2, 25), (2, 3, 11)])
def test_pieces_cover_an_array_once_and_are_small(shape, monkeypatch):
    monkeypatch.setattr(hdf5_tree, "PIECE_VALUES", 10)
    array = np.arange(np.prod(shape)).reshape(shape)
    pieces = [array[part].ravel() for part in hdf5_tree._parts(shape)]
    assert np.concatenate(pieces).tolist() == array.ravel().tolist()
    assert max(map(len, pieces)) <= 10


def test_arrays_are_counted_only_on_request_and_only_once(logs, tmp_path, monkeypatch):
    ask, calls = arrays.for_request, []
    monkeypatch.setattr(arrays, "for_request", lambda *a, **k: calls.append(1) or ask(*a, **k))
    save(logs / "metrics.h5", {"step": STEPS, "loss": LOSS, "fc1": WEIGHTS})
    wait_till_cacheable()
    for start in range(2):
        store = store_of(logs, cache=tmp_path / "cache", capacity=10)
        media = store.load().runs["."].media["fc1"]
        assert len(calls) == start
        assert contents(media) == contents(media) == EXPECTED
        assert len(calls) == 1
        store.flush_cache()
    save(logs / "metrics.h5", {"step": STEPS, "loss": LOSS, "fc1": WEIGHTS[::-1]})
    assert contents(store.load().runs["."].media["fc1"])[10] == EXPECTED[30]


@pytest.mark.parametrize(
    "name", ["metrics.jsonl", "metrics.json", "metrics.csv", "metrics.parquet"]
)
@pytest.mark.parametrize("length", [17, 600])
def test_a_list_too_long_to_be_tags(logs, tmp_path, name, length):
    lists = WEIGHTS.reshape(3, -1)[:, :length].tolist()
    cells = [f'"{each}"' for each in lists] if name.endswith(".csv") else lists
    save(logs / name, {"step": STEPS, "loss": LOSS, "norms": cells})
    wait_till_cacheable()
    for _ in range(2):  # The second time from the cache.
        store = store_of(logs, cache=tmp_path / "cache", capacity=10)
        run = store.load().runs["."]
        store.flush_cache()
        assert (list(run.series), store.snapshot.notices) == (["loss"], [])
        assert contents(run.media["norms"]) == dict(zip(STEPS, map(stock, lists), strict=True))


def test_lists_share_the_runs_and_splits_of_their_rows(logs):
    rows = [
        {"seed": seed, "split": split, "step": step, "loss": 1 / step, "w": [seed] * 17}
        for seed in (1, 2)
        for step in STEPS
        for split in ("train", "val")
    ]
    snapshot = read(write(logs, {"metrics.jsonl": jsonl_text(rows)}))
    tags = {"train/w": STEPS, "val/w": STEPS}
    assert steps(snapshot, "histograms") == {"seed=1": tags, "seed=2": tags}
    assert contents(snapshot.runs["seed=2"].media["val/w"])[30] == stock([2] * 17)


def test_a_long_log_keeps_a_bounded_sample_of_its_lists(logs, monkeypatch):
    monkeypatch.setattr("tb_multiformat.reading.media.stand_ins._FEWEST_WORTH_PRUNING", 50)

    def rows(first, last):
        return jsonl_text({"step": n, "loss": 1 / n, "w": [n] * 40} for n in range(first, last))

    store = store_of(write(logs, {"metrics.jsonl": rows(1, 2000)}), capacity=10)
    store.load()
    append(logs / "metrics.jsonl", rows(2000, 2500))
    shown = contents(store.load().runs["."].media["w"])
    assert shown == contents(read(logs, capacity=10).runs["."].media["w"])
    assert (min(shown), max(shown)) == (1, 2499)
    assert 10 <= len(shown) <= 40
    assert all(buckets == stock([step] * 40) for step, buckets in shown.items())


def test_the_histograms_of_an_exported_wandb_history(logs):
    logged = [
        {"_type": "histogram", "values": [1, 2], "bins": [0, 1, 3]},
        {"_type": "histogram", "values": [4, 5], "packedBins": {"min": 1, "size": 2, "count": 2}},
    ]
    rows = [{"_step": step, "loss": 0.5, "grads": each} for step, each in enumerate(logged)]
    snapshot = read(
        write(logs, {"wandb-history.jsonl": "".join(json.dumps(r) + "\n" for r in rows)})
    )
    assert contents(snapshot.runs["."].media["grads"]) == {
        0: [[0, 1, 1], [1, 3, 2]],
        1: [[1, 3, 4], [3, 5, 5]],
    }
    assert (list(snapshot.runs["."].series), snapshot.notices) == (["loss"], [])
