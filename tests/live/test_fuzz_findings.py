"""What fuzzing has found, each in its smallest form."""

import h5py
import pytest

from tb_multiformat.formats.delimited import Delimited
from tb_multiformat.model.options import ReadOptions
from tests.support.logs import command, points, read, said, write


def test_a_pandas_index_of_another_length_is_named(logs):
    content = '{"columns": ["step", "loss"], "index": [0, 1, 2], "data": [[1, 0.5]]}'
    assert "columns of different lengths" in said(read(write(logs, {"metrics.json": content})))


@pytest.mark.parametrize("content", ["step,loss\n1,0.5,, \n", 'step loss\n1 0.5 ""\n'])
def test_blank_cells_past_the_header(logs, content):
    assert points(read(write(logs, {"metrics.csv": content}))) == {".": {"loss": [(1, 0.5)]}}


def test_both_csv_parsers_read_a_cells_line_end_alike():
    form, rows = Delimited(), b'1,"a\r\nb"\r\n'
    dialect, _ = form.sniff(b'step,note\r\n0,"x"\r\n', ReadOptions())
    tables = form.decode_regular(rows, dialect, 2), form.decode_carefully(rows, dialect, 1)[0]
    assert [table.columns["note"].cell(0) for table in tables] == ["a\nb", "a\nb"]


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
