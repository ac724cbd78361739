"""What fuzzing has found, each in its smallest form."""

import pickle

import h5py
import numpy as np
import pytest

from tests.support.logs import command, points, read, said, write


def test_a_pandas_index_of_another_length_is_named(logs):
    content = '{"columns": ["step", "loss"], "index": [0, 1, 2], "data": [[1, 0.5]]}'
    assert "columns of different lengths" in said(read(write(logs, {"metrics.json": content})))


@pytest.mark.parametrize("content", ["step,loss\n1,0.5,, \n", 'step loss\n1 0.5 ""\n'])
def test_blank_cells_past_the_header(logs, content):
    assert points(read(write(logs, {"metrics.csv": content}))) == {".": {"loss": [(1, 0.5)]}}


def test_a_cells_own_line_end_is_a_newline(logs):
    write(logs, {"metrics.csv": 'step,loss,run\r\n0,1,"a"\r\n0,2,"b\r\nc"\r\n'})
    assert sorted(read(logs).runs) == ["run=a", "run=b\nc"]


def test_two_stray_quotes_swallow_no_rows(logs):
    write(logs, {"metrics.csv": 'step,loss,note\n1,0.5,a 3" disk\n2,0.4,"cut\n3,0.3,fine\n'})
    assert points(read(logs)) == {".": {"loss": [(1, 0.5), (2, 0.4), (3, 0.3)]}}


@pytest.mark.parametrize("rows", [2, 200_000], ids=["read from memory", "read from the file"])
def test_zeros_in_an_hdf5_heap_do_not_hang_the_library(logs, rows):
    with h5py.File(logs / "metrics.h5", "w") as file:
        file["loss"], file.attrs["optimizer"] = [0.5] * rows, "adam"
    assert read(logs).runs["."].hparams == {"optimizer": "adam"}
    data = bytearray((logs / "metrics.h5").read_bytes())
    start = data.index(b"GCOL") + 16
    data[start : start + 512] = bytes(512)
    write(logs, {"metrics.h5": bytes(data)})
    assert "is a damaged HDF5 file" in command("inspect", logs, timeout=60).stdout


def test_a_pickled_text_array_with_no_such_character(logs):
    data = pickle.dumps({"loss": [0.5, 0.25], "name": np.array(["z"])})
    write(logs, {"history.pkl": data.replace(b"z\0\0\0", b"\xff" * 4)})
    (notice,) = read(logs).notices
    assert "PyUnicode" not in notice.cause
