"""Frames that pandas itself has saved, in both of its HDF5 formats."""

import h5py
import numpy as np
import pandas as pd
import pytest

from tests.support.logs import points, read, said

pytestmark = pytest.mark.filterwarnings("ignore:serializing objects with pickle")

ROWS = 3000
"""Enough to be compressed: a filter leaves a chunk that would not shrink as it is."""
LOG = pd.DataFrame({"step": range(ROWS), "loss": [0.5, 0.25] * (ROWS // 2)})
CURVE = {".": {"loss": [*enumerate(LOG.loss)]}}


@pytest.fixture(params=["fixed", "table"])
def shown(request, logs):
    def shown(frame, key="log", **options):
        frame.to_hdf(logs / "metrics.h5", key=key, format=request.param, **options)
        snapshot = read(logs)
        assert not said(snapshot)
        return points(snapshot)

    return shown


@pytest.mark.parametrize("library", ["zlib", "blosc", "blosc:zstd", "blosc2", "bzip2"])
def test_compressed(shown, library):
    assert shown(LOG, complib=library, complevel=5) == CURVE


def test_a_filter_that_nothing_here_has_is_named(logs):
    with h5py.File(logs / "metrics.h5", "w") as file:
        file["step"] = [0, 1]
        loss = file.create_dataset("loss", (2,), "f8", compression=305, allow_unknown_filter=True)
        loss.id.write_direct_chunk((0,), b"LZO's bytes")
    assert "is compressed with 305" in said(read(logs))


def test_a_newer_format_is_named(logs):
    LOG.to_hdf(logs / "metrics.h5", key="log")
    with (logs / "metrics.h5").open("r+b") as file:
        file.seek(8)  # The superblock's version.
        file.write(b"\x09")
    assert "upgrade h5py" in said(read(logs))


def test_rows_with_a_multi_index(shown):
    frame = pd.DataFrame(
        {"split": ["train", "val"] * 2, "epoch": [1, 1, 2, 2], "loss": [4.0, 3, 2, 1]}
    )
    curves = {"train/loss": [(1, 4), (2, 2)], "val/loss": [(1, 3), (2, 1)]}
    assert shown(frame.set_index(["split", "epoch"])) == {".": curves}


def test_columns_with_a_multi_index(shown):
    columns = {("epoch", ""): [1, 2], ("train", "loss"): [4.0, 2], ("val", "loss"): [3.0, 1]}
    curves = {"train/loss": [(1, 4), (2, 2)], "val/loss": [(1, 3), (2, 1)]}
    assert shown(pd.DataFrame(columns)) == {".": curves}


def test_a_column_of_booleans_costs_nothing(shown):
    found = shown(LOG.assign(is_best=np.arange(ROWS) % 7 == 0))
    assert found["."]["loss"] == CURVE["."]["loss"]


@pytest.mark.parametrize(
    "empty",
    [pd.DataFrame(), LOG[:0], LOG.loss[:0], LOG[:0].set_index(["step", "loss"], drop=False)],
    ids=["nothing", "no rows", "series", "levels"],
)
def test_an_empty_frame_adds_and_takes_nothing(shown, logs, empty):
    empty.to_hdf(logs / "metrics.h5", key="validation")
    assert not points(read(logs))
    assert shown(LOG) == CURVE
