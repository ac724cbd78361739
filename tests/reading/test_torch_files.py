"""What `torch.save` writes. testdata/pickles/README.md has the program that wrote the files."""

import io
import pickle
import zipfile

import pytest

from tests.support.logs import TESTDATA, points, read, said, write

CURVE = list(enumerate([2.5, 1.75, 1.5, 1.25, 0.5, 0.25]))
FORMS = pytest.mark.parametrize("form", [".pt", ".legacy.pt"])


def saved(name):
    return (TESTDATA / "pickles" / name).read_bytes()


def zipped(value):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a/data.pkl", value if type(value) is bytes else pickle.dumps(value, 2))
    return data.getvalue()


@FORMS
def test_lists_and_tensors_of_each_type_are_curves(logs, form):
    found = read(write(logs, {"history.pt": saved(f"history{form}")}))
    tags = ["loss", "views", "strided", "half", "brain", "floats"]
    assert (points(found), said(found)) == ({".": dict.fromkeys(tags, CURVE)}, "")


@FORMS
def test_the_ending_does_not_matter(logs, form):
    endings = ["", ".pth", ".pkl", ".npy", ".dat", ".log", ".torch"]
    write(logs, {f"{n}/loss{end}": saved(f"tensor{form}") for n, end in enumerate(endings)})
    assert points(read(logs)) == {f"{n}/loss": {"loss": CURVE} for n in range(len(endings))}


@FORMS
def test_weights_and_data_sets_are_no_runs_and_get_no_notice(logs, form):
    files = {f"{name}.pt": saved(name + form) for name in ("checkpoint", "model", "data_set")}
    half_written = saved(f"checkpoint{form}")[:-200]
    found = read(write(logs, {**files, "last.pt": half_written}))
    assert (found.runs, said(found)) == ({}, "")


@FORMS
def test_a_checkpoint_gives_only_its_history(logs, form):
    found = read(write(logs, {"last.pt": saved(f"checkpoint_with_history{form}")}))
    assert (points(found), said(found)) == ({"last": {"history/val_loss": CURVE}}, "")


def test_the_checkpoints_of_one_job_are_one_run(logs):
    def checkpoint(values):
        return zipped({"state_dict": {}, "losses": values})

    values = [value for _, value in CURVE]
    write(logs, {f"cnn_{n}.pt": checkpoint(values[:n]) for n in (2, 4, 6)})
    write(logs, {"other.pt": checkpoint([2.5, 1.75, 1.0])})
    expected = {"cnn": {"losses": CURVE}, "other": {"losses": [*CURVE[:2], (2, 1.0)]}}
    assert points(read(logs)) == expected


@FORMS
def test_a_history_that_is_cut_short_says_so(logs, form):
    found = read(write(logs, {"history.pt": saved(f"history{form}")[:-20]}))
    assert not found.runs
    assert "cut short" in said(found)


def test_a_highly_compressed_pickle_is_refused(logs):
    found = read(write(logs, {"loss.pt": zipped(b"\x80\x02" + b"N0" * (33 << 20))}))
    assert "past the limit of 67,108,864 bytes in a pickle" in said(found)
