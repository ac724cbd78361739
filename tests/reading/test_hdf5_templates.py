"""An HDF5 file that is read by an earlier file's template gives what the library gives."""

import h5py
import numpy as np
import pytest

from tb_multiformat.formats.hdf5 import templates, tree
from tb_multiformat.model.options import ReadOptions
from tb_multiformat.reading.read import read_file
from tests.reading.test_batches import described, request_for


def write(path, seed, *, name="loss", note=1, dtype="f8", rows=20, opening=None, **storage):
    with h5py.File(path, "w", **(opening or {})) as file:
        file.attrs["lr"], file.attrs["model"] = note, "vit"
        file["step"] = np.arange(20) * (seed + 1)
        values = 9 * np.random.default_rng(seed).random(20)
        file.create_dataset(f"train/{name}", (20,), dtype, **storage)[:rows] = values[:rows]
        file["val/acc"] = values[:4].astype("f4")
    return request_for(path, ReadOptions(conventional=True, stem="metrics"))


@pytest.mark.parametrize(
    ("both", "second", "fits"),
    [
        ({}, {}, True),
        ({"dtype": "i4"}, {}, True),
        ({"opening": {"libver": "latest"}}, {}, True),
        ({"opening": {"userblock_size": 512}}, {}, True),
        ({}, {"rows": 12}, True),
        ({"fillvalue": -1}, {"rows": 12}, True),
        ({}, {"name": "gain"}, False),
        ({}, {"note": 2}, False),
        ({}, {"dtype": "i8"}, False),
        ({"dtype": ">f8"}, {}, False),
        ({"maxshape": (None,)}, {}, False),
        ({"compression": "gzip"}, {}, False),
    ],
)
def test_a_template_serves_only_files_that_differ_in_their_numbers(
    tmp_path, monkeypatch, both, second, fits
):
    monkeypatch.setattr(templates, "_by_size", {})
    request = write(tmp_path / "second.h5", 1, **(both | second))
    expected = read_file(request)
    assert expected.runs
    templates._by_size.clear()
    read_file(write(tmp_path / "first.h5", 0, **both))
    opened, open_tree = [], tree.open_tree
    monkeypatch.setattr(tree, "open_tree", lambda *a: opened.append(a) or open_tree(*a))
    assert described(read_file(request)) == described(expected)
    assert len(opened) == (not fits)
