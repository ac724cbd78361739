"""MAT-files, before and since version 7.3."""

import io
import struct
import sys
import zlib

import h5py
import numpy as np
import pytest
from scipy.io import savemat

from tb_multiformat.formats.base import ReadContext
from tb_multiformat.formats.matlab import Matlab
from tb_multiformat.model.notice import UnreadableError
from tests.support.logs import points, read, said, write

EPOCHS, LOSS = [1, 2, 3], [0.5, 0.25, 0.125]
CURVE = list(zip(EPOCHS, LOSS, strict=True))


def test_rows_columns_and_structs_are_curves(logs):
    flat = {"epoch": EPOCHS, "loss": LOSS}
    savemat(logs / "a.mat", {**flat, "lr": 0.1, "net": "cnn"}, do_compression=True)
    savemat(logs / "b.mat", {"info": flat}, oned_as="column")
    savemat(logs / "c.mat", {"epoch": EPOCHS, "val_loss": LOSS}, format="4")
    found = read(logs)
    assert points(found) == {
        "a": {"loss": CURVE},
        "b": {"info/loss": CURVE},
        "c": {"val_loss": CURVE},
    }
    assert found.runs["a"].hparams == {"lr": 0.1, "net": "cnn"}


def test_version_73_is_stored_transposed(logs):
    variables = {"epoch": [EPOCHS], "loss": np.c_[LOSS], "lr": [[0.1]], "net": np.c_[[*b"cnn"]]}
    with h5py.File(logs / "a.mat", "w", userblock_size=512) as file:
        file.update({**variables, "#refs#/a": [1, 2]})
        file["net"].attrs["MATLAB_class"] = np.bytes_("char")
    with (logs / "a.mat").open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
    found = read(logs)
    assert (points(found), said(found)) == ({"a": {"loss": CURVE}}, "")
    assert found.runs["a"].hparams == {"lr": 0.1, "net": "cnn"}


def test_data_and_bad_files_are_no_runs(logs):
    random = np.random.default_rng(0)
    savemat(
        logs / "digits.mat", {"X": random.random((500, 400)), "y": random.integers(9, size=500)}
    )
    savemat(whole := io.BytesIO(), {"loss": LOSS})
    header, variable = whole.getvalue()[:128], whole.getvalue()[136:]
    packed = zlib.compress(struct.pack("<II", 14, 1 << 30) + variable)
    bomb = header + struct.pack("<II", 15, len(packed)) + packed
    files = {"bomb.mat": bomb, "cut.mat": whole.getvalue()[:-9], "wood.mat": "%YAML 1.1\n"}
    found = read(write(logs, files))
    assert not found.runs
    assert "bomb.mat: is past the limit" in said(found)
    assert "cut.mat: cannot be read as matlab" in said(found)


def test_without_scipy_the_extra_is_named(monkeypatch):
    savemat(file := io.BytesIO(), {"loss": LOSS})
    file.seek(0)
    monkeypatch.setitem(sys.modules, "scipy", None)
    with pytest.raises(UnreadableError) as raised:
        list(Matlab().read(file, ReadContext()))
    assert "tb-multiformat[matlab]" in raised.value.remedy


def test_a_struct_of_curves_is_found_beside_large_weights(logs):
    savemat(logs / "a.mat", {"net": np.ones((100, 100)), "info": {"epoch": EPOCHS, "loss": LOSS}})
    assert points(read(logs)) == {"a": {"info/loss": CURVE}}
