"""`.npy`, `.npz`, pickles and bare JSON lists, as the real libraries write them."""

import argparse
import collections
import datetime
import json
import os
import pickle

import numpy as np
import pandas as pd
import pytest

from tb_multiformat.model import limits
from tests.support.logs import TESTDATA, kinds, points, read, said, write

VALUES = [2.5, 1.75, 1.5, 1.25, 0.5, 0.25]
CURVE = list(enumerate(VALUES))
HISTORY = {"loss": VALUES, "val_loss": VALUES}
RANDOM = np.random.default_rng(0)


def save(path, content):
    if path.suffix == ".json":
        path.write_text(json.dumps(content, default=np.ndarray.tolist))
    elif path.suffix == ".npy":
        np.save(path, content)
    elif path.suffix == ".npz":
        np.savez_compressed(path, **content if isinstance(content, dict) else {"arr_0": content})
    else:
        path.write_bytes(pickle.dumps(content))
    return path.parent


EVERY_SUFFIX = pytest.mark.parametrize("suffix", [".json", ".npy", ".npz", ".pkl"])
STEPS = [0, 10, 20, 30, 40, 50]
STEPPED = list(zip(STEPS, VALUES, strict=True))


@EVERY_SUFFIX
@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (VALUES, {"losses": CURVE}),
        (np.array(VALUES, ">f4")[:, None], {"losses": CURVE}),
        (STEPPED, {"losses": STEPPED}),
        (np.array([STEPS, VALUES]), {"losses": STEPPED}),
        ([VALUES, VALUES], {"losses/0": CURVE, "losses/1": CURVE}),
        (np.array([VALUES, VALUES]).T, {"losses/0": CURVE, "losses/1": CURVE}),
        ({"step": STEPS, "loss": np.array(VALUES)}, {"loss": STEPPED}),
    ],
    ids=["list", "column", "pairs", "two rows", "row a curve", "column a curve", "named"],
)
def test_every_container_gives_the_same_curves(logs, suffix, content, expected):
    found = read(save(logs / f"losses{suffix}", content))
    assert points(found) == {"losses": expected}
    assert not found.notices


@EVERY_SUFFIX
@pytest.mark.parametrize(
    ("stem", "content"),
    [
        ("y_train", np.arange(100) // 10),
        ("results", np.arange(100) // 20),
        ("results", RANDOM.random(200)),
        ("label_map", np.arange(10)),
        ("loss_weights", VALUES),
        ("loss_surface", RANDOM.random((20, 20))),
        ("embeddings", RANDOM.random((3000, 64))),
        ("data", {"x": RANDOM.random((3000, 4, 4)), "y": np.arange(3000)}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_labels_and_data_are_no_runs(logs, suffix, stem, content):
    found = read(save(logs / f"{stem}{suffix}", content))
    assert (points(found), kinds(found)) == ({}, ["not-a-log"])


@EVERY_SUFFIX
def test_the_remedy_has_a_list_read_and_is_offered_only_then(logs, suffix):
    save(logs / f"cube{suffix}", np.zeros((20, 20, 2)))
    remedies = [notice.remedy for notice in read(save(logs / f"run1{suffix}", VALUES)).notices]
    assert ["log = true" in remedy for remedy in remedies] == [False, True]
    write(logs, {"tb-multiformat.toml": '[[files]]\nglob = "run1.*"\nlog = true\n'})
    assert points(read(logs)) == {"run1": {"run1": CURVE}}


def test_a_vague_name_is_enough_for_values_with_a_trend(logs):
    assert points(read(save(logs / "history.npy", VALUES))) == {".": {"history": CURVE}}


def test_a_record_array(logs):
    stored = np.array(STEPPED, [("step", "i4"), ("loss", "f8")])
    assert points(read(save(logs / "run.npy", stored))) == {"run": {"loss": STEPPED}}


@pytest.mark.parametrize("episodes", [1, 2, 5, 40])
def test_a_row_of_episodes_for_each_step_gives_their_mean(logs, episodes):
    results = np.array([[10], [20]]) + np.arange(episodes)
    arrays = {"timesteps": [100, 200], "results": results, "successes": results > 19}
    found = read(save(logs / "evaluations.npz", arrays))
    tags, middle = points(found)["evaluations"], (episodes - 1) / 2
    assert tags["results"] == [(100, 10 + middle), (200, 20 + middle)]
    assert tags["successes"][1] == (200, 1)
    assert kinds(found) == ["row-means"]


def test_an_archive_with_settings_and_a_pickled_member(logs):
    found = read(save(logs / "log.npz", {"history": HISTORY, "lr": 0.1, "optimizer": "adam"}))
    assert points(found) == {".": {"history/loss": CURVE, "history/val_loss": CURVE}}
    assert found.runs["."].hparams == {"lr": 0.1, "optimizer": "adam"}


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_a_pickle_of_every_protocol(logs, protocol):
    history = collections.OrderedDict(
        scalars=[np.float32(value) for value in VALUES],
        boxed=tuple(np.array([value]) for value in VALUES),
        array=np.array(VALUES, np.float16),
        strided=np.array([VALUES, VALUES]).T[:, 0],
        pairs=np.asfortranarray(STEPPED),
        val=collections.defaultdict(list, loss=collections.deque(VALUES)),
        name="é",
        seed=np.int64(3),
    )
    found = read(write(logs, {"history.pkl": pickle.dumps(history, protocol)}))
    tags = dict.fromkeys(["scalars", "boxed", "array", "strided", "val/loss"], CURVE)
    assert points(found) == {".": tags | {"pairs": STEPPED}}
    assert (found.runs["."].hparams, kinds(found)) == ({"name": "é", "seed": 3}, [])


def test_records_appended_one_pickle_at_a_time(logs):
    data = b"".join(pickle.dumps({"step": step, "loss": loss}) for step, loss in STEPPED)
    assert points(read(write(logs, {"log.pkl": data}))) == {".": {"loss": STEPPED}}


@pytest.mark.parametrize("suffix", [".pkl", ".npy", ".npz"])
def test_a_long_history_passes_its_head(logs, suffix):
    found = read(save(logs / f"a{suffix}", {"train": {"loss": RANDOM.random(20_000).tolist()}}))
    assert found.runs["a"].series["train/loss"].count == 20_000


def test_tensors_that_pytorch_pickled(logs):
    """testdata/pickles/README.md has the program that wrote it."""
    found = read(write(logs, {"log.pkl": (TESTDATA / "pickles/tensors.pkl").read_bytes()}))
    assert points(found) == {".": dict.fromkeys(["loss", "views", "strided"], CURVE)}


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


@pytest.mark.parametrize("suffix", [".pkl", ".npy", ".npz"])
def test_nothing_that_a_pickle_names_is_called(logs, tmp_path, suffix):
    extras = {"trap": Trap(tmp_path / "ran"), "day": datetime.date(2024, 1, 1)}
    content = HISTORY | extras | {"args": argparse.Namespace(lr=0.1)}
    found = read(save(logs / f"history{suffix}", content))
    assert not (tmp_path / "ran").exists()
    assert points(found) == {".": {"loss": CURVE, "val_loss": CURVE}}
    assert found.runs["."].hparams == {"args.lr": 0.1}
    assert [(n.kind, n.count) for n in found.notices] == [("pickled-object", 2)]


@pytest.mark.parametrize("rows", [3, 100_000])
def test_a_pickled_frame_is_refused_by_name(logs, rows):
    found = read(save(logs / "history.pkl", pd.DataFrame({"loss": np.zeros(rows)})))
    assert "DataFrame; save it with to_csv" in said(found)


def test_a_checkpoint_with_its_losses_is_no_run(logs):
    content = {"epoch": 6, "losses": VALUES, "model": {"fc.weight": np.zeros((8, 8))}}
    assert "it holds model weights" in said(read(save(logs / "last.pkl", content)))


@pytest.mark.parametrize("suffix", [".npy", ".npz", ".pkl"])
def test_a_name_like_a_logs_does_not_vouch_for_arrays(logs, suffix):
    save(logs / f"stats{suffix}", {"mean": RANDOM.random(200), "std": RANDOM.random(200)})
    found = read(save(logs / f"results{suffix}", {"energy": np.array(VALUES)}))
    assert (points(found), kinds(found)) == ({".": {"energy": CURVE}}, ["not-a-log"])


def sparse_file(path, start, size):
    path.write_bytes(start)
    os.truncate(path, size)
    return path.parent


def test_a_large_pickle_is_refused_by_its_head_or_its_size(logs):
    """The zeros are no pickle, so parsing them would give another notice."""
    for name in ("images", "loss", "state_dict"):
        start = pickle.dumps({name: np.zeros(100_000)})[:100_000]
        sparse_file(logs / f"{name}-1.pkl", start, limits.PICKLE_BYTES.most + 1)
    images, loss, weights = map(str, read(logs).notices)
    assert "starts with no step and no metric" in images
    assert "bytes in a pickle" in loss
    assert "model weights" in weights


def doubled(levels):
    value = [0.5]
    for _ in range(levels):
        value = [value, value]
    return pickle.dumps({"loss": value})


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"(" * 1000, "levels of nesting"),
        (b"]" * 20_000 + b"a" * 19_999 + b".", "levels of nesting"),
        (b"]q\0h\0a.", "levels of nesting"),
        (doubled(60), "values in a pickle"),
        (b"\x80\x04\x8e" + (1 << 60).to_bytes(8, "little"), "not a valid pickle"),
        (b"]r\xff\xff\xff\xff.", "no rows yet"),
        (b"\x80\x02K\1Q.", "outside it"),
        (b"\x80\x02cjoblib.numpy_pickle\nNumpyArrayWrapper\n", "joblib's own"),
        (b"PK\3\4", "no plain pickle"),
    ],
    ids=[
        "marks",
        "deep",
        "cycle",
        "doubled",
        "long bytes",
        "far memo",
        "external",
        "joblib",
        "zip",
    ],
)
def test_a_pickle_that_would_exhaust_its_reader(logs, data, cause):
    assert cause in said(read(write(logs, {"history.pkl": data})))


def test_an_array_that_declares_more_than_it_holds(logs):
    with (logs / "losses.npy").open("wb") as file:
        header = {"descr": "<f8", "fortran_order": False, "shape": (10**12,)}
        np.lib.format.write_array_header_1_0(file, header)
    assert "cut short" in said(read(logs))
